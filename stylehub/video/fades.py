"""Keeping fades. Methods give every frame the style's brightness, so a fade is undone before painting and redone after.

A frame's fade is judged against the frame of its shot that has most contrast.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, resize

THUMBNAIL, _LAYOUT = (64, 64), (12, 12)
_LONGEST_SHOT = 1800  # frames, which bounds how far the reading runs ahead
_FLAT = 1.5  # levels of contrast below which a frame shows nothing
_USUAL = 0.88  # light wavers by this factor in any shot
_FAINTEST = 1 / 64


class Fade(NamedTuple):
    share: float  # of the scene that shows
    level: int  # what it fades to: black or white

    def undone(self, frame: Pixels) -> Pixels:
        if self.share == 1:
            return frame
        return cv2.addWeighted(frame, 1 / self.share, frame, 0, self.level * (1 - 1 / self.share))

    def redone(self, painted: Pixels, undone: Pixels, frame: Pixels) -> Pixels:
        """The frame plus a faded copy of the change, so that what was left alone comes back exactly."""
        change = cv2.subtract(painted, undone, dtype=cv2.CV_16S)
        return cv2.addWeighted(frame, 1, change, self.share, 0, dtype=cv2.CV_8U)


NONE = Fade(1.0, 0)


class _Light(NamedTuple):
    mean: float
    contrast: float
    layout: np.ndarray  # of unit length, so that a product of two is their correlation


def find(thumbnails: Iterable[Pixels]) -> Iterator[Fade]:
    """One for each frame, given once its shot has ended."""
    shot: list[_Light] = []
    last, settled = None, False
    for light in map(_measure, thumbnails):
        cut = False
        if light.contrast > _FLAT:
            # In fast motion no frame is like the last. A cut is the first of them.
            alike = last is None or float(light.layout @ last.layout) > 0.5
            cut, settled, last = settled and not alike, alike, light
        if cut or len(shot) == _LONGEST_SHOT:
            yield from _of_shot(shot)
            shot = []
        shot.append(light)
    yield from _of_shot(shot)


def _measure(thumbnail: Pixels) -> _Light:
    light = luminance(thumbnail).astype(np.float32)
    layout = resize(light - light.mean(), _LAYOUT).ravel()
    return _Light(float(light.mean()), float(light.std()), layout / (np.linalg.norm(layout) + 1e-6))


def _of_shot(shot: Sequence[_Light]) -> Iterator[Fade]:
    for light, full in zip(shot, [max(shot, key=lambda one: one.contrast, default=None)] * len(shot), strict=True):
        assert full is not None
        level = 0 if light.mean < full.mean else 255
        by_mean = (abs(light.mean - level) + 0.1) / (abs(full.mean - level) + 0.1)
        # Where the camera has turned to something else, a change of brightness alone is no fade.
        by_both = max(by_mean, min(light.contrast / max(full.contrast, _FLAT), 1))
        share = np.interp(light.layout @ full.layout, (0.6, 0.9), (by_both, by_mean)) / _USUAL
        yield NONE if share >= 1 else Fade(max(float(share), _FAINTEST), level)
