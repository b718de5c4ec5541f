"""Time and peak memory of each method through each interface, beside the peers that are installed.

    python benchmarks/speed.py
    python benchmarks/speed.py --methods wct johnson --interfaces python --sizes 1080p --device cuda
    python benchmarks/speed.py --methods johnson --photo me.jpg --params '{"portrait": 1}'

python  warm, from a PIL picture to a PIL picture, style analysis included
cli     a new process each time, from a JPEG file to a JPEG file
client  gradio_client to `python app.py` on loopback, from a JPEG file to a PNG file; memory is the server's
tiff8   warm, by stylize_file, from a TIFF file to a TIFF file; for the methods that keep depth
tiff16  the same in 16 bits
video   warm, by stylize_video with default settings, for each frame of a 1080p pan with a moving object
peer    another tool for the same job, timed as python is, on the CPU

The method `look` applies a .cube file of 33 points, which python has already loaded.
At 1080p the one-pass methods work at 1920 px, and at 48mp at 8000 px. All else is by default. A cell is seconds,
units (see harness.py) and the peak of resident memory, which leaves out a GPU's. A warm process remembers what
it has found in a photo; regions.py --time measures a new one.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import multiprocessing
import os
import platform
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from harness import EXAMPLES, ROOT, PeakMemory, best_seconds, photograph, seconds, unit
from peers import PEERS
from PIL import Image, ImageOps

from stylehub import Look, fit_look, methods, stylize, stylize_file, stylize_video

STYLE = EXAMPLES / "starry-night.jpg"
MODELS = {"johnson": "udnie", "cyclegan": "monet", "pix2pix": "facades"}
SIZES = {"256": (256, 256), "512": (512, 384), "1080p": (1920, 1080), "12mp": (4000, 3000), "48mp": (8000, 6000)}
INTERFACES = ("python", "cli", "client", "tiff8", "tiff16", "video", "peer")
FRAMES = 40
LOOK = "look"
HUGE = ("reinhard", "histogram", "wct", "johnson", "cyclegan")  # the methods that work at full size on 48mp
OPTIMIZED = ("gatys", "mrf")

Measure = tuple[float, int]  # seconds, bytes


@dataclass(frozen=True)
class Case:
    method: str
    size: str
    photo: Path
    device: str | None
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def style(self) -> str:
        return str(self.photo.with_name("look.cube") if self.method == LOOK else MODELS.get(self.method, STYLE))

    @property
    def params(self) -> dict[str, Any]:
        full = self.size in ("1080p", "48mp") and self.method != LOOK and not methods.get(self.method).slow
        return ({"work_size": max(SIZES[self.size])} if full else {}) | self.given

    @property
    def choices(self) -> dict[str, Any]:
        return {"method": None if self.method == LOOK else self.method, "device": self.device}

    def is_run(self, interface: str, everything: bool) -> bool:
        if self.size == "48mp":
            return interface == "python" and self.method in HUGE
        if interface == "video":
            return self.size == "1080p" and (self.method == LOOK or not methods.get(self.method).slow)
        if self.method == LOOK:
            return interface not in ("client", "peer")
        if interface.startswith("tiff"):
            return methods.get(self.method).keeps_depth
        if interface == "peer":
            return self.method in PEERS and importlib.util.find_spec(PEERS[self.method].module) is not None
        return everything or interface == "python" or self.size == "256" or self.method not in OPTIMIZED


@contextlib.contextmanager
def new_process() -> Iterator[Callable[..., Measure]]:
    """Run timings in a process of their own, so that one method's memory is not counted against the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:

        def measure(timing: Callable[..., float], *arguments: Any) -> Measure:
            with PeakMemory(pool.submit(os.getpid).result()) as memory:
                taken = pool.submit(timing, *arguments).result()
            return taken, memory.bytes

        yield measure


def time_python(case: Case) -> float:
    content, style = Image.open(case.photo).convert("RGB"), MODELS.get(case.method) or Image.open(STYLE).convert("RGB")
    style = Look.load(case.style) if case.method == LOOK else style
    call = functools.partial(stylize, style_or_domain=style, **case.choices)
    call(content.resize((64, 64)))
    return best_seconds(lambda: call(content, **case.params))


