import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pictures import distance, left_half, levels, quick, with_hidden_half
from PIL import Image
from scipy.linalg import sqrtm
from skimage.exposure import match_histograms

from stylehub import stylize
from stylehub.imaging import grading
from stylehub.imaging.picture import Picture

WAYS = [{"method": "reinhard"}, {"method": "histogram"}, {"method": "histogram", "match": "linear"}]
every_way = pytest.mark.parametrize("way", WAYS, ids=["reinhard", "channels", "linear"])


def muted(picture, gain, offset):
    """Far enough from black and white that the gamut plays no part."""
    return (levels(picture) * gain + offset).round().astype(np.uint8)


def l_alpha_beta(picture):
    """Equations 4 to 6 of Reinhard et al., with nothing added."""
    cones = [[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]]
    long, medium, short = np.log10(cones @ levels(picture).reshape(-1, 3).T)
    return np.stack([(long + medium + short) / 3**0.5, (long + medium - 2 * short) / 6**0.5, (long - medium) / 2**0.5])


def test_reinhard_gives_the_styles_mean_and_deviation(photo, painting):
    style = muted(painting, 0.4, (90, 70, 60))
    result, wanted = l_alpha_beta(stylize(muted(photo, 0.7, 50), style, method="reinhard")), l_alpha_beta(style)
    assert result.mean(1) == pytest.approx(wanted.mean(1), abs=0.003)
    assert result.std(1) == pytest.approx(wanted.std(1), rel=0.04)


def test_channels_agree_with_scikit_image(photo, painting):
    content = muted(photo, 1, 0)[:100, :100]
    wanted = match_histograms(content, np.asarray(painting), channel_axis=2)
    assert distance(stylize(content, painting, method="histogram", max_gain=255), wanted) < 1.5
    assert distance(stylize(content, painting, method="histogram"), wanted) < 3


def test_the_linear_match_is_the_papers_equation(photo, painting):
    style = muted(painting, 0.3, 90)
    x, s = (levels(picture).reshape(-1, 3) for picture in (photo, style))
    matrix = sqrtm(np.cov(s.T)) @ np.linalg.inv(sqrtm(np.cov(x.T)))
    wanted = ((x - x.mean(0)) @ matrix.T + s.mean(0)).reshape(photo.height, -1, 3)
    assert distance(stylize(photo, style, method="histogram", match="linear"), wanted) < 0.35


@every_way
def test_a_picture_in_its_own_style_is_unchanged(photo, way):
    assert np.abs(levels(stylize(photo, photo, **way)) - photo).max() <= 1


@every_way
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 40, 90)])
def test_a_flat_style_gives_its_colour(photo, way, colour):
    assert distance(stylize(photo, Image.new("RGB", (9, 9), colour), **way), colour) < 1


@every_way
def test_black_content_and_a_black_and_white_style_stay_finite(photo, painting, way):
    flat = levels(stylize(Image.new("RGB", (9, 9)), painting, **way))
    assert np.ptp(flat, axis=(0, 1)).max() == 0 and distance(flat[0, 0], levels(painting).mean((0, 1))) < 25
    result = levels(stylize(photo, left_half((8, 8)), **way))
    assert np.corrcoef(result.mean(2).ravel(), levels(photo).mean(2).ravel())[0, 1] > 0.7


@every_way
def test_transparent_pixels_stay_out_of_the_statistics(photo, painting, way):
    wanted = stylize(np.asarray(photo)[:, :80], np.asarray(painting)[:, :75], **way)
    result = stylize(with_hidden_half(photo, 255), with_hidden_half(painting, 0), **way)
    assert distance(np.asarray(result)[:, :80, :3], wanted) < 0.2


@every_way
def test_noise_is_not_blown_up(painting, way):
    wall = np.random.default_rng(0).normal(128, 1, (64, 64, 3)).round().astype(np.uint8)
    assert levels(stylize(wall, painting, **way)).std((0, 1)).max() < 7


def test_a_stretched_gradient_shows_fewer_bands_than_a_lookup_would():
    sky = np.tile(np.linspace(100, 160, 600).round().astype(np.uint8), (20, 1))
    row = levels(stylize(sky, np.arange(256, dtype=np.uint8)[None], method="histogram"))[10, :, 0]
    assert np.ptp(row) > 220 and np.diff(row).min() >= 0 and np.diff(row).max() <= 2


def test_the_ends_of_the_range_bend_instead_of_clipping():
    ramp = np.arange(256, dtype=np.uint8)[None, :, None].repeat(3, 2)
    row = grading.apply_map(ramp, lambda x: 1.4 * x - 51, ramp)[0, :, 0].astype(int)
    assert np.diff(row).min() >= 0 and (row[0], row[-1]) == (0, 255)
    assert np.isin(row, [0, 255]).sum() < 12  # clipping would flatten 74 levels
    assert row[70:185] == pytest.approx(1.4 * np.arange(70, 185) - 51, abs=0.51)


def test_a_speck_too_small_to_be_sampled_survives(painting):
    sky = np.full((1000, 1000), 40, np.uint8)
    sky[500, 500] = 140
    result = levels(stylize(sky, painting, method="histogram"))
    assert (result[500, 500] - result[0, 0]).min() > 50


def test_sampling_is_not_fooled_by_a_pattern():
    lines = np.zeros((1024, 1024, 3), np.uint8)
    lines[:, ::16] = 160
    colours, weights = grading.sample(Picture(lines))
    assert colours[0, :, 0] @ weights == pytest.approx(10, abs=0.2)


HISTOGRAMS = arrays(float, 256, elements=st.integers(0, 1000)).filter(np.any).map(lambda counts: counts / counts.sum())


@quick
@given(HISTOGRAMS, HISTOGRAMS, st.floats(1, 20))
def test_a_matching_curve_rises_no_faster_than_allowed(source, target, max_gain):
    slopes = np.diff(grading.matching_curve(source, target, max_gain))
    assert slopes.min() >= -1e-6 and slopes.max() <= max_gain + 1e-6
