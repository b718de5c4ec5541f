"""What the bundled networks paint."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import stylehub
from stylehub import ParameterError, Stylizer, hub, inference, stylize
from stylehub.core.method import Job
from stylehub.core.variation import varied
from stylehub.hub import folders
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.methods.wct import transfer
from stylehub.nets.layers import in_strips
from stylehub.nets.outlines import REACH, outlines

EXAMPLES = Path(stylehub.__file__).parent / "examples"
STARRY, WAVE = EXAMPLES / "starry-night.jpg", EXAMPLES / "great-wave.jpg"
JOHNSON = ["starry-night", "great-wave", "scream", "udnie", "kandinsky", "engraving", "pencil", "pointillist", "cubist"]
JOHNSON += ["watercolour", "impasto", "gold"]
CYCLEGAN = ["monet", "vangogh", "ukiyoe", "winter", "summer"]


def example(name, side):
    return read(next(EXAMPLES.glob(f"{name}.*"))).fitted(side).rgb


def painted(*args, **params):
    return np.asarray(stylize(*args, **params), np.float32)


def distance(first, second):
    return np.abs(first - second).mean()


def likeness(first, second):
    light = [
        cv2.resize(np.float32(picture).mean(2), (24, 24), interpolation=cv2.INTER_AREA) for picture in (first, second)
    ]
    return np.corrcoef(*(plane.ravel() for plane in light))[0, 1]


@pytest.mark.parametrize("style", [STARRY, *JOHNSON, *CYCLEGAN], ids=str)
def test_light_stays_light(style):
    content = example("river", 256)
    assert likeness(content, painted(content, style)) > 0.6


@pytest.mark.parametrize("style", [STARRY, *JOHNSON, *CYCLEGAN], ids=str)
def test_a_clear_sky_gets_no_checkerboard_and_no_frame(style):
    sky = np.random.default_rng(0).normal((120, 160, 210), 1.5, (256, 256, 3)).astype(np.uint8)
    light = painted(sky, style).mean(2)
    assert np.ptp(light.reshape(128, 2, 128, 2).mean((0, 2))) < 3
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    assert abs(border.mean() - light.mean()) < 5 + light.std()


@pytest.mark.parametrize("style", [STARRY, "udnie", "monet", "winter"], ids=str)
def test_tiles_agree_with_the_whole_picture(style, monkeypatch):
    content = example("castle", 1100)
    monkeypatch.setattr(inference, "WHOLE_PIXELS", 500_000)
    whole = painted(content, style, work_size=1100)
    monkeypatch.setattr(inference, "SIDE", 384)
    error = np.square(painted(content, style, work_size=1100) - whole)
    assert 10 * np.log10(255**2 / max(error.mean(), 1e-9)) > 40
    assert max(error.mean((0, 2)).max(), error.mean((1, 2)).max()) < 20  # no row or column is a seam


@pytest.mark.parametrize("name", ["wct", *JOHNSON, *CYCLEGAN, "facades", "sketch"])
def test_models_are_small(name):
    assert hub.resolve(name).size <= (1.5e6 if name in JOHNSON else 8e6 if name == "wct" else 4e6)


def test_a_collection_takes_little_arithmetic():
    with FlopCounterMode(display=False) as counter:
        stylize(np.zeros((256, 256, 3), np.uint8), "monet", device="cpu")
    assert 0 < counter.get_total_flops() / 2 <= 0.7e9


@pytest.mark.parametrize(
    ("style", "painting"), [(STARRY, STARRY), ("starry-night", STARRY), ("great-wave", WAVE)], ids=str
)
def test_results_move_to_the_style_and_keep_the_layout(style, painting):
    content = read(example("river", 512))
    gap, layout, _ = stylehub.score(content, painting, stylize(content, style))
    assert gap < 0.75 and layout > 0.3


def test_scores_agree_with_the_yardstick(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 3600)  # it calls the client itself
    import yardstick

    content, style = Image.fromarray(example("river", 512)), Image.open(STARRY)
    result = stylize(content, style)
    expected = yardstick.Style(style).score(content, result)
    assert stylehub.score(content, style, result)[:2] == pytest.approx(expected, abs=0.03)


class TestWct:
    content = example("castle", 256)

    @pytest.mark.parametrize("level", range(1, 6))
    def test_every_level_contributes(self, level):
        others = [other for other in range(1, 6) if other != level]
        assert distance(painted(self.content, STARRY), painted(self.content, STARRY, levels=others)) > 1.5

    def test_the_two_transforms_differ(self):
        assert distance(painted(self.content, STARRY), painted(self.content, STARRY, transform="zca")) > 1.5

    @pytest.mark.parametrize("side", [256, 700])
    def test_strength_leads_from_the_content_to_the_style(self, side):
        content = example("castle", side)
        moved = [distance(content, painted(content, WAVE, strength=amount)) for amount in (0.01, 0.3, 0.6, 1)]
        assert moved[0] < 3 and moved == sorted(moved)

    def test_a_blend_lies_between_its_styles(self):
        dark, light, blend = (painted(self.content, style).mean() for style in (STARRY, WAVE, [STARRY, WAVE]))
        assert blend == pytest.approx((dark + light) / 2, abs=8)

    def test_each_region_takes_its_own_styles_colours(self):
        left = np.zeros(self.content.shape[:2], np.uint8)
        left[:, :128] = 255
        result = painted(self.content, [STARRY, WAVE], mask=[left, 255 - left])
        for part, style in ((result[:, :128], STARRY), (result[:, 128:], WAVE)):
            np.testing.assert_allclose(part.mean((0, 1)), read(style).rgb.mean((0, 1)), atol=12)

    def test_a_style_is_analysed_once_for_many_pictures(self, monkeypatch):
        calls, analyse = [], transfer.analyse
        monkeypatch.setattr(transfer, "analyse", lambda *args: calls.append(1) or analyse(*args))
        stylizer = Stylizer(STARRY)
        for name in ("castle", "river", "astronaut"):
            stylizer(example(name, 128))
        assert len(calls) == 1

    def test_the_model_may_be_a_catalogue_entry(self):
        assert distance(painted(self.content, STARRY, model=hub.resolve("wct")), painted(self.content, STARRY)) == 0

    def test_a_model_of_another_method_is_refused(self):
        with pytest.raises(ParameterError, match="as the style"):
            stylize(self.content, STARRY, model="monet")


class TestPix2Pix:
    @pytest.mark.parametrize("part", ["window", "door", "balcony"])
    def test_a_part_appears_where_its_label_is(self, part):
        palette = hub.resolve("facades").card.palette
        labels = Image.new("RGB", (256, 256), palette["wall"])
        bare = painted(labels, "facades")
        labels.paste(palette[part], (60, 170, 100, 230))
        change = np.abs(painted(labels, "facades") - bare).mean(2)
        assert change[170:230, 60:100].mean() > max(15, 4 * change[:120].mean())

    def test_a_dim_pencil_scan_paints_like_the_clean_drawing(self):
        clean = example("landscape-sketch", 768)
        light = np.linspace(140, 235, clean.shape[1])[None, :, None] * (1, 0.96, 0.85)
        scan = (light * (0.6 + 0.4 * clean / 255) + np.random.default_rng(0).normal(0, 3, clean.shape)).astype(np.uint8)
        expected = painted(clean, "sketch")
        assert distance(painted(scan, "sketch"), expected) < distance(painted(clean[::-1], "sketch"), expected) / 3

    def test_strokes_on_transparency_paint_like_strokes_on_white(self):
        clean = example("landscape-sketch", 384)
        strokes = np.dstack([np.zeros_like(clean), 255 - clean[..., 0]])
        assert distance(painted(strokes, "sketch"), painted(clean, "sketch")) < 1

    def test_the_seed_changes_the_colours(self):
        labels = example("facade-labels", 256)
        assert distance(painted(labels, "facades", seed=0), painted(labels, "facades", seed=1)) > 8


@pytest.mark.parametrize("style", [STARRY, "monet"], ids=str)
def test_both_precisions_paint_the_same(style, monkeypatch):
    content, results = example("river", 256), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(inference, "precision", lambda device, dtype=dtype: dtype)
        monkeypatch.setattr(folders, "_small_networks", folders._prepared)  # past the cache
        results.append(painted(content, style, device="cpu"))
    assert 0 < distance(*results) < 3


@pytest.mark.parametrize("levels", [[1], [2], [3], [4], [5], [4, 5], [1, 5]], ids=str)
def test_any_levels_of_wct_give_a_sane_picture(levels):
    content = example("castle", 256)
    result = painted(content, STARRY, levels=levels)
    colours = read(STARRY).rgb if 1 in levels else content
    assert np.abs(result.mean((0, 1)) - colours.mean((0, 1))).max() < 10
    assert likeness(content, result) > 0.5 and distance(content, result) > 5


def test_a_gpu_older_than_pytorch_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 1))
    assert inference.choose_device().type != "cuda"
    with pytest.raises(ParameterError, match="older than this PyTorch"):
        inference.choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 6))
    assert inference.choose_device().type == "cuda"


def test_outlines_follow_an_edge_and_ignore_specks_and_grain():
    picture = 0.7 + 0.02 * torch.randn(1, 1, 96, 160, generator=torch.Generator().manual_seed(0)).repeat(1, 3, 1, 1)
    picture[..., 100:] -= 0.4
    picture[..., 40:42, 40:42] = 0.4
    ink = outlines(picture)[0, 0]
    assert ink[:, 99:101].min() > 0.8 and ink[:, :94].max() < 0.2 and ink[:, 106:].max() < 0.2
    assert (outlines(picture.mT).mT - ink).abs().max() < 0.02


def test_outlines_in_strips_are_those_of_the_whole():
    picture = inference.to_tensor(read(EXAMPLES / "castle.jpg").resized((300, 700)).rgb)
    with torch.no_grad():
        assert (in_strips(outlines, picture, REACH, 1) - outlines(picture)).abs().mean() < 1e-4


def test_another_seed_draws_no_lines_in_the_dark():
    def ink(job):
        return inference.to_pixels(outlines(inference.to_tensor(job.content.rgb)))

    assert varied(ink, Job(Picture(np.full((300, 300, 3), 5, np.uint8)), [1], None, 1, 3, print)).mean() < 0.3


def test_a_card_with_outlines_prints_them_over_the_same_colours(tmp_path):
    plain = shutil.copytree(hub.resolve("ukiyoe").folder, tmp_path / "plain") / "README.md"
    plain.write_text(hub.Card.read(plain).model_copy(update={"outlines": 0}).markdown())
    photo = np.full((200, 700, 3), 230, np.uint8)
    photo[:, 350:] = 150
    with_lines, without = (np.asarray(stylize(photo, model), float) for model in ("ukiyoe", plain.parent))
    assert np.array_equal(with_lines[:, :340], without[:, :340])
    assert with_lines[:, 349:351].mean() < 0.6 * without[:, 349:351].mean()
