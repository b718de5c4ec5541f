"""Taking a painting part of the way back to its photo while it stays a painting: lighter, or in the photo's colours.

Both split the difference between the two into tones, which follow the photo's forms, and marks, which do not.
"""

from collections.abc import Callable

import cv2
import numpy as np

from stylehub.finish import contours
from stylehub.finish.contours import Planes, blurred
from stylehub.finish.tiles import Tile, by_tiles
from stylehub.imaging.colour import from_ycc, to_ycc
from stylehub.imaging.picture import Pixels, enlarged_part, extent, fit_extent, resize, size_of

_COARSE, _WINDOW = 128, 3.7  # the extent at which tones are fitted, and the blur within which they are
_STROKE = 2.5  # in pixels: what is finer than this blur is brushwork, and what is coarser is a motif
_OWN_TONES = 0.3  # how much of the painting's broad light and dark stays, when the colours are the photo's
_SKIN, _SKIN_SPREAD = np.array([(-0.15, 0.2), (0.14, 0.15)], np.float32)  # Cb and Cr over Y, alike for all people
# In levels of Y, Cb and Cr:
_FLAT = np.array([150, 25, 25], np.float32)  # the variance of what is no edge
_MARKS, _MOTIFS = np.array([(60, 15, 15), (16, 8, 8)], np.float32)  # the depth to which each is held at half strength
_DEPTHS, _SKIN_DEPTHS = np.array([(60, 7, 7), (10, 2, 2)], np.float32)  # and in the photo's colours


def brushwork(strength: float) -> float:
    """How much of the finest marks a painting of this strength has. They are the last to go."""
    return 1 - (1 - strength) ** 2.5


def lighter(painted: Pixels, photo: Pixels, strength: float) -> Pixels:
    """An even blend would show the painting's motifs as ghosts over the photo's texture. Here both of those go."""
    odds = max(strength, 1e-6) / max(1 - strength, 1e-6)

    def mix(under: Planes, tones: Planes, marks: Planes) -> Planes:
        motifs = blurred(marks, _STROKE)
        strokes = brushwork(strength) * held(marks - motifs, _MARKS * odds)
        return under + strength * (tones + held(motifs, _MOTIFS * odds)) + strokes

    return _mixed(mix, painted, photo, brushwork(strength))


def in_colours_of(painted: Pixels, photo: Pixels) -> Pixels:
    """The photo's colours and tones under the painting's marks. Those are gentle on skin, or they look like sores."""

    def mix(under: Planes, tones: Planes, marks: Planes) -> Planes:
        soft = blurred(under, 2)
        unlike = np.square((soft[..., 1:] / (soft[..., :1] + 20) - _SKIN) / _SKIN_SPREAD) @ np.ones(2, np.float32)
        likeness = cv2.dilate(1 / (1 + unlike * unlike * unlike), np.ones((5, 5), np.uint8))
        skin = cv2.merge([blurred(likeness, 2)] * 3)
        strokes = contours.drawn_out(marks, contours.direction(from_ycc(soft), 6))
        under[..., 0] += _OWN_TONES * tones[..., 0]
        return under + held(marks + 0.8 * skin * (strokes - marks), 1 / (skin / _SKIN_DEPTHS + (1 - skin) / _DEPTHS))

    return _mixed(mix, painted, photo, 1)


def _mixed(mix: Callable[[Planes, Planes, Planes], Planes], painted: Pixels, photo: Pixels, simple: float) -> Pixels:
    """`mix` is given the photo, simplified this far, then the tones and the marks."""
    tone_map = _tone_map(painted, photo)

    def make(tile: Tile) -> Pixels:
        under = to_ycc(cv2.addWeighted(simplified(photo[tile]), simple, photo[tile], 1 - simple, 0))
        tones, *gains = (enlarged_part(one, photo, tile) for one in tone_map)
        for gain, plane in zip(gains, cv2.split(blurred(under, 1)), strict=True):
            tones = tones + gain * cv2.merge([plane] * 3)
        return from_ycc(mix(under, tones, to_ycc(painted[tile]) - under - tones))

    return by_tiles(make, size_of(photo), margin=24)


def _tone_map(painted: Pixels, photo: Pixels) -> list[Planes]:
    """The difference as a local linear function of the photo's colours: the guided filter (He and Sun 2015)."""
    small = fit_extent(size_of(photo), min(_COARSE, extent(size_of(photo))))

    def mean(planes: Planes) -> Planes:
        return blurred(planes.reshape(*planes.shape[:2], -1), _WINDOW).reshape(planes.shape)

    x = to_ycc(resize(photo, small))
    y = to_ycc(resize(painted, small)) - x
    variance, covariance = (
        mean(x[..., None] * other[..., None, :]) - mean(x)[..., None] * mean(other)[..., None, :] for other in (x, y)
    )
    slopes = np.linalg.solve(variance + np.diag(_FLAT), covariance)
    return [mean(one) for one in (mean(y) - np.einsum("hwi,hwij->hwj", mean(x), slopes), *np.moveaxis(slopes, 2, 0))]


def held(marks: Planes, depths: Planes) -> Planes:
    """Scaled down wherever they are bolder than this. Clipping would leave flat flakes."""
    return marks / np.sqrt(1 + blurred(marks * marks, 1.5) / (depths * depths))


def simplified(photo: Pixels) -> Pixels:
    """Without the texture that says photograph: flat areas with flowing edges (after Winnemoeller et al. 2006)."""
    direction = contours.direction(photo)
    for reach in (3, 1.5):
        photo = contours.smoothed_along(cv2.bilateralFilter(photo, 5, 30, 3), direction, reach)
    return photo
