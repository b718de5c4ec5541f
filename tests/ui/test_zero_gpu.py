"""The app as on ZeroGPU: `spaces` forks its workers and pickles what crosses. The scheduler is a local stand-in."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from app_process import EXAMPLES, running, until
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect
from test_selecting import SHUTTLE, SUIT, WALL, click, colours, opened
from visitor import add, done, pixels, press, status

from stylehub import stylize

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU is Linux")


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        address = urlsplit(self.path)
        self.server.calls.append((address.path, dict(parse_qsl(address.query))))
        status, kind, body = (
            200,
            "application/json",
            {"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "t"},
        )
        if address.path == "/schedule" and self.server.refusal:
            status, kind, body = self.server.refusal
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("space")
    (folder / "cgroup").write_text("0::/space\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as scheduler:
        scheduler.calls, scheduler.refusal = [], None
        threading.Thread(target=scheduler.serve_forever, daemon=True).start()
        with running(
            folder,
            Path(__file__).with_name("zero_gpu_app.py"),
            SPACES_ZERO_GPU="true",
            SPACES_ZERO_DEVICE_API_URL=f"http://127.0.0.1:{scheduler.server_port}",
            ZEROGPU_PROC_SELF_CGROUP_PATH=str(folder / "cgroup"),
            ZEROGPU_OFFLOAD_DIR=str(folder / "offload"),
            CUDA_VISIBLE_DEVICES="",
        ) as app:
            app.asked = lambda route: [query for path, query in scheduler.calls if path == route]
            app.scheduler = scheduler
            yield app
        scheduler.shutdown()


@pytest.fixture
def submit(space, files):
    client = space.client()
    pair = {"content": handle_file(files[0]), "style": handle_file(files[1]), "api_name": "/stylize"}
    yield lambda **call: client.submit(**pair | call)
    client.close()
    space.scheduler.refusal = None


def test_the_space_reports_a_gpu_function_at_startup(space):
    assert space.asked("/startup-report")


SLOW = {"method": "gatys", "params": {"steps": 2}}
REFUSALS = {
    "quota": (429, "application/json", {"left": 0, "wait": 3600}),
    "expired token": (401, "application/json", {}),
    "outage": (500, "application/json", {}),
    "queue": (200, "text/event-stream", "event: failed\n\n"),
}


def test_slow_networks_run_in_another_process(space, submit, files):
    result, expected = Image.open(submit(**SLOW).result()), stylize(*files, method="gatys", steps=2, device="cpu")
    assert np.abs(np.subtract(result, expected, dtype=float)).mean() < 2
    assert {int(query["pid"]) for query in space.asked("/allow")} - {space.process.pid}


def test_quick_jobs_and_bad_calls_ask_for_no_gpu(space, submit, files):
    before = len(space.asked("/schedule"))
    assert np.array_equal(Image.open(submit().result()), stylize(*files, device="cpu"))
    submit(style=None, model="udnie").result()
    submit(method="analogies").result()
    with pytest.raises(AppError, match="strength"):
        submit(method="gatys", params={"strength": 3}).result()
    with pytest.raises(AppError, match="60 seconds of GPU"):
        submit(method="gatys", params={"steps": 5000, "size": 1400, "work_size": 1400}).result()
    assert len(space.asked("/schedule")) == before


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refused_job_runs_on_the_cpu_if_that_is_bearable(space, submit, files, refusal):
    space.scheduler.refusal = REFUSALS[refusal]
    assert np.array_equal(Image.open(submit(**SLOW).result()), stylize(*files, method="gatys", steps=2, device="cpu"))
    with pytest.raises(AppError, match=r"^No GPU could be had [^<]*too long for the CPU"):
        submit(method="gatys", params={"steps": 3000}).result()


@pytest.mark.parametrize("refusal", [None, "quota"])
def test_a_comparison_asks_once_and_says_where_it_ran(space, submit, visit, files, refusal):
    space.scheduler.refusal, before = REFUSALS.get(refusal), len(space.asked("/schedule"))
    page = visit(space, "Compare")
    add(page, "Your photo", files[0])
    add(page, "Add your own picture", files[1])
    page.get_by_role("checkbox", name="Patch painting").check()
    expect(page.locator(".card:visible")).to_have_count(4)
    press(page, "Compare")
    expect(status(page)).to_contain_text("ran on the CPU" if refusal else "Done. Style is", timeout=300_000)
    assert page.locator(".card:visible", has_text="style 0.").count() == 4
    assert len(space.asked("/schedule")) == before + 1


def test_a_slow_method_spends_no_quota_until_it_is_asked_to(space, submit, visit, files):
    before, page = len(space.asked("/schedule")), visit(space)
    add(page, "Your photo", files[0])
    add(page, "Add your own picture", files[1])
    page.get_by_role("radio", name="Fine painting").check()
    done(page, "A quick version")
    assert len(space.asked("/schedule")) == before
    press(page, "Refine")
    assert pixels(page).shape == (128, 160, 3) and len(space.asked("/schedule")) == before + 1


def test_a_video_asks_for_no_gpu(space, visit):
    before, page = len(space.asked("/schedule")), visit(space, "Video")
    press(page, "Make the video")
    expect(status(page)).to_contain_text("Done", timeout=300_000)
    assert len(space.asked("/schedule")) == before


def test_clicks_ask_for_no_gpu(space, visit):
    before, page = len(space.asked("/schedule")), opened(visit, space, EXAMPLES / "astronaut.jpg")
    click(page, SUIT)
    click(page, SHUTTLE)
    assert colours(page, SUIT, SHUTTLE, WALL) == ["Pink", "Pink", None]
    assert len(space.asked("/schedule")) == before


def test_previews_stream_a_cancel_frees_the_gpu_and_the_duration_fits(space, submit):
    refused = len(space.asked("/schedule")) - len(space.asked("/release"))
    submit(**SLOW).result()
    job = submit(method="gatys", params={"steps": 5000, "work_size": 96})
    until(lambda: len(job.outputs()) >= 2)
    quick, slow = (int(query["durationSeconds"]) for query in space.asked("/schedule")[-2:])
    assert quick <= 15 < slow <= 120
    job.cancel()
    until(lambda: refused + len(space.asked("/release")) == len(space.asked("/schedule")), 30)
    assert Image.open(submit(**SLOW).result()).size == (160, 128)


def test_running_out_of_memory_is_still_a_sentence_and_the_next_job_works(submit):
    with pytest.raises(AppError, match="ran out of memory"):
        submit(method="gatys", params={"seed": 13}).result()
    assert Image.open(submit(**SLOW).result()).size == (160, 128)