def time_tiff(depth: type[np.unsignedinteger], case: Case) -> float:
    source, result = case.photo.with_suffix(".tif"), case.photo.with_name("result.tif")
    scale = depth(np.iinfo(depth).max // 255)
    cv2.imwrite(source, cv2.imread(case.photo) * scale, (cv2.IMWRITE_TIFF_COMPRESSION, 1))
    stylize_file(STYLE, case.style, result, **case.choices)
    return best_seconds(lambda: stylize_file(source, case.style, result, **case.choices, **case.params))


def time_video(case: Case) -> float:
    source, world = case.photo.with_suffix(".mp4"), np.asarray(photograph((2400, 1300)))
    with av.open(source, "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "20", "preset": "fast"}, width=1920, height=1080)
        for n in range(FRAMES):
            frame = world[2 * n : 2 * n + 1080, 5 * n : 5 * n + 1920].copy()
            frame[400:760, 200 + 12 * n : 680 + 12 * n] = world[:360, 1600:2080]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    stylize_video(EXAMPLES / "clip.mp4", case.style, result := source.with_stem("result"), size=64, **case.choices)
    return seconds(lambda: stylize_video(source, case.style, result, **case.choices, **case.given)) / FRAMES


def time_peer(case: Case) -> float:
    content, style, run = (
        Image.open(case.photo).convert("RGB"),
        Image.open(STYLE).convert("RGB"),
        PEERS[case.method].run,
    )
    run(content.resize((64, 64)), style, None)
    return best_seconds(lambda: run(content, style, case.params.get("work_size")))


def measure_cli(case: Case) -> Measure:
    values = case.params | case.choices | {"output": case.photo.with_stem("result")}
    command = [sys.executable, "-m", "stylehub", "apply", str(case.photo), case.style, "-q"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]
    peaks = []

    def run() -> None:
        with subprocess.Popen(command, cwd=ROOT) as process, PeakMemory(process.pid) as memory:
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, command)
        peaks.append(memory.bytes)

    return best_seconds(run, patience=1), max(peaks)


class Server:
    """`python app.py` on a free loopback port, and a client of it."""

    def __init__(self, stack: contextlib.ExitStack, scratch: Path, device: str | None) -> None:
        from gradio_client import Client

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
        settings |= {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
        address, start = f"http://127.0.0.1:{port}", time.perf_counter()
        command, environment = [sys.executable, "app.py"], os.environ | settings
        self._process = stack.enter_context(
            subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL)
        )
        stack.callback(self._process.terminate)
        with PeakMemory(self._process.pid) as memory:
            while not self._answers(address):
                time.sleep(0.05)
        self.start_up: Measure = time.perf_counter() - start, memory.bytes
        self._client = Client(address, verbose=False, download_files=scratch, analytics_enabled=False)
        stack.callback(self._client.close)
        # The server loads PyTorch once it is up. Waiting for that keeps it out of the first timings.
        self._call(Case(methods.DEFAULT, "256", STYLE, None), size=64)

    def _answers(self, address: str) -> bool:
        if self._process.poll() is not None:
            raise subprocess.CalledProcessError(self._process.returncode, "app.py")
        try:
            return bool(urllib.request.urlopen(address).read())
        except OSError:
            return False

    def _call(self, case: Case, mask: str | None = None, **params: Any) -> None:
        from gradio_client import handle_file

        style = {"model": MODELS[case.method]} if case.method in MODELS else {"style": handle_file(STYLE)}
        self._client.predict(
            content=handle_file(case.photo), **style, method=case.method, mask=mask, params=params, api_name="/stylize"
        )

    def measure(self, case: Case) -> Measure:
        self._call(Case(case.method, "256", STYLE, None), size=64)
        with PeakMemory(self._process.pid) as memory:
            taken = best_seconds(lambda: self._call(case, **case.params))
        return taken, memory.bytes


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = [*methods.available(), LOOK]
    parser.add_argument("--methods", nargs="+", choices=names, default=names)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["256", "1080p", "12mp", "48mp"])
    parser.add_argument("--params", type=json.loads, default={}, help="Further parameters for stylize, as JSON")
    parser.add_argument("--photo", type=Image.open, help="Cropped to each size; a mosaic of the examples by default")
    parser.add_argument("--device", help="cpu, cuda or mps; the best one present by default")
    parser.add_argument(
        "--everything", action="store_true", help="Also time gatys and mrf above 256 px through cli and client (slow)"
    )
    return parser.parse_args()


def main() -> None:
    args = arguments()
    with new_process() as measure:
        one_unit, _ = measure(unit)

    def cell(measured: Measure) -> str:
        return f"{measured[0]:.3f} s, {measured[0] / one_unit:.2f} u, {measured[1] / 1e6:.0f} MB"

    def row(*cells: str) -> None:
        padded = (text.ljust(9 if index < 2 else 27) for index, text in enumerate(cells))
        print(f"| {' | '.join(padded)} |", flush=True)

    print(f"{platform.machine()}, {os.cpu_count()} cores, device {args.device or 'auto'}. 1 u = {one_unit:.3f} s.")
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for size in args.sizes:
            photo = ImageOps.fit(args.photo, SIZES[size]) if args.photo else photograph(SIZES[size])
            photo.save(scratch / f"{size}.jpg", quality=92)
        fit_look(photograph(SIZES["512"]), STYLE).save(scratch / "look.cube")
        measures: dict[str, Callable[[Case], Measure]] = {"cli": measure_cli}
        if "client" in args.interfaces:
            server = Server(stack, scratch, args.device)
            measures["client"] = server.measure
            print(f"The page is up in {cell(server.start_up)}.")
        print()
        row("Method", "Size", *args.interfaces)
        row(*["---"] * (2 + len(args.interfaces)))
        peers_run = {}
        for method in args.methods:
            with new_process() as ours, new_process() as theirs:
                measures |= {
                    "python": functools.partial(ours, time_python),
                    "tiff8": functools.partial(ours, time_tiff, np.uint8),
                    "tiff16": functools.partial(ours, time_tiff, np.uint16),
                    "video": functools.partial(ours, time_video),
                    "peer": functools.partial(theirs, time_peer),
                }
                for size in sorted(args.sizes, key=SIZES.__getitem__):
                    case = Case(method, size, scratch / f"{size}.jpg", args.device, args.params)
                    run = [name for name in args.interfaces if case.is_run(name, args.everything)]
                    if run:
                        row(method, size, *(cell(measures[n](case)) if n in run else "-" for n in args.interfaces))
                    if "peer" in run:
                        peers_run[method] = PEERS[method].title
    if "peer" in args.interfaces and PEERS.keys() & args.methods:
        named = "; ".join(f"{method}: {title}" for method, title in peers_run.items())
        print(f"\nPeers. {named}." if named else '\nNo peer ran. To install them: pip install ".[peers]"')


if __name__ == "__main__":
    main()
