"""What the benchmarks share: the unit of time, a stopwatch, a memory gauge and photographs of any size."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "stylehub" / "examples"
_PHOTOS = ("river", "castle", "red-panda", "mountains", "dandelions")
_VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


def unit() -> float:
    """Seconds for one float32 pass of VGG-16's convolutions over 512x512 pixels on the CPU.

    Times divided by it carry over, roughly, between machines. The weights' values do not change the time.
    """
    import torch
    from torch import nn

    layers, channels = nn.Sequential(), 3
    for level, widths in enumerate(_VGG16):
        if level:
            layers.append(nn.MaxPool2d(2))
        for width in widths:
            layers.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
            channels = width
    pixels = torch.rand(1, 3, 512, 512)
    with torch.no_grad():
        return min(seconds(lambda: layers(pixels)) for _ in range(4))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object], patience: float = 5) -> float:
    """The best of up to seven runs. No run starts once `patience` seconds are spent."""
    times = [seconds(work)]
    while len(times) < 7 and sum(times) < patience:
        times.append(seconds(work))
    return min(times)


class PeakMemory:
    """Watches a process's resident memory during a `with` block, and leaves the most it saw in `bytes`."""

    def __init__(self, pid: int) -> None:
        self.bytes, self._pid, self._over = 0, pid, threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def _watch(self) -> None:
        import psutil

        try:
            process = psutil.Process(self._pid)
            while not self._over.wait(0.005):
                self.bytes = max(self.bytes, process.memory_info().rss)
        except psutil.NoSuchProcess:
            return

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._watcher.join()


def photograph(size: tuple[int, int]) -> Image.Image:
    """A mosaic of the examples. One of them enlarged would be too smooth, and flatter the file formats."""
    photos = itertools.cycle(Image.open(EXAMPLES / f"{name}.jpg").convert("RGB") for name in _PHOTOS)
    if size[0] <= 1024:
        return next(photos).resize(size, Image.Resampling.LANCZOS)
    canvas = Image.new("RGB", size)
    for top, left in itertools.product(range(0, size[1], 432), range(0, size[0], 768)):
        canvas.paste(next(photos), (left, top))
    return canvas
