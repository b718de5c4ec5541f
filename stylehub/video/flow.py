"""How a scene moves from one frame to the next, and where that fails to explain it."""

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, Share, Size, fit, resize, size_of

Flow = np.ndarray  # float32 (height, width, 2): for each pixel, the way to where it was before

HALO = 7  # pixels of the flow; a style paints around an object too, and that must leave with the object
_LEAST_SIDE = 32  # DIS needs room for its patches
_ERROR = 8, 24  # levels between a warped scene and this one: full trust, and none
_SLIVER = 0.011  # of the long side: what is uncovered behind a moving thing is thinner
_PLAIN_SHARE, _PLAIN_LEVELS = 0.04, 40  # a miss is plain to see on so much of a picture, or if wider than a sliver


def scene_of(content: Pixels, side: int) -> Pixels:
    """A frame at the size of its flow."""
    width, height = fit(size_of(content), side, enlarge=False)
    return resize(content, (max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)))


def between(scene: Pixels, last: Pixels) -> Flow:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setPatchStride(4)  # with these the flow is as good, in two thirds of the time
    dis.setGradientDescentIterations(16)
    step = dis.calc(luminance(scene), luminance(last), None)  # type: ignore[call-overload]
    if np.median(np.abs(step[::8, ::8]).max(2)) < 0.15:
        # The camera stands still, so the flow in a flat sky is only noise, which would set the paint swimming.
        step *= 1 - falling(_error(scene, last), 4, 8)[..., None]
    return step


def fits(scene: Pixels, earlier: Pixels, flow: Flow) -> Share:
    """How far the flow can be trusted at each place."""
    return falling(_error(scene, warp(earlier, flow)), *_ERROR)


def miss(scene: Pixels, earlier: Pixels, flow: Flow) -> float:
    """How much of the change the flow fails to explain. At 1 that would be plain to see."""
    missed = _difference(scene, warp(earlier, flow))
    blobs = cv2.erode(missed, np.ones((max(3, round(_SLIVER * max(missed.shape))),) * 2, np.uint8))
    return float(max(np.mean(missed > _ERROR[1]) / _PLAIN_SHARE, blobs.max() / _PLAIN_LEVELS))


def _difference(scene: Pixels, predicted: Pixels) -> np.ndarray:
    """Of colour, grain aside."""
    difference = cv2.subtract(scene, predicted, dtype=cv2.CV_32F)
    red, green, blue = cv2.split(np.abs(cv2.GaussianBlur(difference, (7, 7), 1.5)))
    return cv2.max(cv2.max(red, green), blue)


def _error(scene: Pixels, predicted: Pixels) -> np.ndarray:
    """The largest difference near each pixel."""
    return cv2.dilate(_difference(scene, predicted), np.ones((HALO, HALO), np.uint8))


def falling(values: np.ndarray, start: float, end: float) -> Share:
    return ((end - values) / (end - start)).clip(0, 1)


def enlarged(flow: Flow, size: Size) -> Flow:
    return flow if size == size_of(flow) else cv2.resize(flow * np.divide(size, size_of(flow), dtype=np.float32), size)


def warp(
    plane: np.ndarray, flow: Flow, interpolation: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    return cv2.remap(plane, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=border)  # type: ignore[call-overload]
