"""Bringing a sitter into a painting's light, while their skin keeps its own tone."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stylehub.finish.contours import Planes
from stylehub.imaging.colour import to_ycc
from stylehub.imaging.picture import Pixels, Share, fit, resize, size_of

_KNOTS = np.linspace(0, 255, 33)
_EXPOSURE = 0.85, 1.2  # the least and the most that skin's lightness is multiplied by
_MODELLING = 0.45  # how much of the painter's own light and shade on the skin is taken
_CAST = 0.5, 0.22  # beside the skin's own chroma: the most that the painting tints a shadow, and a light
_INK = 2.5, 5.0  # in levels: how far the colours stray from one for each lightness, in ink and in paint
_PALEST_BLACK = 45
_BROKEN = 6.2, 4.0  # in levels: how far a stroke strays in lightness, and towards the painting's other colours
_WARMTH = 1.1  # of the skin's chroma, or a cool painting's tint would leave it grey


@dataclass(frozen=True)
class Light:
    ink: float  # how nearly the painting is one ink on one paper, which skin must then be too
    black: Planes  # its darkest colour, in YCC
    scatter: Planes  # (3, 3): from standard normal numbers to a stroke's change in Y, Cb and Cr

    @classmethod
    def of(cls, painted: Pixels, muted: bool = False) -> Self:
        """The colours of a `muted` medium must be closer still to count as one ink."""
        colours = to_ycc(resize(painted, fit(size_of(painted), 160, enlarge=False))).reshape(-1, 3)
        terms = np.c_[colours[:, 0], np.ones(len(colours))]
        stray = (colours[:, 1:] - terms @ np.linalg.lstsq(terms, colours[:, 1:])[0]).std(0).max()
        variances, axes = np.linalg.eigh(np.cov(colours[:, 1:].T, bias=True))
        scatter = np.diag([_BROKEN[0], 0, 0])
        scatter[1:, 1:] = (axes * _BROKEN[1] * np.sqrt(variances.clip(0) / (variances.max() + 100))).T
        black = colours[colours[:, 0] <= np.quantile(colours[:, 0], 0.02)].mean(0)
        ink = float(np.interp(stray * (3 if muted else 1), _INK, (1, 0)))
        return cls(ink, black * min(1, _PALEST_BLACK / (black[0] + 1)), scatter)

    def on(self, photo: Planes, painted: Planes, skin: Share) -> Planes:
        """The photo, part of the way to what the painter made of each lightness of this skin. All are in YCC."""
        own, weights = photo[..., 0], (skin + 1e-6) / (skin + 1e-6).sum()
        theirs = _curve(own, painted, weights)
        usual, their_usual = (float((plane * weights).sum()) for plane in (own, theirs[..., 0]))
        # Skin in deep shadow may be lifted further, or it would be a hole in the picture.
        lightest = _EXPOSURE[1] * usual + 22 * np.exp(-usual / 70)
        wanted = np.clip((usual + their_usual) / 2, _EXPOSURE[0] * usual, lightest)
        exposed = own * 255 / (own + (255 - own) * (usual + 1) * (256 - wanted) / ((wanted + 1) * (256 - usual)))
        shade = (theirs[..., 0] - their_usual) * min(wanted / (their_usual + 1), 1)
        own_depth, their_depth = ((np.square(plane) * weights).sum() ** 0.5 for plane in (exposed - wanted, shade))
        # A painter who flattens a face is not followed.
        light = exposed + _MODELLING * min(their_depth / (own_depth + 1e-3), 1) ** 3 * (wanted + shade - exposed)
        kept = _WARMTH * photo[..., 1:] * ((light + 10) / (own + 10)).clip(0.5, 2)[..., None]
        # A black-and-white photo has no tone of its own to keep, so it takes more of the painting's.
        chroma = float(np.hypot(*(kept * weights[..., None]).sum((0, 1))))
        most = (chroma + np.interp(chroma, (2, 5), (25, 3))) * np.interp(own / (usual + 1), (0.3, 1), _CAST)
        cast = 0.6 * (theirs[..., 1:] - kept)
        cast[..., 1] *= np.where(cast[..., 1] < 0, 0.55, 1)  # skin that loses its red turns green
        tint = cast / np.sqrt(1 + np.square(cast / most[..., None]).sum(2, keepdims=True))
        shadow = ((np.hypot(light, self.black[0]) - light) / (self.black[0] + 1)).clip(0, 1)[..., None]
        lit = (np.dstack([light, kept + tint]) + shadow * self.black).astype(np.float32)
        return lit + self.ink * (theirs - lit)


def _curve(own: Planes, painted: Planes, weights: Share) -> Planes:
    """Each pixel as the painter's mean colour for its lightness. That has no place in it, and so no motif."""
    knots = (own * ((len(_KNOTS) - 1) / 255)).round().astype(np.intp).ravel()
    sums = np.array([np.bincount(knots, (weights * plane).ravel(), len(_KNOTS)) for plane in (1, *cv2.split(painted))])
    count, *colours = sums @ (np.exp(-np.square((_KNOTS - _KNOTS[:, None]) / 14)) + 1e-12)
    return np.dstack([np.interp(own, _KNOTS, plane / count) for plane in colours]).astype(np.float32)
