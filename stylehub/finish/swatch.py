"""A trained model has no picture to take marks from, so they come from its painting of this swatch of strokes."""

import functools

import cv2
import numpy as np

from stylehub.finish.contours import Planes, blurred
from stylehub.imaging import colour
from stylehub.imaging.picture import Pixels

SIDE = 896
_STROKES, _BRISTLES, _TONES = 2400, 12, 3
_FRACTION_BITS = 4
_TOOTH = (0.5, 1.5), (1.1, 9.0), (2.2, 16.0)  # paper's grains: each one's blur, and its depth before that


@functools.cache
def draw() -> tuple[Pixels, Planes]:
    """Strokes in many colours, from faint to bold; and the shading of their relief (Hertzmann 2002), in levels."""
    random = np.random.default_rng(0)

    def field(cells: int, *channels: int) -> Planes:
        coarse = random.standard_normal((cells, cells, *channels), np.float32)
        return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    picture = colour.from_ycc(field(7, 3) * (52, 13, 13) + (135, -3, 3))
    xs, ys = random.integers(SIDE, size=(2, _STROKES))
    contrast = (3 + 17 * xs / SIDE)[:, None]
    colours = picture[ys, xs] + contrast * random.normal(size=(_STROKES, 1)) + 3 * random.normal(size=(_STROKES, 3))
    heading = np.exp(1j * (1.3 * field(7)[ys, xs] + random.normal(0, 0.25, _STROKES)))
    length, width, bend = random.uniform((16, 4, -0.3), (48, 11, 0.3), (_STROKES, 3)).T[..., None, None]
    across = np.linspace(-1, 1, _BRISTLES)[:, None]
    reach = 1 - 0.3 * across**2 - random.uniform(0, 0.3, (_STROKES, _BRISTLES, 1))
    along = np.linspace(-1, 1, 6) * reach
    shapes = length * along + 1j * (width * across + bend * length * along**2)
    points = (xs + 1j * ys)[:, None, None] + heading[:, None, None] * shapes
    curves = (np.stack([points.real, points.imag], -1) * 2**_FRACTION_BITS).astype(np.int32)
    layers = np.dstack([picture, np.full((SIDE, SIDE), 120, np.uint8)])  # the last is the paint's height
    for bristles, paint in zip(curves, np.c_[colours, random.uniform(100, 140, _STROKES)], strict=True):
        for some in np.array_split(random.permutation(bristles), _TONES):
            tone = paint + np.repeat(random.normal(0, (3, 10)), (3, 1))
            cv2.polylines(layers, list(some), False, tone.tolist(), 2, cv2.LINE_8, _FRACTION_BITS)
    layers = blurred(layers, 0.7)
    slope = sum(cv2.Scharr(layers[..., 3], cv2.CV_32F, x, 1 - x, scale=1 / 32) for x in (0, 1))
    return np.ascontiguousarray(layers[..., :3]), 1.3 * slope + 1.5 * field(SIDE * 2 // 3)


def in_oil(painted: Pixels) -> Pixels:
    """The painted swatch without the network's grain, lit as thick paint is."""
    return _shaded(blurred(painted, 0.6), draw()[1])


def on_paper(painted: Pixels) -> Pixels:
    """The painted swatch as washes on rough paper. Its own outlines would be scribbles across a print's flat colour."""
    noise = np.random.default_rng(0).standard_normal((3, SIDE, SIDE), np.float32)
    tooth = np.sum([depth * blurred(plane, size) for plane, (size, depth) in zip(noise, _TOOTH, strict=True)], 0)
    return _shaded(blurred(painted, 4), tooth)


def _shaded(rgb: Pixels, shading: Planes) -> Pixels:
    return cv2.add(rgb, cv2.merge([shading] * 3), dtype=cv2.CV_8U)
