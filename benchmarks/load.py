"""Many clients on loopback mix fast jobs, slow jobs, cancels and bad files against a fresh `python app.py`.

    python benchmarks/load.py                # sixteen clients, five minutes
    python benchmarks/load.py --seconds 30

A "slider" job is the page's: three values of one slider, sent faster than they are painted, and then the download.
Each client has a photo of its own, and each result is compared with what the library gives for that photo. The exit
status is 1 if any picture was wrong, any error was unclear, or the server's memory or disk passed its bound.
"""

import argparse
import hashlib
import io
import json
import os
import random
import secrets
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from stylehub import stylize

sys.path.append(str(Path(__file__).parents[1] / "tests" / "ui"))
from app_process import EXAMPLES, App, running

STYLE = EXAMPLES / "starry-night.jpg"
JOBS: dict[str, dict[str, Any]] = {
    "reinhard": {"method": "reinhard"},
    "wct": {"method": "wct"},
    "johnson": {"model": "udnie"},
    "cyclegan": {"model": "monet"},
    "slider": {"model": "starry-night", "params": {"strength": 0.7, "portrait": 1}},
    "slow": {"method": "gatys", "params": {"steps": 12, "work_size": 128}},
    "cancel": {"method": "gatys", "params": {"steps": 5000, "work_size": 256}},
    "bad file": {"method": "wct"},
}
SHARES = (15, 15, 15, 15, 20, 5, 5, 10)
DISK_MB, MEMORY_MB = 200, 3000
DISK_SLACK = 2  # files may be in use for their first seconds, so those are not yet swept


def digest(picture: Image.Image) -> bytes:
    return hashlib.sha256(picture.tobytes()).digest()


class Page:
    """Asks as the Paint tab's script does."""

    def __init__(self, app: App, photo: Path) -> None:
        self.http, self.session, self.serial = httpx.Client(base_url=app.url, timeout=300), secrets.token_hex(8), 0
        events = self.http.get("config").json()["dependencies"]
        self.event = next(event["id"] for event in events if event["targets"] and event["targets"][0][1] == "submit")
        self.photo = photo

    def slide_and_download(self) -> str | bytes:
        (path,) = self.http.post(
            "gradio_api/upload", files={"files": (self.photo.name, self.photo.read_bytes())}
        ).json()
        for strength in (0.9, 0.8, 0.7):
            values = {"photo": {"path": path, "url": ""}, "paint.strength": strength}
            self._ask("preview", values)
            time.sleep(0.15)
        if "view" in (reply := self._answer()):
            self._ask("full", values)
            reply = self._answer()
        if "view" not in reply:
            return "busy" if "busy" in str(reply) else f"FAILED: {reply}"
        return digest(Image.open(io.BytesIO(self.http.get(reply["view"]["files"]["picture"]["href"]).content)))

    def _ask(self, action: str, values: dict[str, Any]) -> None:
        self.serial += 1
        question = {"question": json.dumps({"serial": self.serial, "action": action, "values": values})}
        body = {"data": [None], "fn_index": self.event, "session_hash": self.session, "event_data": question}
        self.last = self.http.post("gradio_api/queue/join", json=body).json()["event_id"]

    def _answer(self) -> dict[str, Any]:
        with self.http.stream("GET", "gradio_api/queue/data", params={"session_hash": self.session}) as stream:
            messages = [json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line]
        (last,) = (one for one in messages if one["msg"] == "process_completed" and one["event_id"] == self.last)
        return last["output"]["data"][0]["value"]


