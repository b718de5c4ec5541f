"""The paper's BestMatch, compiled: each pixel depends on those just before it, which arrays cannot express.

Pictures are flat arrays with a margin of `RADIUS`, and a position is the index of a neighbourhood's top left pixel.
Indices are unsigned, which spares the test for negative ones and lets the inner loops use vector instructions.
"""

from typing import Any

import numba
import numpy as np
from numba import uint64
from numpy.typing import NDArray

RADIUS = 2
SIDE = 2 * RADIUS + 1


@numba.njit(fastmath=True, inline="always")
def _distance(query: Any, weights: Any, example: Any, start: int, stride: int, run: int) -> np.float32:
    total = np.float32(0)
    for row in range(SIDE):
        here, there = uint64(row * run), uint64(start + row * stride)
        for index in range(uint64(run)):
            difference = query[here + index] - example[there + index]
            total += weights[here + index] * difference * difference
    return total


@numba.njit(fastmath=True, nogil=True, cache=True)
def sweep(
    example: NDArray[Any],
    usable: NDArray[Any],
    example_width: int,
    target: NDArray[Any],
    sources: NDArray[Any],
    width: int,
    depth: int,
    copied: int,
    weights: NDArray[Any],
    axes: NDArray[Any],
    split_axes: NDArray[Any],
    split_values: NDArray[Any],
    leaves: NDArray[Any],
    jitter: NDArray[Any],
    penalty: float,
    positions: NDArray[Any],
    direction: int,
) -> None:
    """Choose a source for each of `positions` in turn, and copy its first `copied` of `depth` channels.

    The most coherent source, one that continues a neighbour's, wins unless it is `penalty` times as far as the best.
    """
    run = SIDE * depth
    query, projected = np.empty(SIDE * run, np.float32), np.empty(len(axes), np.float32)
    candidates = np.empty(10 + leaves.shape[1] + 2, np.int64)
    for here in positions:
        for row in range(SIDE):
            start = uint64((here + row * width) * depth)
            for index in range(uint64(run)):
                query[uint64(row * run) + index] = target[start + index]

        count = 0
        for neighbour in range(9):
            down, across = (neighbour // 3 - 1) * direction, (neighbour % 3 - 1) * direction
            source = sources[here + (RADIUS + down) * width + RADIUS + across] - down * example_width - across
            fresh = 0 <= source < len(usable) and usable[source]
            for earlier in range(count):
                fresh &= candidates[earlier] != source
            if fresh:
                candidates[count] = source
                count += 1
        coherent = count

        for axis in range(len(axes)):
            total = np.float32(0)
            for index in range(uint64(len(query))):
                total += axes[axis, index] * query[index]
            projected[axis] = total
        node = 1
        while node < len(leaves):
            node = 2 * node + (projected[split_axes[node]] >= split_values[node])
        for source in leaves[node - len(leaves)]:
            candidates[count] = source
            count += 1

        best, least = 0, np.float32(0)
        for index in range(count + 2):
            if index < count:
                source = candidates[index]
            else:  # the tree holds only a sample of the example, so look around the best so far
                source = best + jitter[(2 * here + index - count) % len(jitter)]
                if not (0 <= source < len(usable) and usable[source]):
                    continue
            distance = _distance(query, weights, example, source * depth, example_width * depth, run)
            if index >= coherent:
                distance *= penalty
            if index == 0 or distance < least:
                best, least = source, distance

        middle = here + RADIUS * width + RADIUS
        sources[middle] = best
        for channel in range(copied):
            target[middle * depth + channel] = example[(best + RADIUS * example_width + RADIUS) * depth + channel]
