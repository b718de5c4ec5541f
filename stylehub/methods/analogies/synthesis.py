"""From coarse to fine, finding for each pixel of B the place in A whose A' it should copy."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stylehub.imaging.picture import Size, resize, size_of
from stylehub.methods.analogies import tree
from stylehub.methods.analogies.relation import Planes
from stylehub.methods.analogies.search import RADIUS, SIDE, sweep

Field = NDArray[Any]  # for each pixel of B, a place in A: (height, width, 2), row then column

_SMALLEST = 16  # no level of the pyramid has a shorter side
_MOST_LEVELS = 5
_BAND = 32  # rows that one thread paints at a time


@dataclass(frozen=True)
class Analogy:
    """A is to A' as B is to the result."""

    a: Planes
    a_prime: Planes
    b: Planes
    usable: NDArray[Any]  # bool: the places in A' that may be copied
    labels: bool = False  # whether A and B are maps of flat colours

    def halved(self) -> "Analogy":
        a, a_prime, b = (np.atleast_3d(cv2.pyrDown(planes)) for planes in (self.a, self.a_prime, self.b))
        share = resize(self.usable.astype(np.float32), size_of(a))
        return Analogy(a, a_prime, b, share >= share.max() / 2, self.labels)

    def pyramid(self) -> list["Analogy"]:
        """Coarsest first."""
        levels = [self]
        # Blurred further, a region has one purest spot, which would be copied over and over in streaks.
        smallest_a = 4 * _SMALLEST if self.labels else _SMALLEST
        while len(levels) < _MOST_LEVELS and levels[0]._halves_to(smallest_a):
            levels.insert(0, levels[0].halved())
        return levels

    def _halves_to(self, smallest_a: int) -> bool:
        return min(size_of(self.a)) >= 2 * smallest_a and min(size_of(self.b)) >= 2 * _SMALLEST


def synthesize(
    analogy: Analogy, kappa: float, fidelity: float, passes: int, seed: int
) -> Iterator[tuple[int, int, Callable[[], Field]]]:
    """Yield (step, total, a function giving the field at full size) after each sweep. The last is the answer."""
    levels, random = analogy.pyramid(), np.random.default_rng(seed)
    field = _tiled(levels[0])
    with ThreadPoolExecutor(max(1, cv2.getNumThreads())) as pool:
        for index, level in enumerate(levels):
            canvas = _Canvas(level, levels[index - 1] if index else None, field, fidelity, random)
            penalty = 1 + 2.0 ** (index + 1 - len(levels)) * kappa
            for done in range(passes):
                canvas.sweep(pool, penalty, done)
                field = canvas.field()
                yield index * passes + done + 1, len(levels) * passes, partial(_carried, field, levels[index + 1 :])


def render(planes: Planes, field: Field, blend: bool = False) -> Planes:
    """Copy by the field. With `blend`, the four next pixels have a say too, which hides seams between patches."""
    height, width = planes.shape[:2]
    flat = np.pad(planes, ((1, 1), (1, 1), (0, 0)), "edge").reshape((height + 2) * (width + 2), -1)
    places = (field[..., 0] + 1) * (width + 2) + field[..., 1] + 1
    result = flat.take(places, axis=0)
    if not blend:
        return result
    change = np.zeros_like(result)
    for near, far, step in (
        (np.s_[1:], np.s_[:-1], width + 2),
        (np.s_[:, 1:], np.s_[:, :-1], 1),
    ):
        change[near] += flat.take(places[far] + step, axis=0) - result[near]
        change[far] += flat.take(places[near] - step, axis=0) - result[far]
    return result + change / 6


def _tiled(level: Analogy) -> Field:
    """The first guess: A repeated over B. When B is A, it is already the answer."""
    return np.indices(level.b.shape[:2]).transpose(1, 2, 0) % level.a.shape[:2]


def _carried(field: Field, finer: list[Analogy]) -> Field:
    """A field carried down the pyramid: the four children of a pixel copy the four children of its source."""
    for level in finer:
        (height, width), (rows, columns) = level.b.shape[:2], level.a.shape[:2]
        field = (2 * field).repeat(2, 0).repeat(2, 1)[:height, :width]
        field[1::2, :, 0] += 1
        field[:, 1::2, 1] += 1
        field = np.minimum(field, (rows - 1, columns - 1))
    return field


