"""Taking the flicker out of frames that were stylized one by one, whatever the method.

The last result is carried along the optical flow and averaged with the new one wherever the flow explains the scene.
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
    content: Pixels
    result: np.ndarray  # float32, since a running mean of bytes would stick short of its goal
    small: Pixels  # the content, at the size of the flow
    age: Share  # how many frames the result averages, at the size of the flow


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
        result: np.ndarray = painted.astype(np.float32)
        weight = np.zeros(small.shape[:2], np.float32)
        # Under a mask's black the content must come back, and there is no style to carry out of it.
        styled = cv2.bitwise_not(cv2.inRange(cv2.absdiff(painted, content), (0, 0, 0), (0, 0, 0)))
        if past := self._past:
            flow = self._flow.calc(luminance(small), luminance(past.small), None)  # type: ignore[call-overload]
            age = np.minimum(_warp(past.age, flow, cv2.INTER_LINEAR), self._oldest)
            weight = age / (age + 1) * _trust(small, past.small, flow)
            # What shows of the scene itself is taken from this frame, so that warping cannot blur it.
            showing = _showing(content, painted, styled)
            carried = _warp(cv2.addWeighted(past.result, 1, past.content, -showing, 0, dtype=cv2.CV_32F), flow)
            carried = cv2.addWeighted(carried, 1, content, showing, 0, dtype=cv2.CV_32F)
            share = cv2.copyTo(resize(weight, size), styled)
            result = cv2.blendLinear(carried, result, share, 1 - share)
        self._past = _Past(content, result, small, (resize(styled, size_of(small)) > 127) / (1 - weight))
        return cv2.add(result, 0.0, dtype=cv2.CV_8U)


def _warp(plane: np.ndarray, flow: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    """The plane as it lies after the motion. The flow may be at another size."""
    size = size_of(plane)
    if size != size_of(flow):
        flow = cv2.resize(flow * np.divide(size, size_of(flow), dtype=np.float32), size)
    return cv2.remap(plane, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)


def _trust(now: Pixels, before: Pixels, flow: np.ndarray) -> Share:
    """1 where the flow explains the frame, 0 at what has just come into view and a little way round it."""
    change = cv2.GaussianBlur(cv2.subtract(now, _warp(before, flow), dtype=cv2.CV_32F), (5, 5), 1)
    red, green, blue = cv2.split(np.abs(change))
    error = cv2.blur(cv2.dilate(cv2.max(cv2.max(red, green), blue), np.ones((5, 5), np.uint8)), (5, 5))
    trust = ((_DIFFERS - error) / (_DIFFERS - _MATCHES)).clip(0, 1)
    # Networks paint a picture's rim badly. Twice the flow keeps it from being dragged inwards, frame after frame.
    inside = cv2.remap(np.ones_like(trust), 2 * flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
    return trust * inside * (trust.mean() > _CUT)


def _showing(content: Pixels, painted: Pixels, styled: Pixels) -> float:
    """How much of the content's finest detail the style keeps: all for a change of colour, none for thick paint."""
    rows = (luminance(picture[::8]).astype(np.float32) for picture in (content, painted))
    before, after = (np.diff(levels)[styled[::8, 1:] > 0] for levels in rows)
    shared, own, theirs = (float(np.vdot(a, b)) for a, b in ((before, after), (before, before), (after, after)))
    # The slope of the regression, times the share of the variance that it explains.
    return shared / (own + 1) * shared**2 / (own * theirs + 1)
