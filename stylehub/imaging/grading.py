"""Giving a picture other colour statistics, pixel by pixel, without clipping or banding."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging.picture import Levels, Picture, Pixels, at_depth, from_levels, level, strips, to_levels

ColourMap = Callable[[Levels], Levels]  # from (height, width, 3) float32 to the same; may overwrite its argument

_SAMPLES = 2**16
_WIDEST_SHOULDER = 32.0  # levels at each end of the range that make room for what falls outside it


def sample(picture: Picture) -> tuple[Pixels, NDArray[Any]]:
    """A row of visible colours as bytes, spread evenly over the picture, and how much each counts, summing to 1."""
    pixels = picture.rgb.reshape(-1, 3)
    opacity = None if picture.is_uniformly_opaque else picture.alpha.ravel()  # type: ignore[union-attr]
    if opacity is not None:
        pixels, opacity = pixels.compress(opacity, axis=0), opacity[opacity > 0]
    chosen = np.arange(min(len(pixels), _SAMPLES))
    if len(pixels) > _SAMPLES:
        # One pixel from each stretch, at an irrational offset, so that no pattern can line up with the samples.
        golden = chosen * 0.6180339887
        chosen = ((chosen + golden - np.floor(golden)) * (len(pixels) / _SAMPLES)).astype(np.intp)
    weights = np.ones(len(chosen)) if opacity is None else opacity[chosen]
    return at_depth(pixels.take(chosen, axis=0)[None], np.uint8), weights / weights.sum()


def apply_map(rgb: Pixels, colour_map: ColourMap, colours: Pixels) -> Pixels:
    """Map every pixel. If the sampled `colours` land outside 0..255, the ends of the range bend to take them in."""
    landed = np.sort(colour_map(colours[:, :: colours.shape[1] // 4096 + 1].astype(np.float32)), axis=None)
    outliers = len(landed) // 500
    below, above = -float(landed[outliers]), float(landed[-1 - outliers]) - 255
    result = np.empty(rgb.shape, rgb.dtype)
    for strip in strips(rgb, 2**14):
        levels = colour_map(to_levels(rgb[strip]))
        if above > 1:
            _bend(levels, 255, above)
        if below > 1:
            _bend(levels, 0, -below)
        from_levels(levels, rgb.dtype, result[strip])
    return result


def _bend(levels: Levels, end: float, overshoot: float) -> None:
    """A hyperbola that leaves the identity smoothly just short of `end`, and takes `end + overshoot` to `end`."""
    width = max(-_WIDEST_SHOULDER, min(overshoot, _WIDEST_SHOULDER))
    past = levels - (end - width)
    cv2.threshold(past, 0, 0, cv2.THRESH_TOZERO if overshoot > 0 else cv2.THRESH_TRUNC, past)
    lost = past * past
    past += width * (width + overshoot) / overshoot
    lost /= past
    levels -= lost


def histogram(values: Pixels, weights: NDArray[Any] | None = None) -> NDArray[Any]:
    """The share of each of the 256 levels."""
    counts = np.bincount(values.ravel(), None if weights is None else weights.ravel(), 256)
    return counts / counts.sum()


def matching_curve(source: NDArray[Any], target: NDArray[Any], max_gain: float) -> NDArray[Any]:
    """Where each level goes to turn one histogram into another, by a rising curve no steeper than `max_gain`."""
    levels, used, offered = np.arange(256), np.flatnonzero(source), np.flatnonzero(target)
    # A level goes where its middle pixel does. The target's pixels are spread evenly within each of its levels.
    ranks = (source.cumsum() - source / 2)[used]
    found = offered[np.searchsorted(target.cumsum()[offered], ranks).clip(max=len(offered) - 1)]
    exact = found + 0.5 - (target.cumsum()[found] - ranks) / target[found]
    # Less a ramp of the steepest slope allowed, the curve has to fall: the nearest such is an isotonic regression.
    ramp = max_gain * used
    curve = np.interp(levels, used, ramp - _isotonic(ramp - exact, source[used]))
    # Levels too rare to have been sampled, such as a star's, keep their distance from the rest.
    return (curve + levels - levels.clip(used[0], used[-1])).clip(offered[0], offered[-1])


def _isotonic(values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """The rising sequence nearest to `values`, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        length = 1
        while pools and pools[-1][0] > mean:
            last_mean, last_weight, last_length = pools.pop()
            mean = (mean * weight + last_mean * last_weight) / (weight + last_weight)
            weight, length = weight + last_weight, length + last_length
        pools.append((mean, weight, length))
    return np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])


def look_up(pixels: Pixels, table: NDArray[Any]) -> NDArray[Any]:
    """The table has a row for each value of the pixels' depth, and a column for each channel if they have several."""
    return cv2.LUT(pixels, table[:, None])


def apply_curves(rgb: Pixels, curves: NDArray[Any]) -> Pixels:
    """Send each channel through its column of `curves`, as `matching_curve` gives them.

    Where a curve is steep, one byte in stands for several out. Each pixel takes the one nearest to the mean of its
    neighbours, so that a smooth sky stays smooth instead of breaking into bands.
    """
    if level(rgb) > 1:
        fine = np.stack([np.interp(np.arange(65536) / 257, np.arange(256), curve) for curve in curves.T], 1)
        return look_up(rgb, from_levels(fine.astype(np.float32), rgb.dtype))
    middle = np.rint(curves)
    edges = np.concatenate([curves[:1], (curves[1:] + curves[:-1]) / 2, curves[-1:]])
    lowest, highest = np.minimum(np.ceil(edges[:-1]), middle), np.maximum(np.floor(edges[1:]), middle)

    def through(table: NDArray[Any]) -> Pixels:
        return look_up(rgb, table.clip(0, 255).astype(np.uint8))

    result = cv2.blur(through(middle), (9, 9))
    return cv2.min(cv2.max(result, through(lowest), result), through(highest), result)
