import cv2
import numpy as np
import pytest
from hypothesis import given
from pictures import any_picture, distance, levels, quick
from PIL import Image, ImageOps
from scipy.stats import wasserstein_distance
from skimage import data

from stylehub import ParameterError, stylize
from stylehub.imaging.colour import to_ycc
from stylehub.methods.two_scale.bilateral import Bilateral
from stylehub.methods.two_scale.layers import Layers
from stylehub.methods.two_scale.poisson import gradient, with_gradient

PRINT = data.camera()
SNAPSHOT = (data.astronaut()[::2, ::2] * 0.4 + 80).astype(np.uint8)


def tone(content, model=PRINT, **params):
    return stylize(content, model, method="two-scale", **params)


def local_contrast(picture):
    light = levels(picture.convert("L"))
    return np.median(np.abs(light - cv2.GaussianBlur(light, (0, 0), 2)))


def test_the_grid_agrees_with_the_exact_bilateral_filter():
    light = PRINT[::4, ::4].astype(np.float32)
    exact = cv2.bilateralFilter(light, 49, 20, 8)
    assert distance(Bilateral(light, 8, 20)(light), exact) < 1.2 < distance(light, exact) / 3


@quick
@given(any_picture(channels=(1,)))
def test_the_solver_recovers_a_picture_from_its_gradient(pixels):
    wanted = cv2.resize(pixels, (2 * cv2.getOptimalDFTSize(pixels.shape[1]), 16)).astype(np.float32)
    assert distance(with_gradient(np.zeros_like(wanted), gradient(wanted), 1000) + wanted.mean(), wanted) < 2


def test_gradient_reversals_are_removed_from_the_detail():
    light = cv2.GaussianBlur(PRINT.astype(np.float32), (0, 0), 2)

    def reversed_share(detail):
        return np.maximum(-gradient(detail)[1] * np.sign(gradient(light)[1]), 0).mean()

    layers = Layers(light, None)
    assert distance(layers.base + layers.detail, light) < 1e-3
    assert reversed_share(layers.detail) < 0.5 * reversed_share(light - Bilateral(light, layers.sigma, 10)(light))


def test_textureness_tells_texture_from_an_edge():
    light = np.full((200, 300), 60, np.float32)
    light[:, 100:] = 180
    light[:, 200:] += np.random.default_rng(0).normal(0, 10, (200, 100))
    # The step is twelve times as high as the texture.
    row = Layers(light, None).textureness(light)[100]
    assert row[250] > row[95:105].max() and row[30] < 0.1


def test_a_flat_snapshot_takes_the_prints_tones():
    before, after = (np.ravel(picture.convert("L")) for picture in (Image.fromarray(SNAPSHOT), tone(SNAPSHOT)))
    assert wasserstein_distance(after, PRINT.ravel()) < 0.35 * wasserstein_distance(before, PRINT.ravel())
    assert np.corrcoef(before, after)[0, 1] > 0.9


def test_local_contrast_follows_the_model_and_not_only_its_histogram():
    rough = data.gravel()
    smooth = np.sort(rough, axis=None).reshape(rough.shape)
    assert local_contrast(tone(SNAPSHOT, rough)) > 1.3 * local_contrast(tone(SNAPSHOT, smooth))
    amounts = [local_contrast(tone(SNAPSHOT, texture=texture)) for texture in (0.3, 1, 2)]
    assert amounts[0] * 1.05 < amounts[1] < amounts[2] / 1.05


def test_a_print_in_its_own_style_hardly_changes():
    assert distance(tone(PRINT).convert("L"), PRINT) < 2.5


def test_a_sky_gains_no_halo_no_bands_and_little_noise():
    random = np.random.default_rng(0)
    scene = np.linspace(150, 170, 600) + np.zeros((400, 1))
    scene[240:] = data.gravel()[:160, :300].repeat(2, 1) * 0.3 + 60
    sky = levels(tone(scene.round(), data.grass()).convert("L"))[:238]
    assert np.abs(sky[-12:] - sky[60:72]).mean() < 4
    assert np.abs(np.diff(sky[60:120].mean(0))).max() < 2.5
    noisy = levels(tone(scene + random.normal(0, 2, scene.shape), data.grass()).convert("L"))[:200]
    assert np.diff(noisy, axis=0).std() / 2**0.5 < 2 * 2


def test_the_colours_are_the_photos_or_the_models():
    before, after = (to_ycc(np.asarray(picture))[..., 1:].ravel() for picture in (SNAPSHOT, tone(SNAPSHOT)))
    assert np.corrcoef(before, after)[0, 1] > 0.9
    assert not np.ptp(tone(SNAPSHOT, toning="style"), axis=2).any()
    sepia = tone(SNAPSHOT, ImageOps.colorize(Image.fromarray(PRINT), "black", "white", "#a07040"), toning="style")
    assert distance(sepia, ImageOps.colorize(sepia.convert("L"), "black", "white", "#a07040")) < 4


def test_a_strip_too_long_to_work_on_whole_is_shrunk_or_refused():
    strip = np.resize(PRINT, (2, 40_000))
    assert tone(strip).size == (40_000, 2)
    with pytest.raises(ParameterError, match="work_size"):
        tone(strip, work_size=40_000)
