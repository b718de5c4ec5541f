"""Joining matched patches along the cuts where they fit the painting best (after Efros and Freeman 2001)."""

import itertools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.finish.contours import Planes, blurred
from stylehub.finish.example import NONE, ZOOM, Example, band
from stylehub.finish.matching import STEP, TURNS
from stylehub.finish.tiles import Tile
from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, size_of

_SIDE = 2 * STEP
_FORM = 100.0  # the variance, in levels, from which the painting's own detail outweighs any of the example's
_GRAIN = 10.0  # and of what is a network's grain, and no mark


def _packed(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Positions as single numbers that can be added, and whose two halves are a map for `cv2.remap`."""
    return (x + y * 2**16).astype(np.int32)


def _offsets(places: NDArray[Any]) -> NDArray[Any]:
    """For each turn, where the pixels of a square with these rows and columns lie in the example."""
    moved = places[:, None, None] * TURNS[:, None, None, 0] + places[:, None] * TURNS[:, None, None, 1]
    return moved[..., ::-1]


_IN_PATCH = _packed(*np.moveaxis(_offsets(np.arange(-STEP, STEP)), -1, 0))
_IN_PIXEL = np.resize(_packed(*np.moveaxis(_offsets(np.arange(ZOOM) - (ZOOM - 1) / 2) + (ZOOM - 1) / 2, -1, 0)), 256)


def _taken(pixels: Pixels, positions: NDArray[Any]) -> Pixels:
    pairs = np.ascontiguousarray(positions).view(np.int16).reshape(*positions.shape, 2)
    return cv2.remap(pixels, pairs, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _repeated(plane: NDArray[Any], times: int) -> NDArray[Any]:
    return cv2.resize(plane, None, fx=times, fy=times, interpolation=cv2.INTER_NEAREST)


class Quilt:
    """From a match for every `STEP`-th pixel of a guide, and two more along each side.

    Marks finer than a blur of `sigma`, in the guide's pixels, may take the place of the painting's own.
    """

    def __init__(self, example: Example, places: NDArray[Any], turns: NDArray[Any], sigma: float) -> None:
        self.example, self.places, self.turns, self.sigma = example, places, turns, sigma
        self.middle = band(example.small, blurred(example.small, sigma), example.chroma)

    def marks(self, guide: Pixels, tile: Tile) -> tuple[Pixels, Pixels]:
        """For a tile of the guide whose corner is on a patch's: a band to add to it, and one of finer detail."""
        guide, top, left = guide[tile], tile[0].start, tile[1].start
        width, height = size_of(guide)
        own = cv2.addWeighted(guide, 1, blurred(guide, self.sigma), -1, NONE)
        own_light = luminance(own).astype(np.float32)
        cells = np.s_[top // STEP : (top + height) // STEP + 2, left // STEP : (left + width) // STEP + 2]
        places, turns = self.places[cells], self.turns[cells]
        centres = _packed(*np.divmod(places, self.example.small.shape[1])[::-1])
        best = total = np.zeros((height, width), np.float32)
        source, turn, middle = np.zeros((height, width), np.int32), np.zeros((height, width), np.uint8), own
        # Every second patch tiles the plane, so four layers hold them all.
        for row, column in itertools.product((0, 1), repeat=2):
            layer, (y, x) = np.s_[row::2, column::2], (STEP * (1 - row), STEP * (1 - column))
            inside = np.s_[y : y + height, x : x + width]
            squares = (centres[layer][..., None, None] + _IN_PATCH[turns[layer]]).swapaxes(1, 2)
            positions = squares.reshape(len(squares) * _SIDE, -1)[inside]
            offered = _taken(self.middle, positions)
            misfit = blurred(np.square(luminance(offered) - own_light), 1.2) + 4
            weight = _window(y, height)[:, None] * _window(x, width) / misfit
            weight *= weight * weight * 1e12
            wins = cv2.compare(weight, best, cv2.CMP_GT)
            cv2.copyTo(positions, wins, source)
            cv2.copyTo(_repeated(turns[layer].astype(np.uint8), _SIDE)[inside], wins, turn)
            middle = cv2.blendLinear(middle, offered, total, weight + 1e-3)
            best, total = np.maximum(best, weight), total + weight + 1e-3
        phase = np.tile(np.arange(ZOOM**2, dtype=np.uint8).reshape(ZOOM, ZOOM), (height, width))
        positions = _repeated(source * ZOOM, ZOOM) + cv2.LUT(_repeated(turn * ZOOM**2, ZOOM) + phase, _IN_PIXEL)
        anywhere, fitting = map(float, self.example.depths)
        mine, theirs = (luminance(x).astype(np.float32) - NONE for x in (own, middle))
        mine, theirs, shared = (blurred(x, 1.5) for x in (mine * mine, theirs * theirs, mine * theirs))
        fit = (2 * shared / (mine + theirs + _GRAIN)).clip(0)
        # A deep mark would show where it is cut off, so it fades towards a seam.
        whole = (2 * best / total - 1).clip(0)
        depth = anywhere * (0.5 + 0.5 * whole) + (fitting - anywhere) * fit * whole
        return _exchanged(own, middle, mine, theirs, depth), _limited(_taken(self.example.fine, positions), depth)


def _window(start: int, length: int) -> Planes:
    return np.square(np.sin(np.pi / _SIDE * np.arange(start, start + length, dtype=np.float32)))


def _exchanged(own: Pixels, offered: Pixels, mine: Planes, theirs: Planes, depth: Planes) -> Pixels:
    """The painting's strong forms stay. Its faint ones give way to the example's, if those are not outlines."""
    kept = mine / (mine + np.minimum(theirs, np.square(depth) / 4).clip(0, _FORM) / 2 + _GRAIN)
    taken = (1 - kept) * (1 + kept / 2) / np.sqrt(1 + 2 * theirs / np.square(depth))
    nothing = np.full_like(own, NONE)
    added = cv2.blendLinear(offered, nothing, taken, 1 - taken)
    return cv2.addWeighted(added, 1, cv2.blendLinear(nothing, own, kept, 1 - kept), -1, NONE)


def _limited(fine: Pixels, depth: Planes) -> Pixels:
    highest = cv2.cvtColor(cv2.resize(cv2.convertScaleAbs(depth, beta=NONE), size_of(fine)), cv2.COLOR_GRAY2RGB)
    return cv2.max(cv2.min(fine, highest, fine), cv2.bitwise_not(highest), fine)
