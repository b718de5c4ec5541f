"""Painting the people in a finished picture again, as a portraitist would: in finer strokes, and with no motifs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.finish import FULL_ENLARGEMENT, Finish
from stylehub.finish.contours import Planes, blurred, direction, drawn_out, structure_tensor
from stylehub.finish.toning import held, simplified
from stylehub.imaging.colour import from_ycc, to_ycc
from stylehub.imaging.matting import refine
from stylehub.imaging.picture import Pixels, Share, blend, extent, fit, resize, size_of
from stylehub.imaging.upsampling import upsample
from stylehub.portrait import prints, strokes
from stylehub.portrait.light import Light
from stylehub.portrait.sitters import Sitter

_FACE, _MAX_PIXELS = 280, 1e6  # a face's side where it is painted, unless it is smaller or its box this large
_WIDTHS = np.array([16, 7.5, 3.5])  # of the strokes on such a face
_FEATURES = 0.85  # how far eyes and mouth are spared the strokes
_MARKS = 0.85, 0.45  # of the style's own in the finish, on a large face and on a small one
_HAIR = np.array([0.35, 0.6, 0.6], np.float32)  # how far the rest of a head takes its own Y, Cb and Cr back
_GREY = np.array([128, 0, 0], np.float32)
# In levels, in paint and in ink: how deep the painter's marks may be on bare skin, and how much deeper at a contour.
_DEPTH, _CONTOUR = (6, 13), (3.5, 25)


@dataclass(frozen=True)
class Portrait:
    amount: float
    brushwork: float  # see `toning.brushwork`
    stroke_size: float
    seed: int
    finish: Finish | None
    outlines: float = 0  # as in a card. Such a model makes prints, where skin is flat and has no strokes

    def __call__(self, layer: Pixels, photo: Pixels, sitters: Sequence[Sitter]) -> Pixels:
        """`layer` is a painting of `photo`, at its size. What is not a person stays exactly as it is."""
        size, light, result = size_of(layer), Light.of(layer, muted=self.outlines > 0), layer.copy()
        for sitter in sitters:
            if layer[place := sitter.place(size)].size:
                result[place] = self._repainted(result[place], photo[place], sitter, light, extent(size))
        return result

    def _repainted(self, layer: Pixels, photo: Pixels, sitter: Sitter, light: Light, whole_extent: int) -> Pixels:
        size = size_of(layer)
        zoom = min(1, _FACE / (sitter.face * size[0]), (_MAX_PIXELS / math.prod(size)) ** 0.5)
        work, scale = fit(size, max(size) * zoom), max(zoom * sitter.face * size[0] / _FACE, 0.15)
        seen, painted = resize(photo, work), to_ycc(resize(layer, work))
        own, person = to_ycc(seen), refine(sitter.person, seen) / np.float32(255)
        head, skin = resize(sitter.head, work) * person, _cover(sitter, own) * person
        lit, printed = light.on(own, painted, skin), self.outlines * self.brushwork
        features = resize(sitter.features, work)
        if printed:
            lit = prints.flattened(lit, skin, features, printed)
        simple = simplified(from_ycc(lit))
        widths = (_WIDTHS * scale**0.75 * self.stroke_size**0.5).clip(1).tolist()
        rough, covered = strokes.repaint(simple, skin, widths, light.scatter, np.random.default_rng(self.seed))
        share = (self.brushwork - printed) * (1 - light.ink)
        between = (1.5 * blurred(features, 22 * scale)).clip(0, 0.45)  # the nose lies there
        spared = cv2.convertScaleAbs(np.maximum(blurred(features, 2 * scale), between), alpha=255 * _FEATURES)
        crisp = cv2.addWeighted(simple, 1.6, blurred(simple, 2.5 * scale), -0.6, 0)
        base = blend(cv2.addWeighted(rough, share, simple, 1 - share, 0), crisp, spared)
        base = from_ycc(to_ycc(base) + (1 - printed) * _painters_marks(painted, lit, light.ink, scale))
        finished = upsample(base, seen, photo, 0.5)
        if self.finish:
            # On a face that is large in pixels, the marks are small beside an eye, and may be bolder.
            marked = _marked(self.finish, resize(base, size), whole_extent, float(np.interp(zoom, (0.3, 1), _MARKS)))
            finished = blend(marked, finished, resize(cv2.convertScaleAbs(spared, alpha=zoom**0.6), size))
        if printed:
            finished = prints.outlined(finished, seen, scale, printed)
        # Skin ends where a stroke ends, and the hair beside it takes its own colours by degrees, so no border shows.
        shift = blurred((lit - painted) * person[..., None], 6 * scale) / (blurred(person, 6 * scale) + 1e-3)[..., None]
        shifted = from_ycc(_GREY + shift * head[..., None] * _HAIR * self.amount * (1 - light.ink))
        opacity = (1 - light.ink) * blurred(covered * person, 1.5 * scale) + 255 * light.ink * blurred(skin, 4 * scale)
        under = cv2.addWeighted(layer, 1, resize(shifted, size), 1, -128)
        return blend(under, finished, resize(cv2.convertScaleAbs(opacity, alpha=self.amount), size))


def _marked(finish: Finish, base: Pixels, whole_extent: int, amount: float) -> Pixels:
    """The finish works by enlarging, so it is given a small copy, and `base` for its detail."""
    small = resize(base, fit(size_of(base), max(size_of(base)) / (FULL_ENLARGEMENT + 0.1)))
    shares = [share.mean(keepdims=True) for share in finish.shares]
    gentle = Finish(lambda _: finish.examples(whole_extent), shares, 1, amount * finish.amount, finish.seed, calm=True)
    return gentle(small, small, base)


def _cover(sitter: Sitter, own: Planes) -> Share:
    """In black and white the heads miss necks and ears, so there all that is near a face counts as skin."""
    skin, head = (resize(plane, size_of(own)) for plane in (sitter.skin, sitter.head))
    chroma = (np.abs(own[..., 1:]).sum(2) * skin).sum() / (skin.sum() + 1e-6)
    return np.maximum(((skin - 0.25) / 0.4).clip(0, 1), head * np.float32(np.interp(chroma, (3, 6), (1, 0))))


def _painters_marks(painted: Planes, lit: Planes, ink: float, scale: float) -> Planes:
    """What the painter added, held faint but for the lines that draw the sitter's own contours."""
    marks, forms = (one - blurred(one, (3 + 12 * ink) * scale) for one in (painted - lit, lit[..., 0]))
    edges = np.sqrt(structure_tensor(lit[..., 0], 1.5 * scale)[0]) * scale**0.5
    marks = drawn_out(marks, direction(from_ycc(lit), 3 * scale), scale * (1 - ink))
    agrees = (blurred(np.minimum(marks[..., 0], 0) * forms, 2 * scale) / 10 + ink).clip(0, 1)
    depth = np.interp(ink, (0, 1), _DEPTH) + np.interp(ink, (0, 1), _CONTOUR) * (edges - 1.5).clip(0, 8) * agrees
    return held(marks, np.dstack([depth, 1.5 + depth / 5, 1.5 + depth / 5]).astype(np.float32))
