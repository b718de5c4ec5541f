"""Real paint on an enlarged painting, and the controls that act on a painting's marks."""

import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import any_picture, distance, left_half, levels, noise, quick, same
from skimage import data

from stylehub import ParameterError, Stylizer, hub, methods, stylize
from stylehub.finish import Finish, matching, toning
from stylehub.finish.example import Example
from stylehub.finish.tiles import by_tiles
from stylehub.hub.catalogue import EXAMPLES
from stylehub.imaging.colour import luminance, to_grey, to_ycc
from stylehub.imaging.picture import Picture, resize, size_of
from stylehub.imaging.reading import read
from stylehub.imaging.upsampling import upsample
from stylehub.video.painting import FramePainter

PHOTO = data.astronaut()
OIL = read(EXAMPLES / "starry-night.jpg").rgb
GREY = np.full((60, 80, 3), 128, np.uint8)


def finished(painted, *styles, zoom=4, shares=None, **settings):
    content = resize(painted, tuple(zoom * side for side in size_of(painted)))
    pictures = [style if isinstance(style, Picture) else Picture(style) for style in styles]
    shares = shares or [np.ones((1, 1), np.float32)]
    return Finish(lambda extent: [Example(one, extent) for one in pictures], shares, 0, **settings)(
        painted, painted, content
    )


def grain(picture, sigma=1.5):
    light = luminance(np.asarray(picture)).astype(np.float32)
    return light - cv2.GaussianBlur(light, (0, 0), sigma)


