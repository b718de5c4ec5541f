"""The real app in a process of its own, as a user starts it."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
from gradio_client import Client

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "stylehub" / "examples"
_SSL = ssl.create_default_context()  # or the client loads the certificates again for every request


@dataclass
class App:
    url: str
    process: subprocess.Popen
    folder: Path

    def client(self):
        downloads = self.folder / "downloads"
        return Client(self.url, verbose=False, analytics_enabled=False, download_files=downloads, ssl_verify=_SSL)

    def disk_bytes(self):
        total = 0
        # os.walk, unlike rglob, goes on when the app deletes a folder under it.
        for path in (Path(top, name) for top, _, names in os.walk(self.folder / "cache") for name in names):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size if path.is_file() else 0
        return total

    def log(self):
        return (self.folder / "log").read_text()


@contextlib.contextmanager
def running(folder, script=ROOT / "app.py", **variables):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "cache")}
    environment |= {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"} | variables
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([sys.executable, script], env=environment, cwd=folder, stdout=log, stderr=log)
    app = App(f"http://127.0.0.1:{port}/", process, folder)
    try:
        until(lambda: process.poll() is not None or "Running on local URL" in app.log(), 120)
        assert process.poll() is None, app.log()
        until(lambda: httpx.get(app.url).is_success)
        yield app
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return outcome
