"""High-dynamic-range video (ITU-R BT.2100) in ordinary colours.

Phones record it by default, and read as it stands it looks washed out. FFmpeg's own mapping leaves faces dim.
"""

import functools
from typing import Literal

import cv2
import numpy as np

from stylehub.imaging.picture import Pixels

Curve = Literal["hlg", "pq"]
_WHITE_NITS = 203  # of paper and subtitles (ITU-R BT.2408)
_KNEE = 0.6  # light below this share of white is kept, and all above is pressed into the room that is left
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_STEPS = 8192  # to white, in the table of the display curve


def to_standard(signal: np.ndarray, curve: Curve) -> Pixels:
    """From 16-bit BT.2020 RGB."""
    light = _light_table(curve).take(signal)
    if curve == "hlg":  # it records the scene's light, which a 1000-nit display raises to the power 1.2
        light *= (cv2.transform(light, _LUMINANCE) ** 0.2 * 1000)[..., None]
    steps = cv2.transform(light, _TO_BT709 * _STEPS / _WHITE_NITS).clip(0, 65535).astype(np.uint16)
    return _display_table().take(steps)


@functools.cache
def _light_table(curve: Curve) -> np.ndarray:
    signal = np.linspace(0, 1, 65536, dtype=np.float32)
    if curve == "hlg":
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


@functools.cache
def _display_table() -> Pixels:
    light = np.arange(65536) / _STEPS
    excess = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
    shown = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    return np.round(255 * shown ** (1 / 2.4)).astype(np.uint8)
