import cv2
import numpy as np
import pytest
from pictures import distance, levels, noise, same
from PIL import Image, ImageEnhance, ImageFilter
from skimage import data

from stylehub import ParameterError, PictureError, stylize
from stylehub.imaging.colour import to_ycc
from stylehub.imaging.reading import read
from stylehub.methods.analogies.synthesis import Analogy, synthesize

A = Image.fromarray(data.astronaut()).reduce(3)
B = Image.fromarray(data.coffee()).reduce(4)
PAINTED = A.filter(ImageFilter.ModeFilter(5)).filter(ImageFilter.EDGE_ENHANCE)
SETS = ["watercolor", "pastel", "oil", "engraving", "texture-by-numbers"]


def analogy(a, a_prime, b, **params):
    return stylize(b, a_prime, method="analogies", source=a, **params)


def solved(a, a_prime, b, kappa, usable=None):
    planes = (levels(picture.convert("L")).astype(np.float32)[..., None] for picture in (a, a_prime, b))
    usable = np.ones(a.size[::-1], bool) if usable is None else usable
    *_, (_, _, field) = synthesize(Analogy(*planes, usable), kappa, fidelity=3, passes=2, seed=0)
    return field()


@pytest.mark.parametrize("params", [{}, {"transfer": "color", "correct": False, "passes": 1}])
def test_when_b_is_a_the_result_is_a_prime(params):
    assert same(analogy(A, PAINTED, A, **params), PAINTED)


@pytest.mark.parametrize("name", SETS)
def test_the_papers_sets(shared, name):
    a, a_prime, b = (shared / "data" / "analogies" / name / f"{part}.jpg" for part in ("A", "Ap", "B"))
    assert distance(analogy(a, a_prime, a, passes=1), read(a_prime).rgb) < 0.1
    result, content = np.asarray(analogy(a, a_prime, b)), read(b).rgb
    assert distance(result, content) > 8
    if name == "texture-by-numbers":
        assert distance(result.mean((0, 1)), read(a_prime).rgb.mean((0, 1))) < 15
    else:
        broad = [cv2.GaussianBlur(to_ycc(picture)[..., 0], (0, 0), 5).ravel() for picture in (result, content)]
        assert np.corrcoef(*broad)[0, 1] > 0.85


def test_the_search_finds_where_a_part_of_a_came_from():
    field = solved(A, PAINTED, A.crop((37, 21, 137, 111)), kappa=1)
    assert (field - np.indices((90, 100)).transpose(1, 2, 0) == (21, 37)).all(2).mean() > 0.8


@pytest.mark.parametrize("known", [ImageFilter.GaussianBlur(2), ImageFilter.EMBOSS], ids=["blur", "emboss"])
@pytest.mark.parametrize(
    ("params", "share"), [({}, 0.25), ({"correct": False, "kappa": 0.5}, 0.7)], ids=["default", "paper"]
)
def test_a_known_filter_is_learned(known, params, share):
    wanted = B.filter(known)
    assert distance(analogy(A, A.filter(known), B, **params), wanted) < share * distance(B, wanted)


def test_kappa_makes_larger_patches():
    def coherence(kappa):
        return (np.diff(solved(A, PAINTED, B, kappa), axis=1) == (0, 1)).all(2).mean()

    assert coherence(0) + 0.1 < coherence(2) < coherence(20)


def test_only_usable_places_are_copied():
    usable = np.zeros(A.size[::-1], bool)
    usable[41:90, 13:70] = True
    field = solved(A, PAINTED, B, 2, usable)
    assert usable[field[..., 0], field[..., 1]].all()


def test_remapping_lets_a_dark_example_paint_a_light_picture():
    dark = A.point(lambda level: level // 4)
    errors = [distance(analogy(dark, dark, B, remap=remap, correct=False), B) for remap in (True, False)]
    assert errors[0] < errors[1] / 3


def test_luminance_keeps_the_contents_colours_and_color_takes_the_styles():
    style = np.asarray(PAINTED.convert("L"))[..., None] * np.array([0.3, 0.5, 0.9]) + 20
    kept, taken = (to_ycc(np.asarray(analogy(A, style, B, transfer=way)))[..., 1:] for way in ("luminance", "color"))
    assert distance(kept, to_ycc(np.asarray(B))[..., 1:]) < 2.5
    assert taken[..., 0].mean() > 10


def test_texture_by_numbers_fills_each_label_with_its_texture():
    labels, photo = np.zeros((2, 96, 128, 3), np.uint8)
    labels[:, :64], labels[:, 64:] = (255, 0, 0), (0, 0, 255)
    photo[:, :64, 1], photo[:, 64:] = data.grass()[:96, :64], data.brick()[:96, :64, None]
    painted = cv2.circle(np.full((100, 100, 3), (0, 0, 255), np.uint8), (50, 50), 32, (255, 0, 0), -1)
    result = levels(analogy(labels, photo, painted))
    inside, outside = result[35:65, 35:65], result[:12]
    assert inside[..., 0].max() == 0 and inside[..., 1].std() > 0.5 * photo[:, :64, 1].std()
    assert np.ptp(outside, axis=2).max() <= 1 and outside.mean() > 60


def test_without_a_source_the_styles_strokes_are_added():
    style = data.grass()[:160, :160]
    sky = np.tile(np.linspace(90, 160, 120), (90, 1))
    result = levels(stylize(sky, style, method="analogies").convert("L"))
    assert (result - sky).std() > 8 and distance(cv2.blur(result, (25, 25)), sky) < 8


def test_the_result_depends_on_the_seed_and_not_on_the_threads():
    threads, result = cv2.getNumThreads(), analogy(A, PAINTED, B)
    try:
        for count in (1, 5):
            cv2.setNumThreads(count)
            assert same(analogy(A, PAINTED, B), result)
    finally:
        cv2.setNumThreads(threads)
    assert not same(analogy(A, PAINTED, B, seed=1), result)


def test_a_wrong_source_is_explained():
    with pytest.raises(ParameterError, match="source is 30x20 and the style is 171x171"):
        analogy(noise(20, 30), PAINTED, B)
    with pytest.raises(PictureError, match=r"source 'missing\.png' does not exist"):
        analogy("missing.png", PAINTED, B)


def mixed(matrix):
    return lambda image: Image.fromarray((levels(image) @ np.transpose(matrix)).clip(0, 255).round().astype(np.uint8))


WARM = mixed(np.diag([1.2, 1, 0.65]))
SEPIA = mixed([[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]])
FILTERS = {
    "warm": WARM,
    "cool": mixed(np.diag([0.7, 1, 1.25])),
    "vivid": lambda image: ImageEnhance.Color(image).enhance(1.8),
    "lighter": lambda image: image.point(lambda level: 255 * (level / 255) ** 0.6),
    "sharp sepia": lambda image: SEPIA(image.filter(ImageFilter.SHARPEN)),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_colour_filter_is_learned(name):
    wanted = FILTERS[name](B)
    assert distance(analogy(A, FILTERS[name](A), B), wanted) < 0.1 * distance(B, wanted)


def test_a_filter_works_at_the_photos_own_resolution():
    large, known = Image.fromarray(np.tile(data.coffee(), (2, 4, 1))), FILTERS["sharp sepia"]
    assert distance(analogy(A, known(A), large), known(large)) < 0.3 * distance(SEPIA(large), known(large))


def test_a_painted_pair_that_also_warms_gives_its_warmth():
    result = levels(analogy(A, WARM(A.filter(ImageFilter.ModeFilter(5))), B))
    assert np.abs(result.mean((0, 1)) - levels(WARM(B)).mean((0, 1))).max() < 6
