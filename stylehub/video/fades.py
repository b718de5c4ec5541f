"""Keeping fades. Methods give every frame the style's brightness, so a fade is undone before painting and redone after.

A frame's fade is judged against the frame of its shot that has most contrast. Something that enters the picture
changes only part of it, and a turn of the camera changes its histogram's shape; a fade does neither.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, resize

THUMBNAIL, _GRID = (64, 64), (12, 12)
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
    cells: np.ndarray  # the brightness of a coarse grid
    contrast: float


def find(thumbnails: Iterable[Pixels]) -> Iterator[Fade]:
    """One for each frame, given once its shot has ended."""
    shot: list[_Light] = []
    last, settled = None, False
    for light in map(_measure, thumbnails):
        cut = False
        if light.contrast > _FLAT:
            # In fast motion no frame is like the last. A cut is the first of them.
            alike = last is None or _correlation(light.cells, last.cells) > 0.5
            cut, settled, last = settled and not alike, alike, light
        if cut or len(shot) == _LONGEST_SHOT:
            yield from _of_shot(shot)
            shot = []
        shot.append(light)
    yield from _of_shot(shot)


def _measure(thumbnail: Pixels) -> _Light:
    light = luminance(thumbnail).astype(np.float32)
    return _Light(resize(light, _GRID).ravel(), float(light.std()))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))


def _of_shot(shot: Sequence[_Light]) -> list[Fade]:
    full = max(shot, key=lambda light: light.contrast, default=None)
    return [_fade(light, full) for light in shot] if full else []


def _fade(light: _Light, full: _Light) -> Fade:
    level = 0 if np.median(light.cells - full.cells) < 0 else 255
    share = float(np.median((np.abs(light.cells - level) + 0.5) / (np.abs(full.cells - level) + 0.5)))
    # Where the camera has moved, the contrast must have fallen too.
    cautious = max(share, light.contrast / max(full.contrast, _FLAT))
    share = float(np.interp(_correlation(light.cells, full.cells), (0.6, 0.9), (cautious, share)))
    if light.contrast > _FLAT:
        share = float(np.interp(_correlation(np.sort(light.cells), np.sort(full.cells)), (0.8, 0.93), (1, share)))
    return NONE if share >= _USUAL else Fade(max(share / _USUAL, _FAINTEST), level)
