"""Bringing a result from the size at which it was painted up to the size that was asked for."""

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Pixels, Size, fit, from_levels, level, resize, size_of, to_levels

DENOISING, FLAT_VARIANCE = 12, 20  # in levels
STEEPENING, BLUR = 1.5, 0.55  # the unsharp mask's amount, and its radius in painted pixels


def upsample(painted: Pixels, seen: Pixels, content: Pixels, detail: float) -> Pixels:
    """Bring `painted`, made from the small copy `seen`, to the size of `content`.

    `detail` is how much of the content's own fine structure to put back: all of it for a result that should stay
    a photograph, little for a painting.
    """
    size = size_of(content)
    factor = max(size) / max(size_of(painted))
    if factor <= 1:
        return resize(painted, size)
    middle = middle_size(size_of(painted), size)
    denoised = _denoise(painted, DENOISING * min(factor - 1, 1))
    result = resize(_steepen(resize(denoised, middle), max(middle) / max(size_of(painted))), size)
    if detail:
        add_detail(result, painted, seen, content, detail)
    return result


def middle_size(painted: Size, size: Size) -> Size:
    """Where edges are steepened: at twice the painted size if the result is well past that. No branch, for export."""
    past = min(max(2 * max(size) - 5 * max(painted), 0), 1)
    return fit(size, max(size) + past * (2 * max(painted) - max(size)))


def _denoise(painted: Pixels, levels: float) -> Pixels:
    if level(painted) == 1:
        return cv2.bilateralFilter(painted, 3, levels, 1)
    return from_levels(cv2.bilateralFilter(to_levels(painted), 3, levels, 1), painted.dtype)


def _steepen(enlarged: Pixels, factor: float) -> Pixels:
    """An unsharp mask held within each pixel's neighbours, so that edges tighten without a halo."""
    amount = STEEPENING * min(factor - 1, 1)
    sharp = cv2.addWeighted(enlarged, 1 + amount, cv2.GaussianBlur(enlarged, (5, 5), BLUR * factor), -amount, 0)
    neighbours = np.ones((3, 3), np.uint8)
    return cv2.min(cv2.max(sharp, cv2.erode(enlarged, neighbours)), cv2.dilate(enlarged, neighbours))


def _agreement(painted: Pixels, seen: Pixels) -> np.ndarray:
    """The guided filter's slope (He et al. 2010): how strongly the result follows the content's edges, locally."""
    before, after = (to_levels(luminance(picture)) for picture in (seen, painted))
    mean_before, mean_after, square, product = (
        cv2.blur(plane, (5, 5)) for plane in (before, after, before * before, before * after)
    )
    slope = (product - mean_before * mean_after) / (square - mean_before * mean_before + FLAT_VARIANCE)
    return cv2.blur(slope, (3, 3)).clip(0, 1.5)


def add_detail(result: Pixels, painted: Pixels, seen: Pixels, content: Pixels, detail: float) -> None:
    """Add to `result` what `content` has and `seen` lacks, where `painted` follows `seen`."""
    size, gain = size_of(content), _agreement(painted, seen) * detail
    signed, unsigned = (cv2.CV_16S, cv2.CV_8U) if level(result) == 1 else (cv2.CV_32F, cv2.CV_16U)
    lost = cv2.subtract(
        luminance(content), cv2.resize(luminance(seen), size, interpolation=cv2.INTER_CUBIC), dtype=signed
    )
    lost = cv2.multiply(lost, resize(cv2.convertScaleAbs(gain, alpha=128), size), scale=1 / 128, dtype=signed)
    for top in range(0, len(result), 128):
        strip = slice(top, top + 128)
        result[strip] = cv2.add(result[strip], cv2.merge([lost[strip]] * 3), dtype=unsigned)
