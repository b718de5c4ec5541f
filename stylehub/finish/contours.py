"""The direction of a painting's strokes, and smoothing along it, which joins stair-steps and grain into lines."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, size_of

Planes = NDArray[Any]  # float32, (height, width) or (height, width, channels)


def blurred(planes: Planes, sigma: float) -> Planes:
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(planes, (side, side), sigma)


def structure_tensor(light: Planes, sigma: float) -> list[Planes]:
    """The gradient's energy, and its direction as the cosine and sine of the doubled angle, times the energy."""
    x, y = (cv2.Scharr(light, cv2.CV_32F, order, 1 - order, scale=1 / 32) for order in (1, 0))
    xx, yy = x * x, y * y
    return [blurred(plane, sigma) for plane in (xx + yy, xx - yy, 2 * x * y)]


def direction(rgb: Pixels, sigma: float = 2) -> list[Planes]:
    """At each pixel, a vector at twice the gradient's angle: of length 1 on a line, and 0 where none stands out."""
    energy, cosine, sine = structure_tensor(luminance(rgb), sigma)
    energy += 0.5
    return [cosine / energy, sine / energy]


def smoothed_along(rgb: Pixels, doubled: list[Planes], reach: float) -> Pixels:
    """Each pixel's mean with those `reach` away along the contour, each way (line integral convolution)."""
    size = size_of(rgb)
    length, angle = cv2.cartToPolar(cv2.resize(doubled[0], size), cv2.resize(doubled[1], size))
    down, across = cv2.polarToCart(cv2.sqrt(length) * reach, angle * -0.5)
    xs, ys = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    ahead, behind = (
        cv2.remap(rgb, move(xs, across), move(ys, down), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for move in (np.add, np.subtract)
    )
    return cv2.addWeighted(cv2.addWeighted(ahead, 0.5, behind, 0.5, 0), 2 / 3, rgb, 1 / 3, 0)


def drawn_out(marks: Planes, doubled: list[Planes], scale: float = 1) -> Planes:
    """Spots as strokes that follow the form. On skin, spots would look like sores."""
    for reach in (4, 2, 1):
        marks = smoothed_along(marks, doubled, reach * scale)
    return marks
