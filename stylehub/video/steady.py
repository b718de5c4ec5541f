"""Taking the flicker out of frames that were stylized one by one, whatever the method.

Every few frames, a result is kept as a key. Keys travel with the scene along the optical flow, and each fades into
the next. Wherever a key no longer fits the scene, a newer one shows, or the frame's own result.

A running mean over all frames would be simpler, but it smears brush strokes: networks place them anew in each frame.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, Share, Size, fit, resize, size_of

Flow = np.ndarray  # float32 (height, width, 2): for each pixel, the way to where it was before

_FLOW_SIDE = 640
_LEAST_SIDE = 32  # DIS needs room for its patches
_ERROR = 8, 24  # levels between a warped key's scene and this one: full trust, and none
_STRETCH = 0.25, 0.5  # the same for how far the flow pulls a key's strokes out of shape
_HALO = 7  # pixels of the flow; a style paints around an object too, and that must leave with the object
_CUT = 0.15  # with less than this of the newest key left, it is another scene


@dataclass
class _Key:
    paint: np.ndarray  # the result, less what it shows of the content; float32
    showing: float
    scene: Pixels  # the content. This and the rest are at the size of the flow
    flow: Flow  # from the latest frame back to the key. Summed, so that the paint is resampled once and stays sharp
    trust: Share

    def follow(self, step: Flow, scene: Pixels) -> None:
        self.flow = step + _warp(self.flow, step)
        matches = _falling(_error(scene, _warp(self.scene, self.flow)), *_ERROR)
        in_shape = _falling(_stretch(self.flow), *_STRETCH)
        # Networks paint a picture's rim badly, so it is not carried inwards.
        inside = _warp(np.ones_like(self.trust), self.flow + step, border=cv2.BORDER_CONSTANT)
        self.trust = np.minimum(_warp(self.trust, step), matches * in_shape * inside)

    def on(self, content: Pixels) -> np.ndarray:
        paint = _warp(self.paint, _enlarged(self.flow, size_of(content)), cv2.INTER_CUBIC)
        return cv2.addWeighted(paint, 1, content, self.showing, 0, dtype=cv2.CV_32F)


class Steadier:
    """Call with each frame and its stylized self, in order. Each frame renews 1 - `steadiness` of the paint."""

    def __init__(self, steadiness: float) -> None:
        # Keys come no oftener than every other frame. At a low steadiness they show through only in part.
        self._period, self._share = max(round(1 / (1 - steadiness), 6), 2), min(steadiness / 0.75, 1)
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._keys: list[_Key] = []  # the newer first
        self._age = 0.0  # of the newer key, in frames
        self._last_scene = np.zeros(0)

    def __call__(self, content: Pixels, painted: Pixels) -> Pixels:
        if not self._share:
            return painted
        width, height = fit(size_of(content), _FLOW_SIDE, enlarge=False)
        scene = resize(content, (max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)))
        # Under a mask's black the content must come back, and there is no paint to carry out of it.
        styled = cv2.bitwise_not(cv2.inRange(cv2.absdiff(painted, content), (0, 0, 0), (0, 0, 0)))
        if self._keys:
            self._follow(scene)
        result = self._compose(content, painted, styled) if self._keys else painted
        if not self._keys or self._age >= self._period:
            self._age = self._age - self._period if self._keys else 0
            self._keys = [_new_key(content, painted, styled, scene), *self._keys[:1]]
        self._last_scene = scene
        return result

    def _follow(self, scene: Pixels) -> None:
        step = self._dis.calc(luminance(scene), luminance(self._last_scene), None)  # type: ignore[call-overload]
        if np.median(np.abs(step[::8, ::8]).max(2)) < 0.15:
            # The camera stands still, so the flow in a flat sky is only noise, which would set the paint swimming.
            step *= 1 - _falling(_error(scene, self._last_scene), 4, 8)[..., None]
        before = self._keys[0].trust.sum()
        for key in self._keys:
            key.follow(step, scene)
        self._age += 1
        if self._keys[0].trust.sum() <= _CUT * before:
            self._keys = []

    def _compose(self, content: Pixels, painted: Pixels, styled: Pixels) -> Pixels:
        result: np.ndarray = painted.astype(np.float32)
        for key, weight in zip(self._keys, (1, 1 - self._age / self._period), strict=False):
            if weight > 0:
                share = cv2.copyTo(resize(_feathered(key.trust) * weight, size_of(content)), styled)
                result = _mix(result, key.on(content), share)
        return cv2.addWeighted(result, self._share, painted, 1 - self._share, 0, dtype=cv2.CV_8U)


def _new_key(content: Pixels, painted: Pixels, styled: Pixels, scene: Pixels) -> _Key:
    showing = _showing(content, painted, styled)
    paint = cv2.addWeighted(painted, 1, content, -showing, 0, dtype=cv2.CV_32F)
    trust = (cv2.blur(resize(styled, size_of(scene)), (3, 3)) > 127).astype(np.float32)
    return _Key(paint, showing, scene, np.zeros((*trust.shape, 2), np.float32), trust)


def _showing(content: Pixels, painted: Pixels, styled: Pixels) -> float:
    """How much of the content's finest detail the style keeps: all for a change of colour, none for paint.

    That part is taken from each frame itself, so a graded video keeps its own grain and its changes of light.
    """
    rows = (luminance(picture[::8]).astype(np.float32) for picture in (content, painted))
    before, after = (np.diff(levels)[styled[::8, 1:] > 0] for levels in rows)
    shared, own, theirs = (float(np.vdot(a, b)) for a, b in ((before, after), (before, before), (after, after)))
    explained = shared**2 / (own * theirs + 1)
    return shared / (own + 1) * float(np.interp(explained, (0.6, 0.9), (0, 1)))


def _mix(under: np.ndarray, over: np.ndarray, share: Share) -> np.ndarray:
    """A cross-fade that keeps its contrast. Unlike strokes cancel when averaged, which would show as a pulse."""
    mixed = cv2.blendLinear(over, under, share, 1 - share)
    width, height = size_of(mixed)
    reach = (2 * (max(width, height) // 100) + 3,) * 2
    planes = luminance(mixed), luminance(over - under)
    strokes, disagreement = (plane - cv2.blur(plane, reach) for plane in planes)
    area = fit((width, height), max(1, max(width, height) // reach[0]))
    kept, lost = (cv2.blur(resize(plane * plane, area), (3, 3)) for plane in (strokes, disagreement))
    cancelled: Share = lost / (kept + 1)
    gain = np.sqrt(1 + np.minimum(share * (1 - share) * cv2.resize(cancelled, (width, height)), 1)) - 1
    return cv2.add(mixed, cv2.cvtColor(strokes * gain, cv2.COLOR_GRAY2RGB))


def _error(scene: Pixels, predicted: Pixels) -> np.ndarray:
    """The largest difference of colour near each pixel, grain aside."""
    difference = cv2.subtract(scene, predicted, dtype=cv2.CV_32F)
    red, green, blue = cv2.split(np.abs(cv2.GaussianBlur(difference, (7, 7), 1.5)))
    return cv2.dilate(cv2.max(cv2.max(red, green), blue), np.ones((_HALO, _HALO), np.uint8))


def _stretch(flow: Flow) -> np.ndarray:
    """The steepest slope of the flow. Behind a moving object, a plain background would be drawn out into streaks."""
    across, down = (np.abs(cv2.Sobel(flow, cv2.CV_32F, dx, 1 - dx, scale=1 / 8)) for dx in (1, 0))
    return cv2.blur(np.maximum(*cv2.split(cv2.max(across, down))), (_HALO, _HALO))


def _falling(values: np.ndarray, start: float, end: float) -> Share:
    return ((end - values) / (end - start)).clip(0, 1)


def _feathered(trust: Share) -> Share:
    return cv2.blur(cv2.erode(trust, np.ones((_HALO, _HALO), np.uint8)), (_HALO, _HALO))


def _enlarged(flow: Flow, size: Size) -> Flow:
    return flow if size == size_of(flow) else cv2.resize(flow * np.divide(size, size_of(flow), dtype=np.float32), size)


def _warp(
    plane: np.ndarray, flow: Flow, interpolation: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    return cv2.remap(plane, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=border)  # type: ignore[call-overload]
