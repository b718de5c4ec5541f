"""The bilateral filter on a coarse grid of position and brightness (Paris and Durand 2006).

Its cost does not grow with the radius, which here is a sixteenth of the picture.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[Any]  # float32, (height, width)

_MOST_CELLS = 96  # along any side of the grid; a finer grid than this is blurred less than asked
_SAMPLES = 2**18


class Bilateral:
    """Smooths any plane without crossing the edges of `guide`."""

    def __init__(self, guide: Plane, sigma_space: float, sigma_range: float) -> None:
        low, high = cv2.minMaxLoc(guide)[:2]
        cell, step = max(sigma_space, max(guide.shape) / _MOST_CELLS), max(sigma_range / 2, (high - low) / _MOST_CELLS)
        self._sigmas = sigma_range / step, sigma_space / cell, sigma_space / cell
        z = (guide - np.float32(low)) / np.float32(step)
        y, x = (np.arange(length, dtype=np.float32) / np.float32(cell) for length in guide.shape)
        self._shape = int((high - low) / step) + 2, int(y[-1]) + 2, int(x[-1]) + 2

        # The grid is filled from a sample of the pixels, each going to its nearest cell.
        stride = math.ceil(math.sqrt(guide.size / _SAMPLES))
        self._sample = np.s_[::stride, ::stride]
        nearest = [np.rint(c).astype(np.intp) for c in (z[self._sample], y[::stride, None], x[::stride])]
        self._cells = np.ravel_multi_index(nearest, self._shape, "clip").ravel()
        self._counts = self._gathered(None)

        # It is read back with its layers stacked into one picture, so that `remap` does the interpolation.
        layer = np.floor(z)
        self._rise = np.subtract(z, layer, out=z)
        self._map_x, self._map_y = np.tile(x, (len(y), 1)), layer * self._shape[1] + y[:, None]

    def __call__(self, plane: Plane) -> Plane:
        sums = self._gathered(plane[self._sample].ravel())
        grid = (sums / (self._counts + 1e-30)).astype(np.float32).reshape(-1, self._shape[2])
        rows = self._shape[1]
        below, step = (
            cv2.remap(layers, self._map_x, self._map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for layers in (grid, grid[rows:] - grid[:-rows])
        )
        return cv2.accumulateProduct(step, self._rise, below)

    def _gathered(self, values: NDArray[Any] | None) -> NDArray[Any]:
        grid = np.bincount(self._cells, values, math.prod(self._shape)).reshape(self._shape).astype(float)
        for sigma, length in zip(self._sigmas, self._shape, strict=True):
            offsets = np.arange(length)[:, None] - np.arange(length)
            # The faint tail lets a cell that no sample reached take its value from the nearest that one did.
            bell = np.exp(-0.5 * np.square(offsets / sigma)) + 1e-6 / (1 + offsets**4)
            grid = np.tensordot(grid, bell, (0, 0))
        return grid
