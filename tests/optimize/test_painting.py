"""`gatys` and `mrf` through `stylize`, on real VGG weights."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

from stylehub import StyleHubError, Stylizer, stats, stylize
from stylehub.cli import main
from stylehub.errors import Cancelled
from stylehub.hub import vgg
from stylehub.losses import layout_loss
from stylehub.methods.gatys import GatysOptions
from stylehub.methods.optimize.scene import encode
from stylehub.nets.vgg import CONTENT_LAYER, STYLE_LAYERS, VGG, layer_names

both = pytest.mark.parametrize("method", ["gatys", "mrf"])


@pytest.fixture
def small(photo):
    return photo.resize((64, 48))


def paint(content, style, method="gatys", steps=2, **params):
    return np.asarray(stylize(content, style, method=method, steps=steps, **params)).astype(int)


def features(picture):
    layers = [*STYLE_LAYERS[:4], CONTENT_LAYER]
    return encode(vgg.load(torch.device("cpu")), np.array(picture, np.uint8), layers)


def style_gap(content, style, result):
    def distance(first, second):
        return stats.wasserstein(stats.moments(first), stats.moments(second).gaussian()).sqrt().item()

    before, wanted, after = map(features, (content, style, result))
    return np.mean([distance(after[n], wanted[n]) / distance(before[n], wanted[n]) for n in STYLE_LAYERS[:4]])


def layout(content, result):
    return 1 - layout_loss(*(features(picture)[CONTENT_LAYER] for picture in (content, result))).item()


def stripes(axis, colour=(255, 255, 255), size=96):
    return ((np.indices((size, size))[axis] // 4 % 2)[..., None] * colour).astype(np.uint8)


def roughness(pixels, axis):
    return np.abs(np.diff(pixels, axis=axis)).mean()


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"method": "mrf"},
        {"method": "mrf", "matching": "patches"},
        {"motif_weight": 0},
        {"optimizer": "lbfgs"},
        {"preset": "improved"},
        {"preset": "original", "init": "content"},
    ],
    ids=str,
)
def test_takes_the_style_and_keeps_the_subject(photo, painting, params):
    content, style = photo.resize((96, 80)), painting.resize((96, 64))
    result = paint(content, style, steps=20, **params)
    assert style_gap(content, style, result) < 0.85 * style_gap(content, style, paint(content, style, steps=1))
    assert layout(content, result) > 0.4


def test_content_weight_and_tv_weight_pull_their_way(small, painting):
    plain, firm, smooth = (
        paint(small, painting, steps=10, **p) for p in ({}, {"content_weight": 5}, {"tv_weight": 20})
    )
    assert layout(small, firm) > layout(small, plain) + 0.05
    assert roughness(smooth, 1) < 0.7 * roughness(plain, 1)


@both
def test_a_start_from_noise_owes_nothing_to_the_layout(small, painting, method):
    assert layout(small, paint(small, painting, method, init="noise", content_weight=0)) < 0.3


@both
@pytest.mark.parametrize("size", [(64, 48), (200, 130)])
def test_an_earlier_result_of_any_size_is_continued(small, painting, method, size):
    earlier, other = (paint(small, painting, method, steps=12, seed=seed) for seed in (1, 2))
    init, totals = Image.fromarray(earlier.astype(np.uint8)).resize(size), []
    further = paint(
        small, painting, method, 6, init=init, seed=2, on_loss=lambda _, terms: totals.append(terms["total"])
    )
    assert 0 < np.abs(further - earlier).mean() < 0.6 * np.abs(further - other).mean()
    assert totals[-1] < totals[0]


def test_init_is_a_file_on_the_command_line_and_is_never_written_over(small, painting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in {"me": small, "art": painting, "earlier": small.rotate(180)}.items():
        picture.save(f"{name}.png")
    words = ["apply", "me.png", "art.png", "-q", "-m", "gatys", "--steps", "2", "--init", "earlier.png", "-o"]
    assert not main([*words, "out.png"])
    assert np.array_equal(Image.open("out.png"), paint(small, painting, init=np.asarray(small.rotate(180))))
    assert main([*words, "earlier.png"])
    assert np.array_equal(Image.open("earlier.png"), small.rotate(180))


@both
def test_another_seed_paints_other_strokes(photo, painting, method):
    first, second = (paint(photo, painting, method, steps=25, seed=seed) for seed in (0, 1))
    assert np.abs(first - second).mean() > 8


def test_a_misty_photo_is_painted_as_boldly_as_a_clear_one(small):
    misty = Image.blend(small, Image.new("RGB", small.size, "grey"), 0.9)
    clear, faint = (roughness(paint(content, stripes(0, size=64), steps=15), 0) for content in (small, misty))
    assert faint > 0.7 * clear


def test_each_region_takes_its_own_style():
    left = np.zeros((64, 128), np.uint8)
    left[:, :64] = 255
    styles = [stripes(0, (255, 40, 40)), stripes(1, (40, 40, 255))]
    result = paint(np.full((64, 128, 3), 128, np.uint8), styles, steps=25, content_weight=0, mask=[left, 255 - left])
    red, blue = result[:, :56], result[:, 72:]
    assert roughness(red.mean((1, 2)), 0) > 1.5 * roughness(red.mean((0, 2)), 0)
    assert roughness(blue.mean((0, 2)), 0) > 1.5 * roughness(blue.mean((1, 2)), 0)
    assert red[..., 0].mean() > 2 * red[..., 2].mean() and blue[..., 2].mean() > 2 * blue[..., 0].mean()


@both
def test_a_mask_of_one_pixel_or_none(small, painting, method):
    dot = np.zeros((48, 64), np.uint8)
    dot[20, 30] = 255
    changed = (paint(small, [painting, small], method, mask=[dot, dot * 0]) != np.asarray(small)).any(2)
    assert np.argwhere(changed).tolist() == [[20, 30]]


def test_a_blend_follows_its_weights(small):
    styles = [stripes(0, (255, 0, 0)), stripes(0, (0, 0, 255))]
    reds = [paint(small, styles, weights=weights)[..., 0].mean() for weights in ([1, 0], [3, 1], [1, 3])]
    assert reds[0] > reds[1] + 10 > reds[2] + 20
    assert np.array_equal(paint(small, styles, weights=[1, 0]), paint(small, styles[0]))


@both
def test_what_is_transparent_in_the_style_is_not_painted(small, method):
    style = np.dstack([stripes(0, (0, 0, 255)), np.full((96, 96), 255, np.uint8)])
    style[:, 48:] = 255, 0, 0, 0
    result = paint(small, Image.fromarray(style), method, steps=5)
    assert result[..., 0].mean() < 25 < 80 < result[..., 2].mean()


@both
@pytest.mark.parametrize("size", [(1, 1), (300, 1), (2, 70), (53, 67)])
def test_any_size_of_content_or_style(photo, painting, method, size):
    assert paint(photo.resize(size), painting.resize(size[::-1]), method).shape == (*size[::-1], 3)


@both
@pytest.mark.parametrize("level", [0, 200, 255])
def test_a_flat_style_gives_its_colour(small, method, level):
    flat = Image.new("RGB", (40, 40), (level,) * 3)
    assert abs(paint(small, flat, method, steps=4).mean() - level) < 15
    assert abs(paint(flat, flat, method, steps=4) - level).mean() < 8


@both
def test_a_grey_style_gives_grey(small, painting, method):
    result = paint(small, painting.convert("L"), method)
    assert np.ptp(result, axis=2).max() == 0 and result.std() > 20


def test_edges_are_painted_like_the_middle(painting):
    """Neither a frame, nor a bare strip where a side is not a multiple of the pooling stride."""
    result = paint(
        np.full((79, 111, 3), 128, np.uint8),
        np.random.default_rng(0).integers(60, 200, (111, 111, 3), np.uint8),
        steps=15,
    )
    middle = result[16:-16, 16:-16]
    for edge in result[:3], result[-3:], result[:, :3], result[:, -3:]:
        assert abs(edge.mean() - middle.mean()) < 10
        assert 0.6 < edge.std() / middle.std() < 1.6


@both
def test_the_seed_alone_decides(small, painting, method):
    state = torch.get_rng_state()
    first = paint(small, painting, method)
    for mode in torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu"):
        with mode():
            assert np.array_equal(paint(small, painting, method), first)
    assert not np.array_equal(paint(small, painting, method, seed=1), first)
    assert torch.equal(torch.get_rng_state(), state)


@both
def test_one_stylizer_serves_several_threads(small, painting, method):
    stylizer = Stylizer(painting, method=method, steps=3)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(stylizer, [small, small])
    assert first == second == stylizer(small)


@both
def test_every_step_is_previewed_and_can_be_cancelled(small, painting, method):
    seen = []
    result = stylize(small, painting, method=method, steps=4, scales=2, progress=lambda *step: seen.append(step))
    assert [step[:2] for step in seen] == [(1, 4), (2, 4), (3, 4), (4, 4)]
    assert seen[0][2].size == small.size and seen[0][2] != result and seen[-1][2] == result
    with pytest.raises(Cancelled, match="step 2 of 500"):
        stylize(small, painting, method=method, steps=500, progress=lambda step, *_: step < 2)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        *(("gatys", {name: True}) for name in ("all_layers", "geometric_weights", "activation_shift", "chained")),
        ("gatys", {"style_layers": ["relu2_2"]}),
        ("gatys", {"content_layers": ["relu5_3"]}),
        ("gatys", {"style_weight": 0.1}),
        ("gatys", {"style_scale": 2}),
        ("gatys", {"learning_rate": 0.01}),
        ("mrf", {"rotations": 1}),
        ("mrf", {"zooms": 1}),
        ("gatys", {"motif_weight": 1}),
        ("gatys", {"content_loss": "one-sided", "content_weight": 1}),
        ("mrf", {"matching": "patches"}),
        ("mrf", {"texture_weight": 0}),
        ("mrf", {"style_layers": ["relu2_1"]}),
    ],
    ids=str,
)
def test_no_parameter_is_ignored(small, painting, method, params):
    base = {"style_loss": "gram"} if method == "gatys" else {}
    assert (
        np.abs(paint(small, painting, method, **base, **params) - paint(small, painting, method, **base)).mean() > 0.2
    )


def test_patch_stride_selects_patches_and_is_not_ignored(small, painting):
    patches = paint(small, painting, "mrf", matching="patches")
    assert np.array_equal(paint(small, painting, "mrf", patch_stride=2), patches)
    assert np.abs(paint(small, painting, "mrf", patch_stride=1) - patches).mean() > 0.2


def test_vgg19_has_layers_of_its_own(small, painting, monkeypatch):
    """With VGG-16's last convolution of each block repeated, to spare a download of 575 MB."""
    plain = vgg.read()
    known = dict(zip(plain.names, zip(plain.weights, plain.biases, strict=True), strict=True))
    deeper = VGG({name: known[name.replace("_4", "_3")] for name in layer_names("vgg19")})
    monkeypatch.setattr(vgg, "load", lambda device, variant: {"vgg19": deeper.requires_grad_(False)}[variant])
    result = paint(small, painting, network="vgg19", all_layers=True, content_layers=["relu4_4"], device="cpu")
    assert np.corrcoef(result.ravel(), np.ravel(small))[0, 1] > 0.5


