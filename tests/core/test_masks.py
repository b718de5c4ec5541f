import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import any_picture, distance, encoded, left_half, levels, noise, quick, same, sides
from PIL import ExifTags, Image, ImageFilter

from stylehub import ParameterError, stylize
from stylehub.imaging.masks import Regions, read_planes
from stylehub.imaging.picture import blend

HALF = left_half((40, 30))
BLANK, FULL = np.zeros_like(HALF), np.full_like(HALF, 255)
RED, GREEN, BLUE = COLOURS = [Image.new("RGB", (4, 4), colour) for colour in [(200, 0, 0), (0, 200, 0), (0, 0, 200)]]


def flood(styles, size=(120, 60), **params):
    """Each style is one flat colour, so the result shows which style went where."""
    return np.asarray(stylize(Image.new("RGB", size, (90, 90, 90)), styles, method="histogram", **params))


def stripes(*colours):
    return np.array([colours], np.uint8).repeat(60, 0).repeat(120 // len(colours), 1)


MASKS = {
    **{mode: Image.fromarray(HALF).convert(mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F"]},
    "bool": HALF > 0,
    "zero and one": HALF // 255,
    "float": HALF / 255,
    "sixteen bits": HALF * np.uint16(257),
    "red on black": np.dstack([HALF, BLANK, BLANK]),
    "white on transparent": np.dstack([FULL, HALF]),
    "black on transparent": np.dstack([BLANK, HALF]),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_of_any_mode_means_the_same(name):
    assert same(read_planes(MASKS[name])[0], HALF)


@pytest.mark.parametrize("mask", [BLANK, np.dstack([BLANK, FULL]), np.dstack([FULL, BLANK])])
def test_an_empty_mask_returns_the_content(photo, painting, mask):
    assert same(stylize(photo, painting, method="reinhard", mask=mask), photo)


def test_a_mask_is_turned_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    assert same(read_planes(encoded(Image.fromarray(HALF), "PNG", exif=exif))[0], HALF[:, ::-1])


def test_white_is_stylized_and_grey_partly(photo, painting):
    full = stylize(photo, painting, method="reinhard")
    assert same(stylize(photo, painting, method="reinhard", mask=FULL, feather=0.1), full)
    quarter = stylize(photo, painting, method="reinhard", mask=np.full((1, 1), 64, np.uint8))
    assert distance(quarter, 0.25 * levels(full) + 0.75 * levels(photo)) < 0.5


@quick
@given(any_picture(channels=(1,)), st.integers(1, 5), st.integers(1, 5), st.sampled_from([0, 0.02, 0.25]))
def test_black_stays_black_however_a_mask_is_stretched_or_feathered(mask, down, across, feather):
    mask = np.where(mask[..., 0] > 128, mask[..., 0], 0)
    enlarged = mask.repeat(down, 0).repeat(across, 1)
    assert not Regions([mask], [1], feather).coverage(enlarged.shape[::-1])[enlarged == 0].any()
    assert not Regions([enlarged], [1], feather).coverage(mask.shape[::-1])[mask == 0].any()


@quick
@given(st.lists(st.tuples(any_picture(channels=(1,)), st.floats(0.01, 1)), min_size=1, max_size=4), sides, sides)
def test_shares_never_sum_past_one(masks, width, height):
    shares = Regions([mask[..., 0] for mask, _ in masks], [weight for _, weight in masks]).shares((width, height))
    assert all(share.shape == (height, width) and share.dtype == np.float32 and share.min() >= 0 for share in shares)
    assert sum(shares).max() <= 1 + 1e-5


def test_blending_is_exact_at_both_ends():
    under, over = noise(30, 40, 3), noise(30, 40, 3, seed=1)
    assert same(blend(under, over, HALF), np.where(HALF[..., None], over, under))


def test_feathering_fades_inwards():
    red = flood(RED, (400, 20), mask=left_half((400, 20)), feather=0.1)[10, :, 0].astype(int)
    assert (red[:140] == 200).all() and (red[200:] == 90).all()
    assert np.diff(red).min() >= -8 and np.diff(red).max() <= 0


@pytest.mark.parametrize(
    "labels",
    [
        stripes(0, 1, 2, 3),
        stripes(0, 80, 160, 255),
        stripes((0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)),
        stripes((0, 255, 0, 0), (255, 0, 9, 255), (255, 255, 0, 255), (128, 0, 255, 255)),
        encoded(Image.fromarray(stripes((0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255))), "JPEG"),
        Image.fromarray(stripes(0, 80, 160, 255)).filter(ImageFilter.GaussianBlur(2)),
    ],
    ids=["indices", "greys", "colours", "on transparent", "jpeg", "soft"],
)
def test_a_label_picture_gives_each_style_its_region(labels):
    assert flood(COLOURS, mask=labels)[30, 15::30].tolist() == [[90, 90, 90], [200, 0, 0], [0, 200, 0], [0, 0, 200]]


def test_black_is_a_label_when_it_is_needed():
    assert flood([RED, BLUE], mask=HALF)[30, 30::60].tolist() == [[0, 0, 200], [200, 0, 0]]


@pytest.mark.parametrize("feather", [0, 0.1])
def test_adjoining_regions_leave_no_gap_and_their_order_does_not_matter(feather):
    result = flood([RED, BLUE], mask=[HALF, 255 - HALF], feather=feather)
    assert result[..., 1].max() <= 2
    assert distance(result, flood([BLUE, RED], mask=[255 - HALF, HALF], feather=feather)) < 0.1


def test_weights_divide_an_overlap_and_a_weight_of_zero_drops_a_region():
    assert flood([RED, BLUE], mask=[FULL, HALF], weights=[1, 3])[30, 30::60].tolist() == [[50, 0, 150], [200, 0, 0]]
    assert flood([RED, BLUE], mask=[FULL, HALF], weights=[0, 1])[30, 30::60].tolist() == [[0, 0, 200], [90, 90, 90]]


@pytest.mark.parametrize("mask", [[HALF], [HALF] * 3, FULL, stripes(60, 120, 180, 240), noise(30, 30, 3)])
def test_masks_that_do_not_fit_the_styles_are_refused(mask):
    with pytest.raises(ParameterError, match="2 styles"):
        flood([RED, GREEN], mask=mask)