class Visitor:
    def __init__(self, number: int, folder: Path) -> None:
        self.random = random.Random(number)
        self.photo, self.broken = folder / f"{number}.jpg", folder / f"{number}-broken.jpg"
        source = Image.open(EXAMPLES / ("castle.jpg", "river.jpg", "red-panda.jpg", "mountains.jpg")[number % 4])
        source.rotate(90 * (number // 4)).resize((640, 480)).save(self.photo)
        self.broken.write_bytes(self.photo.read_bytes()[:5000])
        self.expected: dict[str, bytes] = {}

    def judge(self, name: str, outcome: str | bytes) -> str:
        """Done after the run, so that the library does not compete with the server."""
        if isinstance(outcome, str):
            return outcome
        if name not in self.expected:
            call = JOBS[name]
            picture = stylize(self.photo, call.get("model", STYLE), method=call.get("method"), **call.get("params", {}))
            self.expected[name] = digest(picture)
        return "right" if outcome == self.expected[name] else "FAILED: wrong picture"

    def visit(self, app: App, deadline: float) -> list[tuple[str, str | bytes, float]]:
        client, page, log = app.client(), Page(app, self.photo), []
        while time.monotonic() < deadline and app.process.poll() is None:
            (name,) = self.random.choices(list(JOBS), SHARES)
            start = time.monotonic()
            outcome = page.slide_and_download() if name == "slider" else self._ask(client, name)
            log.append((name, outcome, time.monotonic() - start))
        client.close()
        return log

    def _ask(self, client: Client, name: str) -> str | bytes:
        style = None if "model" in JOBS[name] else handle_file(STYLE)
        content = handle_file(self.broken if name == "bad file" else self.photo)
        job = client.submit(content=content, style=style, **JOBS[name], api_name="/stylize")
        if name == "cancel":
            time.sleep(self.random.uniform(1, 3))
            while not job.done():  # a cancel that is sent before the job has reached the server does nothing
                job.cancel()
                time.sleep(0.2)
            return "cancelled"
        try:
            result = Path(job.result(300))
        except AppError as error:
            if name == "bad file" and self.broken.name in str(error):
                return "refused"
            return "busy" if "busy" in str(error) else f"FAILED: {error}"
        except httpx.TransportError as error:
            return f"FAILED: {error!r}"
        found = digest(Image.open(result))
        result.unlink()
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300)
    args = parser.parse_args()
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.clients) as pool:
        visitors = [Visitor(number, Path(scratch)) for number in range(args.clients)]
        with running(Path(scratch), STYLEHUB_DISK_MB=str(DISK_MB), PYTHONFAULTHANDLER="1") as app:
            server, memory, disk = psutil.Process(app.process.pid), [], []
            visits = [pool.submit(one.visit, app, time.monotonic() + args.seconds) for one in visitors]
            while wait(visits, 1).not_done and app.process.poll() is None:
                memory.append(server.memory_info().rss / 1e6)
                disk.append(app.disk_bytes() / 1e6)
            if app.process.poll() is not None:
                print(f"The server died with status {app.process.returncode}:\n{app.log()}", flush=True)
                return 1
            tracebacks = app.log().count("Traceback")
        outcomes, times = defaultdict(Counter), defaultdict(list)
        for visitor, visit in zip(visitors, visits, strict=True):
            for name, outcome, seconds in visit.result():
                outcomes[name][visitor.judge(name, outcome)] += 1
                times[name].append(seconds)
    print("| Job | Outcomes | Median, s | 95th percentile, s |\n|---|---|---|---|")
    for name in filter(times.__contains__, JOBS):
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes[name].items())
        print(f"| {name} | {counts} | {np.median(times[name]):.2f} | {np.percentile(times[name], 95):.2f} |")
    print("\nPeak memory in each third of the run, MB:", *(round(max(part)) for part in np.array_split(memory, 3)))
    print(f"Peak disk, MB: {max(disk):.0f}, with the limit set to {DISK_MB}. Tracebacks in the log: {tracebacks}.")
    failed = any(outcome.startswith("FAILED") for counts in outcomes.values() for outcome in counts)
    return int(failed or tracebacks > 0 or max(memory) > MEMORY_MB or max(disk) > DISK_SLACK * DISK_MB)


if __name__ == "__main__":
    sys.exit(main())