def _enlarged(planes: Planes, size: Size) -> Planes:
    return np.atleast_3d(cv2.pyrUp(planes, dstsize=size))


def _with_margin(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(np.pad(array, ((RADIUS, RADIUS), (RADIUS, RADIUS), (0, 0)), "symmetric"))


class _Canvas:
    """One level, laid out for the search. A pixel holds A', A, and both again from the coarser level."""

    def __init__(
        self, level: Analogy, coarser: Analogy | None, field: Field, fidelity: float, random: np.random.Generator
    ) -> None:
        (height, width), (rows, columns) = level.b.shape[:2], level.a.shape[:2]
        example, target = [level.a_prime, level.a], [level.b]
        if coarser is not None:
            example += [_enlarged(planes, (columns, rows)) for planes in (coarser.a_prime, coarser.a)]
            target += [_enlarged(planes, (width, height)) for planes in (render(coarser.a_prime, field), coarser.b)]
            field = _carried(field, [level])
        self._example = _with_margin(np.concatenate(example, 2))
        self._target = _with_margin(np.concatenate([render(level.a_prime, field), *target], 2))
        self._copied = level.a_prime.shape[2]
        self._stride = columns + 2 * RADIUS
        self._usable = np.pad(level.usable, ((0, 0), (0, 2 * RADIUS))).ravel()
        self._sources = np.pad(field[..., 0] * self._stride + field[..., 1], RADIUS, constant_values=-(2**30))
        self._positions = np.arange(height)[:, None] * (width + 2 * RADIUS) + np.arange(width)
        self._random = random

        bell = cv2.getGaussianKernel(SIDE, 1.4)
        if level.labels:  # they differ far more than the textures that they stand for
            fidelity /= 4
        shares = [1, fidelity, 0.5, 0.5 * fidelity]
        channels = np.concatenate([np.full(p.shape[2], s / p.shape[2]) for p, s in zip(example, shares, strict=False)])
        self._whole = ((bell * bell.T)[..., None] * channels).astype(np.float32)
        # On the first sweep, only the part of B' that comes before a pixel has been made.
        self._causal = self._whole.copy()
        self._causal.reshape(SIDE * SIDE, -1)[SIDE * SIDE // 2 :, : self._copied] = 0
        self._causal[..., : self._copied] *= 2
        self._whole[RADIUS, RADIUS, : self._copied] = 0

        places = np.flatnonzero(self._usable)
        places = random.choice(places, min(len(places), tree.MOST_POINTS), replace=False)
        windows = sliding_window_view(self._example, self._whole.shape)[:, :, 0]
        points = windows[np.divmod(places, self._stride)].reshape(len(places), -1)
        self._tree = tree.build(points, self._causal.ravel(), places)

    def sweep(self, pool: ThreadPoolExecutor, penalty: float, done: int) -> None:
        """Sweeps run forwards and backwards in turn."""
        direction = -1 if done % 2 else 1
        jitter = self._random.normal(0, 3, (4099, 2)).round().astype(np.int64) @ (self._stride, 1)

        def paint(top: int) -> None:
            sweep(
                self._example.ravel(),
                self._usable,
                self._stride,
                self._target.ravel(),
                self._sources.ravel(),
                self._target.shape[1],
                self._target.shape[2],
                self._copied,
                (self._whole if done else self._causal).ravel(),
                *self._tree,
                jitter,
                penalty,
                self._positions[top : top + _BAND].ravel()[::direction].copy(),
                direction,
            )

        # Bands that run together never touch, so the result does not depend on the threads.
        for first in (0, _BAND):
            list(pool.map(paint, range(first, len(self._positions), 2 * _BAND)))
        made = self._target[..., : self._copied]
        made[:] = _with_margin(made[RADIUS:-RADIUS, RADIUS:-RADIUS])

    def field(self) -> Field:
        return np.stack(np.divmod(self._sources[RADIUS:-RADIUS, RADIUS:-RADIUS], self._stride), 2)
