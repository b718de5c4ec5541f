"""Enlarging a painting with real paint: the fine detail of like patches of the style (Freeman et al. 2002)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.finish import contours, matching
from stylehub.finish.contours import Planes
from stylehub.finish.example import NONE, ZOOM, Example, band
from stylehub.finish.matching import STEP
from stylehub.finish.quilt import Quilt
from stylehub.finish.tiles import Tile, by_tiles, shrunk
from stylehub.imaging import colour
from stylehub.imaging.picture import Pixels, Share, Size, blend, extent, fit, resize, size_of
from stylehub.imaging.upsampling import add_detail

_LARGEST_STAGE = 5.5  # a greater enlargement takes several
# Below this enlargement the finish fades, or it would break up the painting's own strokes. From it on, contours can
# be drawn at half the result's size.
FULL_ENLARGEMENT = 2.8
_TILE, _MARGIN = 44 * STEP * ZOOM, 2 * STEP * ZOOM  # whole patches
# At an edge, in thick paint and in flat colour: the unsharp mask's amount, and how far the marks roughen it.
_SHARPENING, _ROUGHENING = (4.0, 7.0), (0.8, 3.5)
_FLAT_DEPTHS = 6, 22  # in levels: the depth of marks at which a medium is wholly flat, and at which it is not at all
_OPACITY = 0.88  # of the finest marks, which the roughening of edges adds to
_DRIFT = 3  # in levels: how far the marks may move a broad colour
_REPLACED = 2.4  # the blur, in the guide's pixels, below which the style's marks may replace the painting's


@dataclass(frozen=True)
class Finish:
    examples: Callable[[int], Sequence[Example]]  # of each style, for a result of this extent
    shares: Sequence[Share]  # where each style applies, at any size
    detail: float  # see `imaging.upsampling.upsample`
    amount: float = 1.0  # of the marks
    seed: int = 0
    calm: bool = False  # takes marks only from a style's quietest places, which have no drawing

    def __call__(self, painted: Pixels, seen: Pixels, content: Pixels) -> Pixels:
        """Bring `painted`, made from the small copy `seen`, to the larger size of `content`."""
        size = size_of(content)
        if max(size) > _LARGEST_STAGE * max(size_of(painted)):
            quarter = resize(content, fit(size, max(size) / ZOOM))
            painted, seen = self(painted, seen, quarter), quarter
        factor = max(size) / max(size_of(painted))
        grid = math.ceil(size[0] / ZOOM), math.ceil(size[1] / ZOOM)
        zoom, ramp = 2 if factor >= FULL_ENLARGEMENT else ZOOM, min((factor - 1) / (FULL_ENLARGEMENT - 1), 1)
        pixel = factor * zoom / ZOOM  # a painted pixel's width, in the base's
        examples, amount = self.examples(extent(size)), self.amount * ramp**0.7
        shares = np.stack([resize(share, grid) + np.float32(1e-6) for share in self.shares])
        shares /= shares.sum(0)
        flat = float(shares.mean((1, 2)) @ np.interp([one.depths[0] for one in examples], _FLAT_DEPTHS, (1, 0)))
        base, direction = self._base(painted, seen, content, (grid[0] * zoom, grid[1] * zoom), flat > 0.99)
        guide, direction = resize(base, grid), [resize(plane, grid) for plane in direction]
        anchor = resize(painted, grid)
        quilts = self._quilts(guide, examples, _REPLACED * min(factor / ZOOM, 1) ** 1.5)

        def make(tile: Tile) -> Pixels:
            small = shrunk(tile, ZOOM)
            middle, fine = _marks(quilts, shares, guide, small)
            under = base[shrunk(tile, ZOOM // zoom)]
            under = _plus(under, resize(middle, size_of(under)), amount)
            under = contours.smoothed_along(
                under, [plane[small] for plane in direction], 0.75 * pixel * min(factor - 1, 1)
            )
            brushed = _brushed(under, fine, pixel, flat, ramp, amount)
            return _anchored(brushed, anchor[small], 2 if factor > 3 else 1)

        return by_tiles(make, size, _TILE, _MARGIN)

    def _base(
        self, painted: Pixels, seen: Pixels, content: Pixels, size: Size, ink: bool
    ) -> tuple[Pixels, list[Planes]]:
        """The painting at this size, without its grain and with some of the photo's detail; and its direction."""
        direction = contours.direction(painted)
        reach = min(max(size_of(content)) / max(size_of(painted)) - 1, 1)
        smooth = by_tiles(
            lambda tile: contours.smoothed_along(painted[tile], [plane[tile] for plane in direction], reach),
            size_of(painted),
            margin=3,
        )
        if ink:  # a network leaves coloured fringes along black lines
            smooth = colour.with_luminance(contours.blurred(smooth, 2.5), smooth)
        base = cv2.resize(smooth, size, interpolation=cv2.INTER_CUBIC)
        if self.detail:
            add_detail(base, painted, seen, resize(content, size), self.detail)
        return base, direction

    def _quilts(self, guide: Pixels, examples: Sequence[Example], sigma: float) -> list[Quilt]:
        wanted = matching.describe(cv2.copyMakeBorder(guide, 0, 2 * STEP, 0, 2 * STEP, cv2.BORDER_REPLICATE), STEP)
        random = np.random.default_rng(self.seed)
        return [
            Quilt(one, *matching.match(wanted, one.descriptors, one.calm if self.calm else one.usable, random), sigma)
            for one in examples
        ]


def _marks(quilts: Sequence[Quilt], shares: Planes, guide: Pixels, tile: Tile) -> Sequence[Pixels]:
    """The styles' two bands, each as a running mean by their shares."""
    (so_far, bands), *others = (
        (share[tile], quilt.marks(guide, tile))
        for quilt, share in zip(quilts, shares, strict=True)
        if share[tile].max() > 0.002
    )
    for share, more in others:
        so_far = so_far + share
        part = cv2.convertScaleAbs(share / so_far, alpha=255)
        bands = blend(bands[0], more[0], part), blend(bands[1], more[1], resize(part, size_of(more[1])))
    return bands


def _brushed(under: Pixels, fine: Pixels, pixel: float, flat: float, ramp: float, amount: float) -> Pixels:
    """Each pixel of a soft edge goes to one side or the other, as the marks tip it, and so the edge is a brush's."""
    size = size_of(fine)
    sharpening, roughening = (float(np.interp(flat, (0, 1), ends)) for ends in (_SHARPENING, _ROUGHENING))
    sharp = _plus(under, band(under, contours.blurred(under, 0.75 * pixel), 0.6), sharpening * ramp)
    around = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)) if ramp == 1 else np.ones((3, 3), np.uint8)
    low, high = (cv2.resize(extreme(under, around), size) for extreme in (cv2.erode, cv2.dilate))
    tipped = _plus(resize(sharp, size), fine, roughening * amount)
    return _plus(cv2.min(cv2.max(tipped, low, tipped), high, tipped), fine, _OPACITY * amount)


def _anchored(finished: Pixels, guide: Pixels, distance: int) -> Pixels:
    """From a distance, the picture stays the one that was painted."""
    size = fit(size_of(guide), max(size_of(guide)) / distance)
    seen, wanted = resize(finished, size), resize(guide, size).astype(np.int16)
    drift = seen.clip(wanted - _DRIFT, wanted + _DRIFT) - seen
    return cv2.add(finished, cv2.resize(drift, size_of(finished)), dtype=cv2.CV_8U)


def _plus(rgb: Pixels, band: Pixels, amount: float) -> Pixels:
    return cv2.addWeighted(rgb, 1, band, amount, -NONE * amount)
