"""Colours that are given by tags (ITU-T H.273) and not by a profile: wide gamuts and high dynamic range.

Phones record both by default, and read as they stand they look washed out. FFmpeg's own mapping leaves faces dim.
"""

import functools
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from stylehub.imaging.picture import Pixels, from_levels, strips

LINEAR, SRGB_CURVE, PQ, HLG = 8, 13, 16, 18
_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_P3 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]])
_TO_BT709 = {1: np.eye(3), 9: _BT2020, 11: _P3, 12: _P3}  # by the code of the primaries
_WHITE_NITS = 203  # of paper and subtitles (ITU-R BT.2408)
_KNEE = 0.6  # light below this share of white is kept, and all above is pressed into the room that is left
_HEADROOM = 8  # the brightest light that is told apart, as a multiple of white
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])


class Tags(NamedTuple):
    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_plain(self) -> bool:
        """Whether viewers show it as they would sRGB."""
        return not self.is_hdr and self.transfer != LINEAR and self.primaries not in _TO_BT709.keys() - {1}

    @property
    def is_display_p3(self) -> bool:
        return self.primaries in (11, 12) and not self.is_hdr and self.transfer != LINEAR


SRGB = Tags(1, SRGB_CURVE)


def to_standard(signal: NDArray[Any], tags: Tags, video: bool = False, depth: DTypeLike = np.uint8) -> Pixels:
    """From RGB of 8 or 16 bits to sRGB, or to video's BT.709, whose displays have a gamma of 2.4."""
    gamma = video and tags.transfer != SRGB_CURVE
    matrix = _TO_BT709.get(tags.primaries, _BT2020 if tags.is_hdr else np.eye(3))
    matrix = matrix * 65535 / (_HEADROOM * _WHITE_NITS if tags.is_hdr else 1)
    to_light, to_display = _light_table(tags.transfer, gamma), _display_table(tags.is_hdr, gamma, np.dtype(depth))
    result = np.empty(signal.shape, depth)
    for strip in strips(signal):
        light = (to_light if signal.itemsize == 2 else to_light[::257]).take(signal[strip])
        if tags.transfer == HLG:  # it records the scene's light, which a 1000-nit display raises to the power 1.2
            light *= (cv2.transform(light, _LUMINANCE) ** 0.2 * 1000)[..., None]
        result[strip] = to_display.take(cv2.transform(light, matrix).clip(0, 65535).astype(np.uint16))
    return result


@functools.cache
def _light_table(transfer: int, gamma: bool) -> NDArray[Any]:
    signal = np.linspace(0, 1, 65536, dtype=np.float32)
    if transfer == HLG:
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    if transfer == LINEAR:
        return signal
    return signal**2.4 if gamma else np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@functools.cache
def _display_table(hdr: bool, gamma: bool, depth: np.dtype[Any]) -> Pixels:
    light = np.linspace(0, _HEADROOM if hdr else 1, 65536)
    if hdr:
        excess = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
        light = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    signal = np.interp(light, _light_table(SRGB_CURVE, gamma), np.linspace(0, 255, 65536))
    return from_levels(signal.astype(np.float32)[None], depth)[0]
