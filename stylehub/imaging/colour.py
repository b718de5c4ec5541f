"""Luminance and grey."""

import cv2

from stylehub.imaging.picture import Pixels


def luminance(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def to_grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(luminance(rgb), cv2.COLOR_GRAY2RGB)


def is_grey(rgb: Pixels) -> bool:
    # The sparse look settles nearly every colour picture without a full pass.
    return all(cv2.norm(part, to_grey(part), cv2.NORM_INF) <= 1 for part in (rgb[::16, ::16], rgb))


def with_luminance(colours: Pixels, light: Pixels) -> Pixels:
    """The chroma of one picture under the luminance of another (Gatys et al. 2016, luminance-only transfer)."""
    channels = cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb)
    channels[..., 0] = luminance(light)
    return cv2.cvtColor(channels, cv2.COLOR_YCrCb2RGB)
