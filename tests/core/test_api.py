import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import any_picture, distance, levels, quick, same
from PIL import Image

from stylehub import (
    Cancelled,
    ModelError,
    ParameterError,
    PictureError,
    ResourceError,
    StyleHubError,
    Stylizer,
    methods,
    stylize,
)
from stylehub.core.params import Common
from stylehub.hub.catalogue import BUNDLED
from stylehub.imaging.reading import read


def test_the_methods_without_a_network_load_no_heavy_library():
    script = """
import sys, numpy, stylehub
stylehub.models()
picture = numpy.arange(192, dtype="uint8").reshape(8, 8, 3)
for method in ("reinhard", "histogram", "two-scale"):
    stylehub.stylize(picture, picture, method=method, device="cpu", preserve_color="histogram")
stylehub.stylize(picture, picture, method="histogram", match="linear")
print(*{"torch", "gradio", "numba"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"method": "rienhard"}, "Did you mean 'reinhard'"),
        ({"method": ["wct"]}, "no method"),
        ({"method": "johnson"}, "takes a trained model"),
        ({"method": "WCT"}, "Did you mean 'wct'"),
        ({"steps": 3}, "reinhard has no parameter 'steps'.*a method that has it: gatys, mrf"),
        ({"steps": None}, "reinhard has no parameter 'steps'"),
        ({"self": 1}, "no parameter 'self'"),
        ({"strength": 1.5}, "strength=1.5 is not valid.*less than or equal to 1"),
        ({"strength": float("nan")}, "strength=nan"),
        ({"size": 0}, "size=0"),
        ({"size": (10, 10)}, "size=.*integer"),
        ({"size": 60_000}, r"250 megapixels for a result. Use a size of \d+ or less"),
        ({"work_size": 60_000}, "Use a work_size"),
        ({"seed": -1}, "seed=-1"),
        ({"preserve_color": True}, "'luminance' or 'histogram'"),
        ({"weights": [1, 2]}, "2 weights for 1 styles"),
        ({"weights": 1}, "weights=1 .*takes a list"),
        ({"weights": [0]}, "All the weights are 0"),
        ({"weights": [-1]}, "weights=-1"),
        ({"device": "abacus"}, "Choose from: .*cpu"),
        ({"progress": True}, "must be a function"),
        ({"progress": lambda step, total: None}, r"function of \(step, total, preview\)"),
    ],
)
def test_a_wrong_parameter_is_explained(photo, painting, params, message):
    with pytest.raises(ParameterError, match=message):
        stylize(photo, painting, **{"method": "reinhard", **params})


@pytest.mark.parametrize(
    ("style", "error", "message"),
    [
        ([], ParameterError, "0 styles"),
        ([np.zeros((2, 2))] * 17, ParameterError, "17 styles"),
        ("monnet", ModelError, "Did you mean 'monet'"),
        ("monet", ParameterError, "cyclegan model, so 'reinhard' cannot run it"),
        ("missing.jpg", PictureError, "style 'missing.jpg' does not exist"),
        ("https://example.org/painting", PictureError, "web address"),
        (BUNDLED, ModelError, "holds model folders. Name one"),
        (None, PictureError, "style is of type NoneType"),
        (Image.new("RGBA", (4, 4)), PictureError, "wholly transparent"),
        ("", StyleHubError, "."),
        ("x" * 5000, StyleHubError, "."),
        ("~nobody-has-this-name/style", StyleHubError, "."),
        ("nul\0", StyleHubError, "."),
    ],
    ids=range(13),
)
def test_a_wrong_style_is_explained(photo, style, error, message):
    with pytest.raises(error, match=message):
        stylize(photo, style, method="reinhard")


SCALARS = st.none() | st.booleans() | st.integers(-5, 90) | st.floats(max_value=90) | st.text("ab. ", max_size=3)


@pytest.mark.parametrize("name", [*Common.model_fields, "mask", "method", "progress", "style_scale", "match"])
@quick
@given(SCALARS | st.lists(SCALARS, max_size=2) | st.just(np.ones(2)) | st.just({}))
def test_any_value_gives_a_picture_or_our_own_error(name, value):
    picture = np.eye(6)
    try:
        assert isinstance(stylize(picture, picture, **{"method": "histogram", name: value}), Image.Image)
    except StyleHubError as error:
        assert len(str(error)) > 20


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "params",
    [
        {"method": "reinhard", "max_gain": 255},
        {"method": "histogram"},
        {"method": "histogram", "match": "linear"},
        {"method": "two-scale"},
        {"method": "two-scale", "toning": "style", "style_scale": 4},
        {"method": "analogies"},
        {"method": "analogies", "transfer": "color", "style_scale": 0.1},
    ],
    ids=lambda params: " ".join(map(str, params.values())),
)
@quick
@given(any_picture(), any_picture(), st.none() | any_picture())
def test_any_pictures_give_a_finite_result(params, content, style, mask):
    if style.shape[2] == 4:
        style[0, 0, 3] = 1
    result = stylize(content, style, mask=mask, **params)
    assert result.size == content.shape[1::-1] and len(result.mode) == max(3, content.shape[2])


def test_none_and_numpy_values_are_accepted(photo, painting):
    plain = stylize(photo, painting, method="reinhard")
    assert same(stylize(photo, painting, method="reinhard", **dict.fromkeys([*Common.model_fields, "max_gain"])), plain)
    numbers = {"strength": np.float32(1), "seed": np.int64(3), "weights": np.array([1e308, 1e308])}
    assert same(stylize(photo, (painting, painting), method="reinhard", **numbers), plain)


def test_a_blend_is_the_weighted_mean_of_the_results(photo, painting):
    styles = [painting, painting.convert("L"), photo]
    alone = [levels(stylize(photo, style, method="reinhard")) for style in styles]
    blend = stylize(photo, styles, method="reinhard", weights=[1, 2, 5])
    assert distance(blend, np.average(alone, 0, [1, 2, 5])) < 0.5


def test_a_picture_and_a_model_can_be_blended(photo, painting):
    stylizer = Stylizer([painting, "monet"], style_scale=0.5)
    assert [method.name for method in stylizer.methods] == ["wct", "cyclegan"]
    alone = levels(stylize(photo, painting, style_scale=0.5)), levels(stylize(photo, "monet"))
    assert distance(stylizer(photo), np.mean(alone, 0)) < 1


def test_a_numpy_comparison_cancels(photo, painting):
    with pytest.raises(Cancelled):
        stylize(photo, painting, method="reinhard", progress=lambda step, *_: step < np.int64(1))


def test_progress_counts_on_through_several_styles(photo, painting):
    seen = []
    stylize(photo, [painting, photo], method="analogies", progress=lambda step, total, _: seen.append(step / total))
    assert seen == sorted(set(seen)) and seen[-1] == 1


def test_one_stylizer_serves_many_pictures_and_threads(photo, painting):
    stylizer = Stylizer(painting, method="two-scale", size=100, work_size=50)
    assert (stylizer.result_size((400, 200)), stylizer.work_sizes((400, 200))) == ((100, 50), [(50, 25)])
    contents = [photo.rotate(angle) for angle in range(0, 360, 45)]
    with ThreadPoolExecutor(4) as pool:
        for content, result in zip(contents, pool.map(stylizer, contents), strict=True):
            assert same(result, stylize(content, painting, method="two-scale", size=100, work_size=50))
            assert same(result, stylizer.apply(read(content)).rgb)


def test_running_out_of_memory_is_explained(photo, painting, monkeypatch):
    monkeypatch.setattr(cv2, "LUT", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(ResourceError, match="smaller work_size"):
        stylize(photo, painting, method="histogram")


@pytest.mark.parametrize("method", methods.available().values(), ids=lambda method: method.name)
def test_declarations_are_complete(method):
    specs = method.options.specs()
    assert all(spec.help for spec in specs)
    assert not {spec.name for spec in specs} & {"method", "mask", "progress", *Common.model_fields}
    assert ("style_scale" in method.options.model_fields) == (method.takes == "picture")


@pytest.mark.parametrize("call", [stylize, Stylizer])
def test_the_signature_shows_the_common_parameters_with_their_defaults(call):
    shown = inspect.signature(call).parameters
    assert {spec.name: shown[spec.name].default for spec in Common.specs()} == Common().model_dump()


def test_a_named_method_is_for_the_pictures_of_a_blend(photo, painting):
    alone = levels(stylize(photo, painting, method="reinhard")), levels(stylize(photo, "monet"))
    assert distance(stylize(photo, [painting, "monet"], method="reinhard"), np.mean(alone, 0)) < 1


@pytest.mark.parametrize(("second", "weights"), [(None, [1, 0]), (None, [0, 1]), ("udnie", [1, 1])])
def test_progress_ends_at_its_total(photo, painting, second, weights):
    seen = []
    styles = [painting, second or photo]
    stylize(photo, styles, method="analogies", weights=weights, progress=lambda *step: seen.append(step[:2]))
    assert seen == [(n, len(seen)) for n in range(1, len(seen) + 1)]


def test_previews_can_be_left_undrawn(photo, painting):
    seen = []
    stylize(photo, painting, method="analogies", previews=False, progress=lambda *step: seen.append(step[2]))
    assert seen and not any(seen)


@pytest.mark.parametrize("size", [(20000, 200), (16000, 3600), (1080, 12000), (60000, 1000), (1920, 1080)])
@pytest.mark.parametrize(("style", "method", "side"), [(None, "wct", 1024), (None, "gatys", 512), ("udnie", None, 704)])
def test_the_default_work_size_follows_the_area(monkeypatch, painting, size, style, method, side):
    monkeypatch.setattr("stylehub.inference.precision", lambda device: torch.float32)
    ((width, height),) = Stylizer(style or painting, method=method, device="cpu").work_sizes(size)
    assert width * height == pytest.approx(side**2 * 9 / 16, rel=0.02)


def test_the_default_work_size_is_never_one_that_the_method_refuses(painting):
    assert Stylizer(painting, method="two-scale").work_sizes((40_000, 200)) == [(32_000, 160)]


@pytest.mark.parametrize("params", [{}, {"method": "gatys", "steps": 2}, {"method": "reinhard", "mask": np.eye(9)}])
def test_a_stylizer_can_be_pickled_after_use(photo, painting, params):
    stylizer = Stylizer(painting, **params)
    assert same(stylizer(photo), pickle.loads(pickle.dumps(stylizer))(photo))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_workers_paint_after_their_parent_has(photo, painting, tmp_path):
    photo.resize((640, 512)).save(tmp_path / "me.jpg")
    painting.save(tmp_path / "art.png")
    script = """
import multiprocessing, numpy, stylehub
paint = stylehub.Stylizer(["art.png", "monet"], device="cpu")
here = numpy.asarray(paint("me.jpg"), float)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(max(abs(here - there).mean() for there in pool.map_async(paint, ["me.jpg"] * 2).get(100)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert float(done.stdout) < 2
