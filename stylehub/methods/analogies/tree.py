"""Approximate nearest neighbours: a balanced k-d tree over the principal components of the neighbourhoods."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_COMPONENTS = 8
_LEAF = 8
MOST_POINTS = _LEAF * 2**12


class Tree(NamedTuple):
    """Node n has the children 2n and 2n + 1; the root is 1, and the leaves follow the last inner node."""

    axes: NDArray[Any]  # (components, features): what a query is projected on
    split_axes: NDArray[Any]
    split_values: NDArray[Any]
    leaves: NDArray[Any]  # (leaves, points in each): the names of the points


def build(points: NDArray[Any], weights: NDArray[Any], names: NDArray[Any]) -> Tree:
    """Index rows of features under the distance sum(weights * difference ** 2)."""
    scale = np.sqrt(weights)
    some = points[:: len(points) // 2048 + 1] * scale
    some -= some.mean(0)
    axes = np.ascontiguousarray(np.linalg.eigh((some.T @ some).astype(float))[1].T[-_COMPONENTS:] * scale, np.float32)
    depth = (max(len(points) - 1, 1) // _LEAF).bit_length()
    # Points are repeated to fill the tree, so that every level is split with one call.
    order = np.resize(np.arange(len(points)), (1, _LEAF << depth))
    projected = axes @ points.T
    split_axes, split_values = [np.zeros(1, np.intp)], [np.zeros(1, np.float32)]
    for _ in range(depth):
        half = order.shape[1] // 2
        widest = projected[:, order[:, :: max(1, half // 16)]].var(2).argmax(0)
        values = projected[widest[:, None], order]
        ranks = values.argpartition(half, axis=1)
        split_axes.append(widest)
        split_values.append(np.take_along_axis(values, ranks[:, half, None], 1)[:, 0])
        order = np.take_along_axis(order, ranks, 1).reshape(-1, half)
    return Tree(axes, np.concatenate(split_axes), np.concatenate(split_values), names[order])
