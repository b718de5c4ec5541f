"""Running a convolutional function over a picture that is too large to take at once."""

import itertools
from collections.abc import Callable

import numpy as np

from stylehub.imaging.picture import Pixels

WHOLE_PIXELS = 2_400_000  # up to here a picture runs in one piece
SIDE, HALO = 1536, 128
_PATCH, _GRID = 192, 64  # tiles start on multiples of the grid, which every network's stride divides

Window = tuple[slice, slice]


def is_large(rgb: Pixels) -> bool:
    return rgb.shape[0] * rgb.shape[1] > WHOLE_PIXELS


def map_tiles(rgb: Pixels, run: Callable[[Window], Pixels]) -> Pixels:
    """Call `run` on overlapping windows of the picture and join the middles of what it returns."""
    if not is_large(rgb):
        return run((slice(0, rgb.shape[0]), slice(0, rgb.shape[1])))
    result = np.empty_like(rgb)
    for (rows, outer_rows, inner_rows), (columns, outer_columns, inner_columns) in itertools.product(
        _spans(rgb.shape[0]), _spans(rgb.shape[1])
    ):
        result[rows, columns] = run((outer_rows, outer_columns))[inner_rows, inner_columns]
    return result


def _spans(length: int) -> list[tuple[slice, slice, slice]]:
    """For each tile along a side: what it fills, what it reads, and the former within the latter."""
    count = -(-length // SIDE)
    step = -(-length // (count * _GRID)) * _GRID
    spans = []
    for start in range(0, length, step):
        stop, first = min(start + step, length), max(start - HALO, 0)
        spans.append((slice(start, stop), slice(first, min(stop + HALO, length)), slice(start - first, stop - first)))
    return spans


def mosaic(array: np.ndarray, pixels: int = 2_000_000) -> np.ndarray:
    """Patches from all over a large picture, unscaled and side by side, to take its statistics from."""
    share = (pixels / (array.shape[0] * array.shape[1])) ** 0.5
    kept = []
    for length in array.shape[:2]:
        count = max(1, round(length * share / _PATCH))
        patch = min(_PATCH, length)
        starts = np.clip((np.arange(count) + 0.5) * length / count - patch / 2, 0, length - patch).astype(int)
        kept.append((starts[:, None] + np.arange(patch)).ravel())
    return array[np.ix_(*kept)]


def scaled(window: Window, stride: int) -> Window:
    rows, columns = window
    return slice(rows.start // stride, rows.stop // stride), slice(columns.start // stride, columns.stop // stride)
