"""Skin as a print has it: nearly one flat colour, under fine lines."""

import cv2
import numpy as np

from stylehub.finish.contours import Planes
from stylehub.imaging.picture import Pixels, Share, blend, fit, resize, size_of

_FLATNESS = 0.7  # how much of the skin's light and shade goes
_MAX_ZOOM, _MAX_SIDE = 3, 1600


def flattened(lit: Planes, skin: Share, features: Share, amount: float) -> Planes:
    """Eyes, brows and mouth keep their own colours."""
    bare = (skin * (1 - features))[..., None] + np.float32(1e-6)
    return lit + _FLATNESS * amount * bare * ((lit * bare).sum((0, 1)) / bare.sum() - lit)


def outlined(painted: Pixels, photo: Pixels, scale: float, blackness: float) -> Pixels:
    """A small face, whose `scale` is under 1, is drawn larger and shrunk, or its lines would run together."""
    from stylehub import inference
    from stylehub.nets.outlines import INK, outlines

    side = max(size_of(photo))
    large = resize(photo, fit(size_of(photo), min(side * min(1.3 / scale, _MAX_ZOOM), max(side, _MAX_SIDE))))
    ink = resize(inference.to_pixels(outlines(inference.to_tensor(large)))[..., 0], size_of(painted))
    return blend(painted, np.full_like(painted, round(255 * INK)), cv2.convertScaleAbs(ink, alpha=blackness))
