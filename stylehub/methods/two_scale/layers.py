"""A picture's log luminance, split into a base of large-scale tones and a layer of detail."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging import grading
from stylehub.imaging.picture import Share, fit, resize, size_of
from stylehub.methods.two_scale.bilateral import Bilateral, Plane
from stylehub.methods.two_scale.poisson import gradient, with_gradient_between

_FLARE = 64.0  # levels added before the logarithm; bytes are gamma-encoded already, and black must stay finite
_STRETCH = 255 / float(np.log1p(255 / _FLARE))


def to_log(luminance: Plane) -> Plane:
    """Black stays 0 and white 255."""
    return np.log(luminance * (1 / _FLARE) + 1) * _STRETCH


def from_log(plane: Plane) -> Plane:
    return (np.exp(plane * (1 / _STRETCH)) - 1) * _FLARE


class Layers:
    """`light` is `base` plus `detail`. A larger `scale` measures finer structure."""

    def __init__(self, light: Plane, opacity: Share | None, scale: float = 1.0) -> None:
        self.light, self.gradient = light, gradient(light)
        self.sigma = max(light.size**0.5 / 18 / scale, 1)  # the paper's sixteenth of the short side, at 4:3
        self._sample = (slice(None, None, int((light.size / 2**16) ** 0.5) + 1),) * 2
        self._weights = None if opacity is None else opacity[self._sample] + 1e-9
        self._bilateral = Bilateral(light, self.sigma, _edge_height(light))
        # No slope of the detail may oppose or exceed the picture's own, or scaling it would draw halos.
        detail = light - self._bilateral(light)
        self.detail = with_gradient_between(detail, self.gradient, lambda slope: (slope * 0, slope), self.sigma)
        self.base = light - self.detail

    def textureness(self, plane: Plane) -> Plane:
        """The size of a plane's high frequencies nearby, averaged without crossing this picture's edges."""
        size, cutoff = size_of(plane), self.sigma / 8
        small = fit(size, max(size) * min(1, 2 / cutoff))
        low = cv2.GaussianBlur(resize(plane, small), (0, 0), cutoff * max(small) / max(size))
        return self._bilateral(cv2.absdiff(plane, resize(low, size)))

    def histogram(self, plane: Plane) -> NDArray[Any]:
        return grading.histogram(np.rint(plane[self._sample].clip(0, 255)).astype(np.uint8), self._weights)

    def spread(self, plane: Plane) -> float:
        """The distance from the 5th to the 95th percentile."""
        low, high = np.searchsorted(self.histogram(plane).cumsum(), [0.05, 0.95])
        return float(high - low + 1)

    def matched(self, plane: Plane, target: NDArray[Any], max_gain: float) -> Plane:
        """A plane with its histogram matched, through a curve too smooth to leave contours."""
        curve = grading.matching_curve(self.histogram(plane), target, max_gain)
        padded = np.pad(curve, 8, "reflect", reflect_type="odd")
        table = np.convolve(padded, cv2.getGaussianKernel(17, 3)[:, 0], "valid").astype(np.float32)
        return cv2.remap(table[None], plane, np.zeros_like(plane), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _edge_height(light: Plane) -> float:
    """The 90th percentile of the gradient, at one small size so that it does not depend on the resolution."""
    small = resize(light, fit(size_of(light), 320, enlarge=False))
    slopes = (cv2.Sobel(small, -1, order, 1 - order, ksize=1, scale=0.5) for order in (0, 1))
    return max(float(np.quantile(np.hypot(*slopes), 0.9)), 6)
