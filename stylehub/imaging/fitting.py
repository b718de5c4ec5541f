"""The smooth mapping of colours that best turns one picture into another.

A curve for each channel and a mixing of the channels explain most of any grade, and carry it to colours that the
picture lacks. A Gaussian process fits what is left, and fades away from the colours that it has seen.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.errors import PictureError
from stylehub.imaging import colour, grading
from stylehub.imaging.cube import Table
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture, resize

Colours = NDArray[Any]  # (count, 3), from 0 to 1

_SIDE = 33  # of the lattice: what every editor reads
_KNOTS = np.linspace(0, 1, _SIDE)
_STIFFNESS, _MIXING_RIDGE = 1e-4, 3e-6  # against a mean squared error
_RARE = 2e-4  # the share of a channel's values at each end that is too few to shape its curve
_CELLS = 14  # a side of the grid in which colours are pooled for the Gaussian process
_REACH, _SPREAD = 0.35, 0.03  # its length scale and its deviation
_LEAST_EXPLAINED = 0.5


def fit_pair(before: Picture, after: Picture) -> Look:
    """From one photo before and after an edit, which may have been exported at another size."""
    (width, height), (other_width, other_height) = before.size, after.size
    if abs(width * other_height - height * other_width) > max(width, other_width) + max(height, other_height):
        raise PictureError(
            f"The pair is {width}x{height} and {other_width}x{other_height}. Give one photo twice, cropped alike."
        )
    size = min(before.size, after.size)
    before, after = before.resized(size), Picture(resize(after.rgb, size))
    look = fit(before, after)
    (seen, weights), (wanted, _) = grading.sample(before), grading.sample(Picture(after.rgb, before.alpha))
    error, variance = (
        weights @ np.square(wanted - guess)[0].sum(1) for guess in (look.apply(seen) * 1.0, weights @ wanted)
    )
    if error > (1 - _LEAST_EXPLAINED) * variance + 3:
        raise PictureError("The pair is not one photo before and after a change of colour. Use a colour method.")
    return look


def fit(before: Picture, after: Picture) -> Look:
    """From two pictures of one size."""
    (seen, weights), (wanted, _) = grading.sample(before), grading.sample(Picture(after.rgb, before.alpha))
    x, y = seen[0] / 255, wanted[0] / 255
    nodes = np.stack(np.meshgrid(_KNOTS, _KNOTS, _KNOTS, indexing="ij")[::-1], -1).reshape(-1, 3)
    trend = np.stack([_trend(np.roll(x, -c, 1), y[:, c], weights, np.roll(nodes, -c, 1)) for c in range(3)], 1)
    left = y - _look(trend).apply(seen * np.uint16(257))[0] / 65535
    values = trend + _smoothed(x, left, weights, nodes)
    if colour.is_grey(wanted) and not colour.is_grey(seen):  # black and white stays so for every colour
        values = values.mean(1, keepdims=True).repeat(3, 1)
    return _look(values)


def _look(values: Colours) -> Look:
    return Look(lattice=Table(values.clip(0, 1).astype(np.float32).reshape(_SIDE, _SIDE, _SIDE, 3)))


def _trend(x: Colours, y: NDArray[Any], weights: NDArray[Any], nodes: Colours) -> NDArray[Any]:
    """One channel at the nodes: a curve of the first input, plus a share of how the others differ from that."""
    # A clipped value says only that the true one lies beyond.
    weights = weights * np.where((y == 0) | (y == 1), 0.01, 1)
    weights /= weights.sum()
    features = np.c_[np.maximum(1 - np.abs(x[:, :1] - _KNOTS) * (_SIDE - 1), 0), x[:, 1:] - x[:, :1]]
    normal = features.T * weights @ features
    bends, slopes = (np.diff(np.eye(_SIDE), order, axis=0) for order in (2, 1))
    normal[:_SIDE, :_SIDE] += _STIFFNESS * bends.T @ bends + _STIFFNESS / 100 * slopes.T @ slopes
    normal[_SIDE:, _SIDE:] += _MIXING_RIDGE * np.eye(2)
    change = np.linalg.solve(normal, features.T @ (weights * (y - x[:, 0])))
    curve = _continued(_KNOTS + change[:_SIDE], *np.quantile(x[:, 0], [_RARE, 1 - _RARE]))
    return np.interp(nodes[:, 0], _KNOTS, curve) + (nodes[:, 1:] - nodes[:, :1]) @ change[_SIDE:]


def _continued(curve: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    """Past the tones that were seen, a curve keeps its mean slope while there is room, and never runs into a wall."""
    first, last = int(low * (_SIDE - 1)), int(np.ceil(high * (_SIDE - 1)))
    slope = (curve[last] - curve[first]) / (_KNOTS[last] - _KNOTS[first]) if last > first else 1
    for end, beyond in ((first, np.s_[:first]), (last, np.s_[last + 1 :])):
        rise = slope * (_KNOTS[beyond] - _KNOTS[end])
        if len(rise):
            room, most = max(1 - curve[end] if rise[0] > 0 else curve[end], 1e-6), np.abs(rise).max() + 1e-9
            curve[beyond] = curve[end] + rise / (1 + np.abs(rise) * max(1 / room - 1 / most, 0))
    return curve


def _smoothed(x: Colours, y: Colours, weights: NDArray[Any], nodes: Colours) -> Colours:
    """A Gaussian process's mean at the nodes. The more that equal colours disagree, the smoother it is."""
    _, cell, counts = np.unique(np.rint(x * (_CELLS - 1)) @ _CELLS ** np.arange(3), False, True, True)
    means = (
        np.stack([np.bincount(cell, weights * one) for one in (*x.T, *y.T)], 1) / np.bincount(cell, weights)[:, None]
    )
    centres, values = means[:, :3].astype(np.float32), means[:, 3:]
    disagreement = weights @ np.square(y - values[cell]).mean(1)
    # Neighbouring pixels err together, so that many count for little more than a few.
    noise = (disagreement + 255.0**-2) * (0.25 + 16 / counts) / _SPREAD**2
    shares = np.linalg.solve(_matern(centres, centres) + np.diag(noise), values).astype(np.float32)
    return np.concatenate([_matern(plane, centres) @ shares for plane in np.split(nodes.astype(np.float32), _SIDE)])


def _matern(one: Colours, other: Colours) -> NDArray[Any]:
    squares = np.square(one).sum(1)[:, None] + np.square(other).sum(1) - 2 * one @ other.T
    distances = cv2.sqrt(np.maximum(squares, 0)) * np.float32(3**0.5 / _REACH)
    return (1 + distances) * np.exp(-distances)