def test_presets_fill_in_only_what_is_left_out():
    improved = GatysOptions(preset="improved", chained=False, style_layers=["relu3_1", "relu1_1"])
    assert (improved.tv_weight, improved.activation_shift, improved.chained) == (0.085, True, False)
    assert (improved.style_layers, improved.all_layers) == (("relu1_1", "relu3_1"), False)
    assert GatysOptions(activation_shift=True).style_loss == "gram"


@pytest.mark.parametrize("preset", ["original", "improved"])
def test_the_papers_presets_have_the_papers_losses_alone(preset):
    options = GatysOptions(preset=preset)
    assert (options.style_loss, options.content_loss, options.motif_weight) == ("gram", "squared", 0)
    assert (options.style_layers, options.content_layers) == (STYLE_LAYERS, (CONTENT_LAYER,))


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"style_layers": ["relu4_4"]}, "has no layer 'relu4_4'"),
        ({"style_layers": ["conv1"]}, "relu1_1"),
        ({"init": "nois"}, "init 'nois' does not exist"),
        ({"init": 3}, "init is of type int"),
        ({"content_layers": []}, "content_layers"),
        ({"chained": True, "style_layers": ["relu1_1"]}, "two or more"),
        ({"chained": True, "style_loss": "wasserstein"}, "style_loss='gram'"),
        ({"all_layers": True, "style_layers": ["relu1_1"]}, "only one"),
        ({"tv_weight": float("nan")}, "tv_weight"),
        ({"work_size": 5000}, "work_size"),
        ({"rotations": 1}, "no parameter 'rotations'"),
    ],
    ids=str,
)
def test_mistakes_are_named(small, painting, params, words):
    with pytest.raises(StyleHubError, match=words):
        paint(small, painting, **params)