def weave(depth):
    """A colourful style whose only fine detail is a check of single pixels, which no turn changes."""
    washes = resize(noise(3, 3, 3) // 2 + 64, (240, 240)).astype(int)
    return (washes + depth * (np.indices((240, 240)).sum(0) % 2 * 2 - 1)[..., None]).astype(np.uint8)


class TestMatching:
    @pytest.mark.parametrize("turn", range(8))
    def test_a_turned_patch_is_described_as_the_turn_says(self, turn):
        example, (down, across) = OIL[100:161, 200:261], matching.TURNS[turn]
        rows, columns = np.indices((61, 61))[..., None] - 30
        places = 30 + rows * down + columns * across
        wanted = matching.describe(example[places[..., 0], places[..., 1]])[30:31, 30]
        assert matching._turned(wanted)[turn, 0] == pytest.approx(matching.describe(example)[30, 30], abs=0.01)

    def test_a_shrunk_style_gets_back_as_much_detail_as_it_had(self):
        style = OIL[:400, :400]
        result = finished(resize(style[10:390, 10:390], (95, 95)), style, zoom=5)
        assert grain(result).std() == pytest.approx(grain(style).std(), rel=0.3)

    def test_no_place_serves_much_of_an_even_picture(self):
        example = Example(Picture(OIL), 2000)
        wanted = matching.describe(np.full((240, 240, 3), 128, np.uint8), matching.STEP)
        places, _ = matching.match(wanted, example.descriptors, example.usable, np.random.default_rng(0))
        assert np.bincount(places.ravel()).max() < places.size / 30
        assert example.usable.ravel()[places].all()


class TestPaint:
    @pytest.mark.parametrize("zoom", [2, 4, 9])
    def test_it_has_the_styles_grain_and_is_the_same_picture_from_afar(self, zoom):
        painted = resize(PHOTO, (128, 128))
        result = finished(painted, OIL, zoom=zoom)
        assert grain(result, 0.7).std() > 1.3 * grain(upsample(painted, painted, result, 0), 0.7).std()
        assert distance(resize(result, (32, 32)), resize(painted, (32, 32))) < 5

    @pytest.mark.parametrize("style", [OIL, to_grey(OIL)], ids=["oil", "ink"])
    def test_an_edge_stays_in_its_place_and_is_no_softer_than_without(self, style):
        painted = GREY // 3
        painted[:, 40:] = 210
        result = finished(painted, style)
        paint, smooth = (np.diff(levels(one).mean((0, 2))) for one in (result, upsample(painted, painted, result, 0)))
        assert paint.argmax() == 159 and paint.max() >= smooth.max()

    def test_line_art_gets_no_marks_on_its_paper(self):
        assert grain(finished(GREY, to_grey(OIL))).std() < 3 < grain(finished(GREY, OIL)).std() / 2

    def test_tiles_leave_no_seam(self, monkeypatch):
        painted = resize(PHOTO, (120, 120))
        whole = finished(painted, OIL)
        monkeypatch.setattr("stylehub.finish._TILE", 8 * 4 * matching.STEP)
        assert np.abs(levels(finished(painted, OIL)) - whole).mean(2).max() < 6

    def test_each_region_has_its_own_styles_marks(self):
        left = left_half((8, 6)).astype(np.float32) / 255
        marks = grain(finished(GREY, weave(12), weave(0), shares=[left, 1 - left]))
        assert marks[:, :100].std() > 8 > 2 > marks[:, 220:].std()

    def test_a_blend_has_marks_by_its_weights(self):
        first = [np.full((1, 1), share, np.float32) for share in (0.1, 0.9)]
        few, many = (grain(finished(GREY, weave(12), weave(0), shares=one)).var() for one in (first, first[::-1]))
        assert many > 3 * few > 0

    def test_no_mark_comes_from_a_transparent_part(self):
        style = Picture(np.hstack([weave(0), weave(12)]), left_half((480, 240)))
        assert grain(finished(GREY, style)).std() < 1.5

    def test_the_seed_chooses_the_marks(self):
        one, again, other = (finished(GREY, OIL, seed=seed) for seed in (0, 0, 1))
        assert same(one, again) and np.corrcoef(grain(one).ravel(), grain(other).ravel())[0, 1] < 0.2

    @quick
    @given(any_picture([3]), any_picture([3]), st.integers(1, 200), st.integers(1, 200))
    def test_any_shapes_will_do(self, painted, style, wider, taller):
        content = resize(painted, (painted.shape[1] + wider, painted.shape[0] + taller))
        finish = Finish(lambda extent: [Example(Picture(style), extent)], [np.ones((1, 1), np.float32)], 0.4)
        assert finish(painted, painted, content).shape == content.shape

    def test_a_side_may_be_longer_than_opencv_remaps(self):
        painted = noise(2, 33_000, 3)
        assert finished(toning.lighter(painted, painted, 0.5), OIL, zoom=2).shape == (4, 66_000, 3)

    @quick
    @given(any_picture([3]), st.integers(1, 50), st.integers(0, 9))
    def test_tiles_cover_a_picture(self, picture, side, margin):
        assert same(by_tiles(picture.__getitem__, size_of(picture), side, margin), picture)


class TestTheCall:
    @pytest.mark.parametrize("style", [OIL, "monet", "ukiyoe"], ids=["picture", "oil", "paper"])
    def test_an_enlarged_painting_has_paint_unless_it_is_to_be_smooth(self, style):
        paint, smooth = (stylize(GREY, style, size=480, work_size=96, finish=one) for one in (None, "smooth"))
        assert grain(paint, 0.7).std() > 1.3 * grain(smooth, 0.7).std()

    @pytest.mark.parametrize(
        "params",
        [{"style_or_domain": "winter"}, {"style_or_domain": "sketch"}]
        + [{"style_or_domain": OIL, "method": name} for name in ("reinhard", "two-scale")],
    )
    def test_a_photograph_has_no_paint_and_no_strokes(self, params):
        params |= {"size": 128, "work_size": 48}
        assert same(stylize(PHOTO, **params, stroke_size=2), stylize(PHOTO, **params, finish="smooth"))

    def test_a_painting_at_its_work_size_is_left_as_it_is(self):
        assert same(*(stylize(PHOTO, "udnie", size=96, finish=one) for one in ("paint", "smooth")))

    def test_video_has_no_paint(self):
        frame = FramePainter(Stylizer("udnie", size=192, work_size=64).plan, 0)(Picture(PHOTO))
        assert same(frame.rgb, stylize(PHOTO, "udnie", size=192, work_size=64, finish="smooth"))

    def test_a_card_says_whether_its_model_paints(self):
        cards = {model.name: model.card for model in hub.models()}
        assert all(cards[name].paints for name in ("udnie", "monet", "engraving", "candy"))
        assert not any(cards[name].paints for name in ("winter", "summer", "sim2real", "facades", "night2day"))

    def test_the_marks_bring_no_colour_into_kept_colours(self):
        result = stylize(GREY, OIL, size=400, work_size=100, preserve_color="histogram")
        assert np.abs(to_ycc(np.asarray(result))[..., 1:]).mean() < 1.5

    @pytest.mark.parametrize("model", ["udnie", "monet"])
    def test_another_seed_moves_a_models_marks_and_not_the_subject(self, model):
        first, *others = (np.asarray(stylize(PHOTO, model, size=192, seed=seed)) for seed in (0, 1, 2))
        for other in others:
            assert distance(other, first) > 4
            assert np.corrcoef(*(resize(one, (16, 16)).ravel() for one in (first, other)))[0, 1] > 0.85


class TestStrokeSize:
    @pytest.mark.parametrize("style", [OIL, "starry-night"], ids=["wct", "johnson"])
    def test_the_marks_grow_and_the_result_does_not(self, style):
        def coarseness(stroke_size):
            result = stylize(PHOTO, style, size=384, stroke_size=stroke_size, finish="smooth")
            assert result.size == (384, 384)
            return grain(result, 5).std() / grain(result, 1).std()

        assert coarseness(1) * 1.4 < coarseness(2) * 1.2 < coarseness(4)

    @pytest.mark.parametrize(("stroke_size", "side"), [(0.5, 400), (1, 200), (4, 50)])
    def test_it_divides_the_work_size_of_a_small_photo_or_one_that_is_given(self, stroke_size, side):
        assert Stylizer("udnie", stroke_size=stroke_size).work_sizes((200, 200)) == [(side, side)]
        assert Stylizer("udnie", stroke_size=stroke_size, work_size=200).work_sizes((999, 999)) == [(side, side)]

    def test_fine_strokes_stop_at_the_methods_limit(self, monkeypatch):
        monkeypatch.setitem(methods.available(), "wct", dataclasses.replace(methods.get("wct"), max_work_pixels=300**2))
        assert 290 < Stylizer(OIL, stroke_size=0.5).work_sizes((200, 200))[0][0] <= 300

    @pytest.mark.parametrize("params", [{"stroke_size": 0.4}, {"stroke_size": 5}, {"finish": "gloss"}])
    def test_a_value_out_of_range_is_refused(self, params):
        with pytest.raises(ParameterError, match=f"{next(iter(params))}=.* is not valid"):
            Stylizer("udnie", **params)


class TestToning:
    SKIN = np.full((256, 256, 3), (215, 160, 135), np.uint8)

    def test_a_lighter_painting_keeps_more_brushwork_and_less_motif_than_a_blend(self):
        photo = np.full((256, 256, 3), 128, np.uint8)
        hatched = (photo + 20 * np.sin(np.arange(256) * 1.3)[:, None]).astype(np.uint8)
        starred = cv2.circle(photo.copy(), (128, 128), 6, (250, 230, 60), -1)
        assert levels(toning.lighter(hatched, photo, 0.5)).std() > 0.7 * levels(hatched).std()
        assert distance(toning.lighter(starred, photo, 0.5)[128, 128], 128) < 0.35 * distance(starred[128, 128], 128)

    def test_strength_leads_evenly_from_the_photo_to_the_painting(self):
        photo, painted = resize(PHOTO, (128, 128)), OIL[:128, :128]
        steps = [distance(toning.lighter(painted, photo, strength), painted) for strength in (0, 0.3, 0.6, 0.9, 1)]
        assert steps == sorted(steps, reverse=True) and steps[-1] < 0.5
        assert distance(toning.lighter(painted, photo, 0), photo) < 0.5

    @pytest.mark.parametrize("colour", [(40, 220, 230), (70, 30, 20)], ids=["cyan", "scab"])
    def test_kept_colours_leave_no_blotch_on_skin(self, colour):
        painted = cv2.circle(self.SKIN.copy(), (128, 128), 5, colour, -1)
        stray = np.abs(to_ycc(toning.in_colours_of(painted, self.SKIN)) - to_ycc(self.SKIN)).max((0, 1))
        assert (stray < (20, 4, 4)).all()

    def test_kept_colours_keep_the_marks(self):
        sky, painted = self.SKIN[..., ::-1].copy(), OIL[:256, :256]
        result = toning.in_colours_of(painted, sky)
        assert np.corrcoef(grain(result).ravel(), grain(painted).ravel())[0, 1] > 0.9
        assert distance(to_ycc(result)[..., 1:], to_ycc(sky)[..., 1:]) < 4
