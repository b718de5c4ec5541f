"""The app's parts that need no server."""

import asyncio
import os
import re
import threading
import time

import gradio as gr
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stylehub import methods
from stylehub.core.params import Common
from stylehub.errors import ParameterError, ResourceError
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.limits import Limits
from stylehub.server.requests import checked_plan
from stylehub.server.workers import WorkerPool
from stylehub.ui.controls import Fields
from stylehub.ui.form import Form
from stylehub.ui.stills import file_name

DECLARATIONS = [Common, *(method.options for method in methods.available().values())]


def entered(options, **typed):
    with gr.Blocks():
        form = Form(None)
        shown, folded = (Fields(form, options, flag) for flag in (True, False))
    return options.parse(shown.params(form.defaults | typed) | folded.params(form.defaults | typed))


@pytest.mark.parametrize("options", DECLARATIONS)
def test_untouched_controls_mean_the_defaults(options):
    assert entered(options) == (Common(portrait=1) if options is Common else options())


def test_controls_give_values_of_the_declared_types():
    options = methods.get("gatys").options
    parsed = entered(options, steps=" 12 ", chained="yes", activation_shift="no", style_layers=["relu1_1", "relu2_1"])
    assert parsed == options(steps=12, chained=True, activation_shift=False, style_layers=("relu1_1", "relu2_1"))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(arrays(np.uint8, st.tuples(st.integers(5, 9), st.integers(1, 9), st.sampled_from([3, 4]))))
def test_encoding_is_lossless(pixels):
    decoded = read(storage.from_data_url(storage.to_data_url(read(pixels)), "picture"))
    assert np.array_equal(decoded.to_pil(), pixels)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.tuples(st.integers(50, 4000), st.integers(50, 4000)),
    st.sampled_from(["size", "work_size"]),
    st.sampled_from(["wct", "gatys", "two-scale"]),
    st.floats(0.5, 4),
)
def test_the_size_that_a_refusal_suggests_is_taken(size, parameter, method, stroke_size):
    def plan(side):
        params = {"method": method, "stroke_size": stroke_size, "work_size": 64, parameter: side}
        return checked_plan(size, [read(np.zeros((8, 8, 3), np.uint8))], params, Limits(megapixels=20))

    with pytest.raises(ParameterError, match=f"Use a {parameter} of") as refusal:
        plan(65_000)
    assert plan(int(re.search(r"(\d+) or less", str(refusal.value))[1])).result_size(size)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=300), max_size=5))
def test_a_downloads_name_is_one_short_word(words):
    assert re.fullmatch(r"[\w-]+", name := file_name(*words)) and len(name.encode()) < 240


def test_a_full_folder_loses_its_oldest_files_but_none_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    for age in (0, 1, 100, 200):
        (tmp_path / str(age)).write_bytes(bytes(1000))
        os.utime(tmp_path / str(age), (0, time.time() - age))
    assert storage.sweep(3000, 3600) == {str(tmp_path / "200")}
    assert storage.sweep(0, 3600) == {str(tmp_path / "100")}


def test_a_full_lane_refuses_at_once_and_a_cancel_frees_a_place():
    async def scenario():
        lane, release = WorkerPool(workers=1, places=2, seconds=60), threading.Event()
        running, waiting = (asyncio.create_task(lane.run(lambda _: release.wait(30))) for _ in range(2))
        await asyncio.sleep(0)
        with pytest.raises(ResourceError, match="busy"):
            await lane.run(lambda _: None)
        waiting.cancel()
        await asyncio.wait([waiting])
        later = asyncio.create_task(lane.run(lambda _: "done"))
        await asyncio.sleep(0)
        release.set()
        return await running, await later

    assert asyncio.run(scenario()) == (True, "done")
