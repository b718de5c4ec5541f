"""What every method promises, whatever is inside it."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from pictures import distance, left_half, levels, noise, same, with_hidden_half
from PIL import Image
from skimage import data

from stylehub import Cancelled, ParameterError, methods, models, stylize
from stylehub.imaging.colour import to_ycc

CONTENT = Image.fromarray(data.astronaut()).resize((67, 50))
STYLE = Image.fromarray(data.coffee()).resize((72, 48))
OTHER_STYLE = Image.fromarray(data.immunohistochemistry()).resize((48, 56))


class Caller:
    """Calls one method with a style that it takes, at little cost."""

    def __init__(self, method):
        self.method, self.styles = method, [STYLE, OTHER_STYLE]
        if method.takes == "model":
            self.styles = [model.name for model in models() if model.method == method.name and model.bundled][:2]
        self.plain = self()

    def __call__(self, content=CONTENT, style=None, **params):
        few_steps = {"steps": 3} if "steps" in self.method.options.model_fields else {}
        return stylize(
            content, self.styles[0] if style is None else style, method=self.method.name, **few_steps, **params
        )


@pytest.fixture(scope="module", params=methods.available())
def run(request):
    return Caller(methods.get(request.param))


@pytest.fixture
def run_on_picture(run):
    if run.method.takes != "picture":
        pytest.skip("reads no style picture")
    return run


def test_the_result_is_a_changed_picture_of_the_contents_size(run):
    assert (run.plain.mode, run.plain.size) == ("RGB", CONTENT.size)
    assert distance(run.plain, CONTENT) > 2 and levels(run.plain).std() > 5


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 70), (90, 1), (33, 17)])
def test_any_size_comes_back(run, size):
    assert run(CONTENT.resize(size)).size == size


@pytest.mark.parametrize("colour", ["black", "white"])
def test_flat_content_raises_no_numerical_warning(run, colour, recwarn):
    assert run(Image.new("RGB", (40, 32), colour)).size == (40, 32)
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


def test_a_style_of_one_pixel_works(run_on_picture):
    assert levels(run_on_picture(style=Image.new("RGB", (1, 1), (200, 180, 90)))).mean() > 30


def test_transparency_is_kept_and_what_it_hides_has_no_effect(run):
    alpha = noise(50, 67)
    assert same(run(np.dstack([CONTENT, alpha])).getchannel("A"), alpha)
    one, other = (np.asarray(run(with_hidden_half(CONTENT, colour))) for colour in [(255, 0, 255), (0, 0, 0)])
    assert same(one[:, :33], other[:, :33])


def test_what_a_styles_transparency_hides_has_no_effect(run_on_picture):
    assert same(*(run_on_picture(style=with_hidden_half(STYLE, colour)) for colour in [(255, 0, 255), (0, 0, 0)]))


def test_grey_and_grey_gives_grey(run_on_picture):
    assert not np.ptp(run_on_picture(CONTENT.convert("L"), STYLE.convert("L").convert("RGB")), axis=2).any()


def test_strength_runs_from_the_content_to_the_style(run):
    assert same(run(strength=0), CONTENT)
    assert 0 < distance(run(strength=0.3), CONTENT) < distance(run.plain, CONTENT)


def test_outside_the_mask_nothing_changes(run):
    result, content = np.asarray(run(mask=left_half((10, 7)))), np.asarray(CONTENT)
    assert same(result[:, 34:], content[:, 34:])
    assert distance(result[:, :28], content[:, :28]) > 2


def test_a_region_of_one_pixel_works(run):
    speck = np.zeros((50, 67), np.uint8)
    speck[20, 50] = 255
    result, content = np.array(run(style=run.styles, mask=[left_half(CONTENT.size), speck])), np.asarray(CONTENT)
    assert result[:, :33].std() > 5
    result[20, 50] = content[20, 50]
    assert same(result[:, 33:], content[:, 33:])


def test_weights_move_between_the_styles(run):
    other = run(style=run.styles[1])
    mostly_first, mostly_other = (run(style=run.styles, weights=weights) for weights in ([9, 1], [1, 9]))
    assert distance(mostly_first, run.plain) < distance(mostly_other, run.plain)
    assert distance(mostly_other, other) < distance(mostly_first, other)


def test_each_region_takes_its_own_style(run):
    left = left_half(CONTENT.size)
    result = run(style=run.styles, mask=[left, 255 - left])
    swapped = run(style=run.styles, mask=[255 - left, left])
    first = np.asarray(run.plain)[:, :28]
    assert distance(np.asarray(result)[:, :28], first) < distance(np.asarray(swapped)[:, :28], first)


def test_colour_is_preserved(run):
    content = to_ycc(np.asarray(CONTENT))[..., 1:]
    by_luminance, by_histogram = (
        to_ycc(np.asarray(run(preserve_color=way)))[..., 1:] for way in ("luminance", "histogram")
    )
    assert np.median(np.abs(by_luminance - content)) < 1.5  # colours clip near black and white
    assert distance(by_histogram.mean((0, 1)), content.mean((0, 1))) < 6


@pytest.mark.parametrize(
    ("params", "size"), [({"size": 134}, (134, 100)), ({"size": 40}, (40, 30)), ({"work_size": 40}, (67, 50))]
)
def test_size_and_work_size(run, params, size):
    result = run(CONTENT.convert("RGBA"), **params)
    assert (result.mode, result.size) == ("RGBA", size)
    # The same picture but for its strokes, which a wrong crop, turn or scale would not be.
    coarse = [levels(picture.convert("L").resize((8, 6), Image.Resampling.BOX)) for picture in (result, run.plain)]
    assert np.corrcoef(*map(np.ravel, coarse))[0, 1] > (0.3 if run.method.category == "drawing" else 0.6)
    if "work_size" in params:
        assert distance(result.convert("RGB"), run.plain) > 0.05


def test_style_scale_has_an_effect(run_on_picture):
    style = Image.fromarray(data.coffee()[::2, ::2])
    content = CONTENT.resize((128, 96))
    assert not same(*(run_on_picture(content, style, style_scale=scale) for scale in (0.5, 1)))


def test_calls_repeat_from_any_thread_and_leave_global_state_alone(run, capfd):
    def state():
        return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))

    content, before = np.array(CONTENT), state()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda seed: run(content, seed=seed), [0, 7, 0]))
    assert same(results[0], run.plain) and same(results[2], run.plain) and same(results[1], run(seed=7))
    assert state() == before and torch.is_grad_enabled() and same(content, CONTENT)
    assert capfd.readouterr().out == ""


def test_progress_sees_steps_and_previews_and_changes_nothing(run):
    seen = []
    assert same(run(progress=lambda *report: seen.append(report)), run.plain)
    steps, totals, previews = zip(*seen, strict=True)
    assert list(steps) == sorted(set(steps)) and set(totals) == {steps[-1]}
    assert {preview.size for preview in previews} == {CONTENT.size}


def test_progress_can_cancel(run):
    with pytest.raises(Cancelled):
        run(progress=lambda *report: False)


def test_the_cpu_can_be_named(run):
    assert run(device="cpu").size == CONTENT.size


def test_an_unknown_parameter_is_never_ignored(run):
    with pytest.raises(ParameterError, match=f"{run.method.name} has no parameter 'strenght'. Did you mean 'strength'"):
        run(strenght=0)
