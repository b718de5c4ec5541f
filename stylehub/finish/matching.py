"""Finding, for each patch of a painting, a like one in an example (PatchMatch; Barnes et al. 2009).

A patch may be mirrored or turned by quarters. That only reorders its descriptor and changes signs, so the example is
described once.
"""

import itertools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.finish.contours import Planes, blurred, structure_tensor
from stylehub.imaging.colour import to_ycc
from stylehub.imaging.picture import Pixels

STEP = 6  # between patches, each of which reaches to its neighbours' centres
# For each of the eight turns: a step down the painting and a step across it, each as (down, across) in the example.
TURNS = np.array(
    [
        ((0, a), (b, 0)) if swap else ((a, 0), (0, b))
        for swap, a, b in itertools.product((False, True), (1, -1), (1, -1))
    ],
    np.int32,
)
_WAVES = [(u, v) for u in range(5) for v in range(5) if u + v <= 4]  # the cosines that describe a patch's shape
_DIRECTION, _ENERGY, _COLOUR = 2.5, 1.0, (0.02, 0.03, 0.03)  # their weights, against the shape
_COHERENCE, _REUSE = 0.65, 0.35  # a match's cost is multiplied for each neighbour it continues, and grows with use
_ROUNDS, _FIRST_CHOICES = 3, 512


def describe(rgb: Pixels, step: int = 1) -> Planes:
    """A descriptor of the patch around every `step`-th pixel."""
    ycc, grid = to_ycc(rgb), np.s_[::step, ::step]
    light = blurred(np.ascontiguousarray(ycc[..., 0]), 0.6)
    detail, places = light - blurred(light, 3), np.arange(-STEP + 1, STEP) / (2 * STEP - 1)
    waves = np.cos(np.pi * np.arange(5)[:, None] * (places + 0.5)) * np.cos(np.pi * places * 0.8)
    waves = (waves / np.linalg.norm(waves, axis=1, keepdims=True) / len(places) ** 0.5).astype(np.float32)
    rows = [cv2.filter2D(detail, -1, wave[:, None])[::step] for wave in waves]
    shape = [cv2.filter2D(rows[u], -1, waves[v][None])[:, ::step] for u, v in _WAVES]
    # By the root of the contrast, or strong edges would outweigh all else.
    scale = (np.sqrt(sum(plane * plane for plane in shape)) + 1) ** -0.5
    energy, cosine, sine = (plane[grid] for plane in structure_tensor(light, 0.6 * STEP))
    contrast = np.sqrt(np.sqrt(energy + 1))
    colour = cv2.split(cv2.blur(ycc, (STEP | 1, STEP | 1))[grid] * np.array(_COLOUR, np.float32))
    lean = _DIRECTION * contrast / (energy + 1)
    return cv2.merge([*(plane * scale for plane in shape), cosine * lean, sine * lean, _ENERGY * contrast, *colour])


def _turned(wanted: Planes) -> Planes:
    """What the example's descriptors must be, to look like these under each turn."""
    turned = np.empty((len(TURNS), *wanted.shape), np.float32)
    for turn, (down, across) in enumerate(TURNS):
        swap, a, b = down[0] == 0, down.sum(), across.sum()
        order = [_WAVES.index(wave[::-1] if swap else wave) for wave in _WAVES]
        signs = np.array([*(a**u * b**v for u, v in _WAVES), -1 if swap else 1, a * b, 1, 1, 1, 1], np.float32)
        turned[turn] = (wanted * signs)[:, [*order, *range(len(_WAVES), len(signs))]]
    return turned


def match(
    wanted: Planes, example: Planes, usable: NDArray[Any], random: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each of a grid of descriptors, a `usable` place in the example, as a flat index, and a turn."""
    (rows, columns, depth), width = wanted.shape, example.shape[1]
    offered, queries = example.reshape(-1, depth), _turned(wanted.reshape(-1, depth))
    places, turns = np.zeros((2, rows * columns), np.intp)
    allowed = np.flatnonzero(usable)
    moves = (TURNS @ np.array([width, 1]) * STEP).T
    around = np.pad(np.arange(len(places)).reshape(rows, columns), 1, "edge")
    neighbours = np.stack([around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]]).reshape(4, -1)
    axes, signs = np.array([[0], [0], [1], [1]]), np.array([[1], [-1], [1], [-1]])

    def start(cells: NDArray[Any]) -> None:
        """From the best of a random few, which are others for each handful of patches, so that none is everyone's."""
        drawn, turn = random.choice(allowed, _FIRST_CHOICES), random.integers(len(TURNS))
        choices = offered.take(drawn, 0)
        cost = cv2.gemm(queries[turn, cells], choices, -2, None, 0, flags=cv2.GEMM_2_T)  # type: ignore[call-overload]
        places[cells], turns[cells] = drawn[(cost + np.einsum("nk,nk->n", choices, choices)).argmin(1)], turn

    def improve(cells: NDArray[Any], prices: Planes) -> None:
        here, beside = places[cells], neighbours[:, cells]
        continued = places[beside] + signs * moves[axes, turns[beside]]
        down, across = random.integers(-1, 2, (2, 3, len(cells))) * [[1], [1], [3]]
        options = np.vstack([here, continued, here + down * width + across, random.choice(allowed, len(cells))])
        options %= len(offered)
        turning = np.vstack([turns[cells], turns[beside], *[turns[cells]] * 4])
        gap = offered.take(options, 0)
        gap -= queries.reshape(-1, depth).take(turning * len(places) + cells, 0)
        bonus = (_COHERENCE ** np.arange(5))[sum(options == one for one in continued)]
        best = ((np.einsum("onk,onk->on", gap, gap) + 0.3) * prices[options] * bonus).argmin(0), np.arange(len(cells))
        places[cells], turns[cells] = options[best], turning[best]

    for some in np.array_split(random.permutation(len(places)), len(places) // 128 + 1):
        start(some)
    black = np.indices((rows, columns)).sum(0).ravel() % 2 == 0
    for _ in range(_ROUNDS):
        prices = _prices(places, usable)
        for half in map(np.flatnonzero, (black, ~black)):  # of a chessboard, so that a patch's neighbours hold still
            for some in np.array_split(half, len(half) // 1024 + 1):
                improve(some, prices)
    return places.reshape(rows, columns), turns.reshape(rows, columns)


def _prices(places: NDArray[Any], usable: NDArray[Any]) -> Planes:
    """Higher where the example has been used more than its share, which keeps a striking mark from repeating."""
    used = np.bincount(places, minlength=usable.size).astype(np.float32).reshape(usable.shape)
    side = 2 * STEP - 1
    price = 1 + _REUSE * cv2.blur(used, (side, side)) / (len(places) / np.count_nonzero(usable) + 1 / side**2)
    return np.where(usable, price, np.inf).ravel()
