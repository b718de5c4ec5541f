"""Making a picture in overlapping tiles, which bounds the memory and keeps every core busy."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from stylehub.imaging.picture import Pixels, Size

Tile = tuple[slice, slice]  # rows and columns, which may run past the picture's end


def shrunk(tile: Tile, times: int) -> Tile:
    rows, columns = (slice(one.start // times, one.stop // times) for one in tile)
    return rows, columns


def by_tiles(make: Callable[[Tile], Pixels], size: Size, side: int = 512, margin: int = 0) -> Pixels:
    """`make` is given each tile with a margin, which is then cut off."""
    result = np.empty((size[1], size[0], 3), np.uint8)

    def fill(corner: tuple[int, int]) -> None:
        rows, columns = (slice(max(start - margin, 0), start + side + margin) for start in corner)
        top, left = corner
        target = result[top : top + side, left : left + side]
        target[:] = make((rows, columns))[top - rows.start :, left - columns.start :][: len(target), : target.shape[1]]

    with ThreadPoolExecutor(max(cv2.getNumThreads(), 1)) as pool:
        list(pool.map(fill, itertools.product(range(0, size[1], side), range(0, size[0], side))))
    return result
