"""The app as on ZeroGPU: `spaces` forks its workers and pickles what crosses. The scheduler is a local stand-in."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from app_process import running, until
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from stylehub import stylize

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU is Linux")


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        address = urlsplit(self.path)
        self.server.calls.append((address.path, dict(parse_qsl(address.query))))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "t"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("space")
    (folder / "cgroup").write_text("0::/space\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as scheduler:
        scheduler.calls = []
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
            yield app
        scheduler.shutdown()


@pytest.fixture
def submit(space, files):
    client = space.client()
    pair = {"content": handle_file(files[0]), "style": handle_file(files[1]), "api_name": "/stylize"}
    yield lambda **call: client.submit(**pair | call)
    client.close()


def test_the_space_reports_a_gpu_function_at_startup(space):
    assert space.asked("/startup-report")


def test_networks_run_in_another_process_and_give_the_same_pixels(space, submit, files):
    assert np.array_equal(Image.open(submit().result()), stylize(*files, device="cpu"))
    by_model = submit(style=None, model="udnie").result()
    assert np.array_equal(Image.open(by_model), stylize(files[0], "udnie", device="cpu"))
    assert {int(query["pid"]) for query in space.asked("/allow")} - {space.process.pid}


def test_colour_methods_and_bad_calls_ask_for_no_gpu(space, submit):
    before = len(space.asked("/schedule"))
    submit(method="reinhard").result()
    with pytest.raises(AppError, match="strength"):
        submit(params={"strength": 3}).result()
    assert len(space.asked("/schedule")) == before


def test_previews_stream_a_cancel_frees_the_gpu_and_the_duration_fits(space, submit):
    submit().result()
    job = submit(method="gatys", params={"steps": 5000, "work_size": 96})
    until(lambda: len(job.outputs()) >= 2)
    quick, slow = (int(query["durationSeconds"]) for query in space.asked("/schedule")[-2:])
    assert quick <= 15 < slow
    job.cancel()
    until(lambda: len(space.asked("/release")) == len(space.asked("/schedule")), 30)
    assert Image.open(submit().result()).size == (160, 128)


def test_running_out_of_memory_is_still_a_sentence_and_the_next_job_works(submit):
    with pytest.raises(AppError, match="ran out of memory"):
        submit(params={"seed": 13}).result()
    assert Image.open(submit().result()).size == (160, 128)
