"""Taking the flicker out of frames that were stylized one by one, whatever the method.

Every few frames, a result is kept as a key. Keys travel with the scene along the optical flow, and each fades into
the next. Wherever a key no longer fits the scene, a newer one shows, or the frame's own result.

A running mean over all frames would be simpler, but it smears brush strokes: networks place them anew in each frame.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, Share, fit, resize, size_of
from stylehub.video.flow import HALO, Flow, between, enlarged, falling, fits, miss, scene_of, warp

_FLOW_SIDE = 640
_TONE_SIDE = 128
_STRETCH = 0.25, 0.5  # how far the flow pulls a key's strokes out of shape: full trust, and none
_CUT = 0.15  # with less than this of the newest key left, it is another scene
_LEAST_WEAR = 0.3  # of an in-between, whose resampling blurs a little: so three in a row at most


@dataclass
class _Key:
    paint: np.ndarray  # the result, less what it shows of the content; float32
    showing: float
    scene: Pixels  # the content. This and the rest are at the size of the flow
    flow: Flow  # from the latest frame back to the key. Summed, so that the paint is resampled once and stays sharp
    trust: Share
    inside: Share  # where the latest frame lies within the key's

    def follow(self, step: Flow, scene: Pixels) -> None:
        self.flow = step + warp(self.flow, step)
        matches = fits(scene, self.scene, self.flow)
        in_shape = falling(_stretch(self.flow), *_STRETCH)
        # Networks paint a picture's rim badly, so it is not carried inwards.
        self.inside = warp(np.ones_like(self.trust), self.flow + step, border=cv2.BORDER_CONSTANT)
        self.trust = np.minimum(warp(self.trust, step), matches * in_shape * self.inside)

    def on(self, content: Pixels) -> np.ndarray:
        paint = warp(self.paint, enlarged(self.flow, size_of(content)), cv2.INTER_CUBIC)
        return cv2.addWeighted(paint, 1, content, self.showing, 0, dtype=cv2.CV_32F)


@dataclass(frozen=True)
class _Frame:
    content: Pixels
    scene: Pixels
    result: Pixels

    def moved(self, content: Pixels, step: Flow) -> Pixels:
        """The result a frame later. What the flow misses, such as a blink, shows as a change of light."""
        flow = enlarged(step, size_of(content))
        before = warp(luminance(self.content), flow, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        change = cv2.subtract(luminance(content), before, dtype=cv2.CV_32F)
        # A broad change is for the style to answer. Guessed at here, it would pulse with each painted frame.
        change = cv2.cvtColor(change - cv2.blur(change, (max(change.shape) // 32 * 2 + 3,) * 2), cv2.COLOR_GRAY2RGB)
        return cv2.add(warp(self.result, flow, cv2.INTER_CUBIC, cv2.BORDER_REFLECT), change, dtype=cv2.CV_8U)


class Steadier:
    """Call with each frame and its stylized self, in order. Each frame renews 1 - `steadiness` of the paint.

    Keys hide most of a frame's own result. Given a way to paint it in its place, this may draw an in-between instead.
    """

    def __init__(self, steadiness: float) -> None:
        # Keys come no oftener than every other frame. At a low steadiness they show through only in part.
        self._period, self._share = max(round(1 / (1 - steadiness), 6), 2), min(steadiness / 0.75, 1)
        self._keys: list[_Key] = []  # the newer first
        self._age = 0.0  # of the newer key, in frames
        self._wear = 0.0  # what the in-betweens since the last painted frame have missed
        self._last: _Frame

    def __call__(self, content: Pixels, painted: Pixels | Callable[[], Pixels]) -> Pixels:
        if not self._share:
            return painted() if callable(painted) else painted
        scene = scene_of(content, _FLOW_SIDE)
        step = self._follow(scene) if self._keys else None
        if callable(painted):
            painted = self._in_between(content, scene, step, painted)
        # Under a mask's black the content must come back, and there is no paint to carry out of it.
        styled = cv2.bitwise_not(cv2.inRange(cv2.absdiff(painted, content), (0, 0, 0), (0, 0, 0)))
        result = self._compose(content, painted, styled) if self._keys else painted
        if not self._keys or self._age >= self._period:
            self._age = self._age - self._period if self._keys else 0
            self._keys = [_new_key(content, painted, styled, scene), *self._keys[:1]]
        self._last = _Frame(content, scene, result)
        return result

    def _follow(self, scene: Pixels) -> Flow:
        step = between(scene, self._last.scene)
        before = self._keys[0].trust.sum()
        for key in self._keys:
            key.follow(step, scene)
        self._age += 1
        if self._keys[0].trust.sum() <= _CUT * before:
            self._keys = []
        return step

    def _in_between(self, content: Pixels, scene: Pixels, step: Flow | None, or_else: Callable[[], Pixels]) -> Pixels:
        if step is not None and self._keys and self._share == 1 and self._age < self._period:
            self._wear += max(miss(scene, self._last.scene, step), _LEAST_WEAR)
            if self._wear < 1:
                return self._last.moved(content, step)
        self._wear = 0
        return or_else()

    def _compose(self, content: Pixels, painted: Pixels, styled: Pixels) -> Pixels:
        result: np.ndarray = painted.astype(np.float32)
        for key, weight in zip(self._keys, (1, 1 - self._age / self._period), strict=False):
            if weight > 0:
                share = cv2.copyTo(resize(_feathered(key.trust) * weight, size_of(content)), styled)
                mixed = _mix(result, key.on(content), share)
                result = cv2.add(mixed, _past_rim(key, result, mixed), mixed, styled)
        return cv2.addWeighted(result, self._share, painted, 1 - self._share, 0, dtype=cv2.CV_8U)


def _new_key(content: Pixels, painted: Pixels, styled: Pixels, scene: Pixels) -> _Key:
    showing = _showing(content, painted, styled)
    paint = cv2.addWeighted(painted, 1, content, -showing, 0, dtype=cv2.CV_32F)
    trust = (cv2.blur(resize(styled, size_of(scene)), (3, 3)) > 127).astype(np.float32)
    return _Key(paint, showing, scene, np.zeros((*trust.shape, 2), np.float32), trust, np.ones_like(trust))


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


def _past_rim(key: _Key, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The broad change that a key made, fading out over what a pan has brought in since. Else its rim is a seam."""
    small, reach = fit(size_of(after), _TONE_SIDE), (_TONE_SIDE // 6,) * 2
    change = cv2.resize(after, small) - cv2.resize(before, small)
    spread, reached = (cv2.blur(cv2.blur(x, reach), reach) for x in (change, resize(key.trust, small)))
    share = (1 - resize(_feathered(key.inside), small)) / np.maximum(reached, 0.5)
    return cv2.resize(spread * share[..., None], size_of(after))


def _stretch(flow: Flow) -> np.ndarray:
    """The steepest slope of the flow. Behind a moving object, a plain background would be drawn out into streaks."""
    across, down = (np.abs(cv2.Sobel(flow, cv2.CV_32F, dx, 1 - dx, scale=1 / 8)) for dx in (1, 0))
    return cv2.blur(np.maximum(*cv2.split(cv2.max(across, down))), (HALO, HALO))


def _feathered(trust: Share) -> Share:
    return cv2.blur(cv2.erode(trust, np.ones((HALO, HALO), np.uint8)), (HALO, HALO))
