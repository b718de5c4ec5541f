"""Repainting a picture in curved strokes, from broad to fine (Hertzmann 1998)."""

from collections.abc import Sequence

import cv2
import numpy as np

from stylehub.finish import contours
from stylehub.finish.contours import Planes, blurred
from stylehub.imaging.colour import FROM_YCC, luminance
from stylehub.imaging.picture import Pixels, Share, size_of

_STEPS = 3  # each way from a stroke's middle, a width apart
_STRAY, _ERROR = 26, 13  # in levels: the change of colour that ends a stroke, and the miss that earns a finer one
_FRACTION_BITS = 3


def repaint(
    target: Pixels, cover: Share, widths: Sequence[float], scatter: Planes, random: np.random.Generator
) -> tuple[Pixels, Pixels]:
    """The painting, and where it has paint. `cover` is each place's chance of a stroke."""
    canvas = np.dstack([blurred(target, widths[0] / 4), (cover > 0.9) * np.uint8(255)])
    heading = _heading(target, widths[0])
    for width in widths:
        soft = blurred(target, width / 5)
        spacing, (right, bottom) = max(0.9 * width, 1.5), np.subtract(size_of(target), 1)
        places = np.mgrid[0 : right + 1 : spacing, 0 : bottom + 1 : spacing].reshape(2, -1).T
        places = places + random.uniform(-spacing, spacing, places.shape) / 2
        places = random.permutation(places.clip(0, (right, bottom)))
        wanted = random.random(len(places)) < _at(cover, places)
        if width != widths[0]:
            error = luminance(cv2.absdiff(canvas[..., :3].copy(), soft))
            wanted &= _at(blurred(error, width / 3), places) > _ERROR * random.uniform(0.3, 1.2, len(places))
        places = places[wanted]
        colours = _at(soft, places).astype(np.float32)
        paths = _paths(places, colours, soft, heading, width, random)
        jitter = random.standard_normal(colours.shape) @ scatter @ FROM_YCC.T
        colours += jitter * (colours.mean(1, keepdims=True) / 200 + 0.35)  # the same step shows more in the dark
        sizes = (width * random.uniform(0.7, 1.25, len(places))).round().clip(1).astype(int)
        for path, colour, size in zip(paths, colours.tolist(), sizes.tolist(), strict=True):
            cv2.polylines(canvas, [path], False, (*colour, 255), size, cv2.LINE_AA, _FRACTION_BITS)
    return canvas[..., :3].copy(), canvas[..., 3].copy()


def _at(plane: Planes, places: Planes) -> Planes:
    x, y = places.round().astype(int).clip(0, np.subtract(size_of(plane), 1)).T
    return plane[y, x]


def _heading(rgb: Pixels, width: float) -> Planes:
    """Along the contours, as a complex number. Where there are none, along the broader form."""
    (near_x, near_y), (far_x, far_y) = (contours.direction(blurred(rgb, width * n / 4), width * n / 2) for n in (1, 3))
    return 1j * np.exp(0.5j * np.arctan2(near_y + 0.6 * far_y + 0.02, near_x + 0.6 * far_x))


def _paths(
    places: Planes, colours: Planes, soft: Pixels, heading: Planes, width: float, random: np.random.Generator
) -> Planes:
    start, halves = _at(heading, places) * np.exp(1j * random.normal(0, 0.15, len(places))), []
    for way in (start, -start):
        points, going = [places], np.ones(len(places), bool)
        for _ in range(_STEPS):
            ahead = points[-1] + 0.8 * width * np.c_[way.real, way.imag]
            going &= (np.abs(_at(soft, ahead) - colours).max(1) < _STRAY) & (random.random(len(places)) < 0.88)
            points.append(np.where(going[:, None], ahead, points[-1]))
            turn = _at(heading, ahead)
            way = np.exp(1j * np.angle(way + 0.6 * turn * np.sign((turn * way.conj()).real)))
        halves.append(points)
    return (np.stack(halves[0][:0:-1] + halves[1], 1) * 2**_FRACTION_BITS).round().astype(np.int32)
