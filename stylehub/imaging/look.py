"""A look: one fixed mapping of colours, held as lookup tables."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.files import expanded
from stylehub.imaging import cube
from stylehub.imaging.cube import Table
from stylehub.imaging.grading import look_up
from stylehub.imaging.picture import Pixels, from_levels

_RUN = 32_000  # pixels at a time: they stay in the cache, and OpenCV's remap counts in 16 bits


@dataclass(frozen=True, eq=False, repr=False)
class Look:
    """Equal colours in give equal colours out. Get one from `fit_look` or `Look.load`, and give it as a style."""

    curves: Table | None = None  # applied first
    lattice: Table | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From a .cube file."""
        return cls(*cube.read(expanded(path)))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """As a .cube file."""
        cube.write(self.curves, self.lattice, target := expanded(path))
        return target

    def apply(self, rgb: Pixels) -> Pixels:
        """At the pixels' own depth."""
        values = np.linspace(0, 1, np.iinfo(rgb.dtype).max + 1)[:, None].repeat(3, 1)
        if self.curves is not None:
            places, curves = self.curves.places(values).T, self.curves.values.T
            values = np.stack([np.interp(x, np.arange(len(y)), y) for x, y in zip(places, curves, strict=True)], 1)
        if self.lattice is None:
            return look_up(rgb, from_levels((values * 255).astype(np.float32), rgb.dtype))
        return _trilinear(rgb, self.lattice.values, self.lattice.places(values))

    def __repr__(self) -> str:
        sizes = [f"{one.dimensions}D of {len(one.values)}" for one in (self.curves, self.lattice) if one is not None]
        return f"<Look: {', then '.join(sizes)}>"


def _trilinear(rgb: Pixels, lattice: NDArray[Any], places: NDArray[Any]) -> Pixels:
    """With the planes of blue stacked into one picture, `remap` interpolates red and green."""
    side, levels = len(lattice), lattice * np.float32(255)
    planes, steps = (part.reshape(-1, side, 3) for part in (levels[:-1], np.diff(levels, axis=0)))
    plane = np.minimum(np.floor(places[:, 2]), side - 2)
    column, row, top, rise = np.array([places[:, 0], places[:, 1], plane * side, places[:, 2] - plane], np.float32)
    pixels = rgb.reshape(1, -1, 3)
    result = np.empty(pixels.shape, rgb.dtype)

    def run(start: int) -> None:
        red, green, blue = cv2.split(pixels[:, start : start + _RUN])
        x, y = look_up(red, column), look_up(green, row) + look_up(blue, top)
        below, step = (cv2.remap(one, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for one in (planes, steps))
        cv2.accumulateProduct(step, cv2.cvtColor(look_up(blue, rise), cv2.COLOR_GRAY2RGB), below)
        from_levels(below, rgb.dtype, result[:, start : start + _RUN])

    with ThreadPoolExecutor(max(cv2.getNumThreads(), 1)) as pool:
        list(pool.map(run, range(0, pixels.shape[1], _RUN)))
    return result.reshape(rgb.shape)
