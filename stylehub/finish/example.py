"""A picture from which marks are taken, split into bands of detail."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.finish import matching
from stylehub.finish.contours import Planes, blurred
from stylehub.imaging import colour
from stylehub.imaging.palette import Palette
from stylehub.imaging.picture import Picture, Pixels, extent, fit, resize, size_of

Places = NDArray[np.bool_]

ZOOM = 4  # patches are matched at this many times less than the result's size
NONE = 128  # a band is held in bytes, around this
_MAX_PIXELS, _MAX_SIDE, _MIN_SIDE = 16e6, 32_000, 96  # `cv2.remap` counts in 16 bits
_RIM = 0.025  # of each side, which may show a frame or a wall
_CHROMA = 0.8  # a mark's own colours are muted, since it lands on others
_MINIATURE = 2.5  # how many times smaller than the result a style is, when its motifs are too small to borrow
_DRAWN = 4.0, 12.0  # its strongest detail over its faintest: in a painting at the most, and in a print at the least
_PATCH = np.ones((2 * matching.STEP + 1,) * 2, np.uint8)
_INK = 2.0, 7.0  # the depths for line art
_COLOURFUL = 6.0, 3.0  # in levels: how far a painting's colours stray from a line, at the least


class Example:
    """For a result whose extent is `side`. A picture is shrunk to that, but never enlarged: it has no finer marks."""

    def __init__(self, picture: Picture, side: float, coloured: bool = True) -> None:
        picture, self.chroma = _trimmed(picture, side), _CHROMA if coloured else 0
        small = picture.resized((picture.size[0] // ZOOM, picture.size[1] // ZOOM))
        self.small, self.descriptors = small.rgb, matching.describe(small.rgb)
        self.fine = band(picture.rgb, resize(small.rgb, picture.size), self.chroma)
        grain = blurred(np.abs(self.fine[::ZOOM, ::ZOOM, 1].astype(np.float32) - NONE), 2)
        self.usable, self.depths = _usable(small), _depths(small, grain)
        peaks = cv2.dilate(grain, _PATCH)
        self.calm = _quietest(self.usable, peaks, 20)
        if side / extent(picture.size) > _MINIATURE:
            self.usable, self.depths = _without_drawing(self.usable, self.depths, peaks, self.fine)


def band(sharp: Pixels, soft: Pixels, chroma: float) -> Pixels:
    difference = cv2.addWeighted(sharp, 1, soft, -1, NONE)
    return cv2.addWeighted(difference, chroma, colour.to_grey(difference), 1 - chroma, 0, difference)


def _without_drawing(usable: Places, depths: Planes, peaks: Planes, fine: Pixels) -> tuple[Places, Planes]:
    """For a style that is a miniature beside the result. Its paint will do, but its outlines would be scribbles."""
    paper, lines = np.percentile(blurred(np.abs(fine[..., 1].astype(np.float32) - NONE), 1.5)[::3, ::3], (20, 95))
    drawn = np.interp(lines / (paper + 0.5), _DRAWN, (0, 1))
    quiet = _quietest(usable, peaks, 100 - 75 * drawn)
    return quiet, depths * np.minimum((3 * paper + 1) / depths, 1) ** (drawn * drawn)


def _quietest(usable: Places, peaks: Planes, percent: float) -> Places:
    return usable & (peaks <= np.percentile(peaks[usable], percent))


def _depths(small: Picture, grain: Planes) -> Planes:
    """In levels, how deep a mark may be anywhere, and where it fits. The deepest are the style's own outlines."""
    usual, strong = np.percentile(grain[::3, ::3], (30, 90))
    depths = np.clip([max(5 * usual, 1.7 * strong), 5 * strong], 1, 100)
    # Line art is one ink on one paper, so its colours lie on a line.
    off_line = np.linalg.eigvalsh(Palette.of(small).power(0.5))[1]
    ink = np.minimum(depths, _INK)
    return ink * (depths / ink) ** np.clip(np.divide(off_line, _COLOURFUL) - 0.25, 0, 1)


def _trimmed(picture: Picture, side: float) -> Picture:
    width, height = picture.size
    scale = min(1, side / extent(picture.size), (_MAX_PIXELS / width / height) ** 0.5)
    picture = picture.resized(fit(picture.size, max(picture.size) * scale))
    width, height = picture.size
    inner = [min(length * (1 - 2 * _RIM), _MAX_SIDE) // ZOOM * ZOOM or length for length in (height, width)]
    place = tuple(
        slice(int(_RIM * whole), int(_RIM * whole) + int(n)) for whole, n in zip((height, width), inner, strict=True)
    )

    def cut(plane: Pixels) -> Pixels:
        plane = plane[place]
        right, bottom = (max(_MIN_SIDE - length, 0) for length in size_of(plane))
        return cv2.copyMakeBorder(plane, 0, bottom, 0, right, cv2.BORDER_REFLECT) if right or bottom else plane

    return Picture(cut(picture.rgb), None if picture.alpha is None else cut(picture.alpha))


def _usable(small: Picture) -> Places:
    """Where a whole patch is inside the picture and, if there are such places, opaque."""
    everywhere = np.ones(small.size[::-1], np.uint8)
    opaque = everywhere if small.alpha is None else (small.alpha >= small.alpha.max() / 2).astype(np.uint8)
    inside = (cv2.erode(x, _PATCH, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) for x in (opaque, everywhere))
    return next(one for one in inside if one.any()) > 0
