"""Luminance, chroma and grey."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from stylehub.imaging.picture import Levels, Pixels, Size, from_levels, level, resize, size_of, to_levels

_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
FROM_YCC = np.linalg.inv(_TO_YCC)


def luminance(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def to_grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(luminance(rgb), cv2.COLOR_GRAY2RGB)


def is_grey(rgb: Pixels) -> bool:
    # The sparse look settles nearly every colour picture without a full pass.
    return all(cv2.norm(part, to_grey(part), cv2.NORM_INF) <= level(rgb) for part in (rgb[::16, ::16], rgb))


def with_luminance(colours: Pixels, light: Pixels) -> Pixels:
    """The chroma of one picture under the luminance of another (Gatys et al. 2016, luminance-only transfer)."""
    channels = cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb)
    channels[..., 0] = luminance(light)
    return cv2.cvtColor(channels, cv2.COLOR_YCrCb2RGB)


def with_broad_colours(rgb: Pixels, model: Pixels, size: Size) -> Pixels:
    """A picture that, shrunk to `size`, looks as the model does."""
    drift = cv2.subtract(resize(model, size), resize(rgb, size), dtype=cv2.CV_16S)
    return cv2.add(rgb, cv2.resize(drift, size_of(rgb)), dtype=cv2.CV_8U)


def to_ycc(rgb: Pixels) -> NDArray[Any]:
    """Luminance and two colour differences, as float32 levels. Grey has differences of 0."""
    return cv2.transform(to_levels(rgb), _TO_YCC)


def from_ycc(ycc: NDArray[Any], depth: DTypeLike = np.uint8) -> Pixels:
    return from_levels(cv2.transform(ycc, FROM_YCC), depth)


def relit(rgb: Pixels, light: Levels) -> Pixels:
    """At another luminance. Colour follows the light down. On the way up it grows less, and fades into white."""
    before, *chroma = cv2.split(to_ycc(rgb))
    ratio = (light + 8) / (before + 8)
    gain = np.minimum(ratio, np.sqrt(ratio * (263 - light) / (263 - before))).clip(0, 1.5)
    return from_ycc(cv2.merge([light, *(plane * gain for plane in chroma)]), rgb.dtype)
