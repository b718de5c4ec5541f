"""Bringing a coarse mask to a photo's size, along the photo's own edges."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging.picture import Picture, Pixels, Share, enlarged_part, fit, resize, size_of

_COLOURS_AT = 256  # the long side at which the colours on either side of a border are found
_SURE = 2.0  # log-odds from which a place lends its colour
_NOISE = 10.0  # in levels: a smaller difference in colour says little
_GAIN, _SWAY = 1.5, 0.7  # of the colour's vote, and the most that it moves a pixel
_SLOPES = 0.45, 0.12  # of opacity against log-odds: where colour says nothing, and where it is clear
_LIMIT = 6.0  # log-odds that no colour overrules
_TILE = 128


def refine(coarse: Share, rgb: Pixels) -> Pixels:
    """`coarse` holds probabilities, at any size.

    Near a border, a pixel is a mix of the colours that lie surely inside and surely outside (Smith and Blinn 1996).
    Where those differ, its place between them is its opacity, and so hair and twigs come out. Elsewhere the coarse
    border stands.
    """
    coarse = coarse.astype(np.float32).clip(1e-3, 1 - 1e-3)
    odds, size = np.log(coarse / (1 - coarse)), size_of(rgb)
    model = _colour_model(odds, resize(rgb, fit(size, _COLOURS_AT, enlarge=False)))
    matte = np.empty(rgb.shape[:2], np.uint8)
    for top in range(0, size[1], _TILE):
        for left in range(0, size[0], _TILE):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            matte[tile] = _opacity(odds, model, rgb, tile)
    return matte


def _colour_model(odds: Share, rgb: Pixels) -> list[NDArray[Any]]:
    """At each place: the affine map from a colour to its vote, and how far that can be trusted."""
    odds, sides, scatter = resize(odds, size_of(rgb)), [], np.float32(_NOISE**2)
    for sign in (1, -1):
        sure = cv2.erode((sign * odds > _SURE).view(np.uint8), np.ones((3, 3), np.uint8))
        mean = cv2.blur(Picture(rgb, sure).filled().rgb, (5, 5))
        spread = cv2.blur(Picture(cv2.absdiff(rgb, mean), sure).filled().rgb, (9, 9)).astype(np.float32)
        sides.append(mean.astype(np.float32) if sure.any() else np.full(rgb.shape, np.nan, np.float32))
        scatter = scatter + np.square(spread).sum(2)
    middle, apart = np.nan_to_num((sides[0] + sides[1]) / 2), np.nan_to_num(sides[0] - sides[1])
    distance = np.square(apart).sum(2)
    slope = _GAIN * apart / (distance + 3 * scatter)[..., None]
    return [np.dstack([slope, -(slope * middle).sum(2)]), distance / (distance + 3 * scatter)]


def _opacity(odds: Share, model: list[NDArray[Any]], rgb: Pixels, tile: tuple[slice, slice]) -> Pixels | int:
    odds = enlarged_part(odds, rgb, tile)
    if (low := odds.min()) > _LIMIT or odds.max() < -_LIMIT:
        return 255 * int(low > 0)
    affine, trust = (enlarged_part(planes, rgb, tile) for planes in model)
    vote = cv2.transform(
        affine * cv2.cvtColor(rgb[tile], cv2.COLOR_RGB2RGBA).clip(0, (255, 255, 255, 1)), np.ones((1, 4))
    )
    sure = odds / _LIMIT
    prior = odds * (_SLOPES[0] + trust * (_SLOPES[1] - _SLOPES[0])) + _SWAY * sure * sure * sure
    return cv2.convertScaleAbs((0.5 + prior + (trust * vote).clip(-_SWAY, _SWAY)).clip(0, 1), alpha=255)
