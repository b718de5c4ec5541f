"""What kind of example A and A' are: a label map, an ink drawing or a painting."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging import grading
from stylehub.imaging.picture import Picture

Planes = NDArray[Any]  # float32, (height, width, channels)


def blurred(planes: Planes, sigma: float) -> Planes:
    return cv2.GaussianBlur(planes, (0, 0), sigma).reshape(planes.shape)


def usable(style: Picture) -> NDArray[Any]:
    """The places in A' that may be copied."""
    return np.ones(style.size[::-1], bool) if style.alpha is None else style.alpha >= style.alpha.max() / 2


def covers(example: Picture, content: Picture) -> bool:
    """Whether nearly every colour of the content has a near one in the example."""
    (known, _), (wanted, weights) = grading.sample(example), grading.sample(content)
    present = np.zeros((32, 32, 32), bool)
    present[tuple(known[0].T >> 3)] = True
    return bool(present[tuple(wanted[0].T >> 3)] @ weights > 0.97)


def is_ink(before: Planes, after: Planes, usable: NDArray[Any]) -> bool:
    """Whether A' makes the greys of A out of black and white."""
    extreme_before, extreme_after = (np.mean(np.abs(light[usable] - 127.5) > 96) for light in (before, after))
    return bool(extreme_after > extreme_before + 0.3)


def slope(before: Planes, after: Planes, usable: NDArray[Any], prior: float) -> float:
    """How far a broad area of A' moves when that of A moves by one. Where A hardly varies, the prior stands."""
    before, after = (blurred(planes, 6)[usable].astype(float) for planes in (before, after))
    centred = before - before.mean(0)
    return float(((centred * after).mean() + 10 * prior) / (np.square(centred).mean() + 10))
