"""Taking the flicker out of frames that were stylized one by one, whatever the method.

What the style added to earlier frames is carried along the optical flow and averaged with what it adds now.
Carrying that difference, not the result, leaves the scene's own detail and changes of light untouched.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, Share, fit, resize, size_of

_FLOW_SIDE = 640
_LEAST_SIDE = 32  # DIS needs room for its patches
_MATCHES, _DIFFERS = 5, 16  # levels between the warped last frame and this one: full trust, and none
_CUT = 0.3  # with less of the frame trusted than this, it is another scene


@dataclass(frozen=True)
class _Past:
    small: Pixels  # the content, at the size of the flow
    added: np.ndarray  # result minus content, float32
    age: Share  # how many frames are averaged in `added`, at the size of the flow


class Steadier:
    """Call with each frame and its stylized self, in order. `steadiness` is the most that the past may weigh."""

    def __init__(self, steadiness: float) -> None:
        self._oldest = steadiness / (1 - steadiness)
        self._past: _Past | None = None
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    def __call__(self, content: Pixels, painted: Pixels) -> Pixels:
        if not self._oldest:
            return painted
        size = size_of(content)
        width, height = fit(size, min(max(size), _FLOW_SIDE))
        small = resize(content, (max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)))
        added = cv2.subtract(painted, content, dtype=cv2.CV_32F)
        age = np.zeros(small.shape[:2], np.float32)
        # Under a mask's black the content must come back, and there is no style to carry out of it.
        styled = cv2.bitwise_not(cv2.inRange(added, (0, 0, 0), (0, 0, 0)))
        if past := self._past:
            flow = self._flow.calc(luminance(small), luminance(past.small), None)
            age = np.minimum(_warp(past.age, flow, border=cv2.BORDER_CONSTANT), self._oldest)
            weight = age / (age + 1) * _trust(small, _warp(past.small, flow))
            age = weight / (1 - weight)
            weight = cv2.copyTo(resize(weight, size), styled)
            added = cv2.blendLinear(_warp(past.added, flow, cv2.INTER_CUBIC), added, weight, 1 - weight)
            painted = cv2.add(content, added, dtype=cv2.CV_8U)
        self._past = _Past(small, added, (age + 1) * (resize(styled, size_of(small)) > 127))
        return painted


def _warp(
    plane: np.ndarray, flow: np.ndarray, interpolation: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The plane as it lies after the motion. The flow may be at another size."""
    size = size_of(plane)
    if size != size_of(flow):
        flow = cv2.resize(flow * np.divide(size, size_of(flow), dtype=np.float32), size)
    return cv2.remap(plane, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=border)


def _trust(now: Pixels, predicted: Pixels) -> Share:
    """1 where the flow explains the frame, 0 at what has just come into view and a little way round it."""
    change = cv2.GaussianBlur(cv2.subtract(now, predicted, dtype=cv2.CV_32F), (5, 5), 1)
    red, green, blue = cv2.split(np.abs(change))
    error = cv2.blur(cv2.dilate(cv2.max(cv2.max(red, green), blue), np.ones((5, 5), np.uint8)), (5, 5))
    trust = ((_DIFFERS - error) / (_DIFFERS - _MATCHES)).clip(0, 1)
    return trust if trust.mean() > _CUT else trust * 0
