"""Pixels as a file holds them, at their own depth and in their own colours, and their conversion to 8-bit sRGB."""

import functools
import io
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image, ImageCms

from stylehub.imaging import cicp
from stylehub.imaging.picture import Picture, Pixels, strips

_TYPES = {"uchar": "u1", "char": "i1", "ushort": "u2", "short": "i2", "uint": "u4", "int": "i4", "float": "f4"}
_SPACES = {1: ("GRAY", "b-w", "grey16"), 3: ("RGB ", "srgb", "rgb16"), 4: ("CMYK", "cmyk", "cmyk")}


@dataclass(frozen=True, eq=False)
class Raster:
    samples: NDArray[Any]  # (height, width, channels): grey, RGB or CMYK, then any opacity; uint8 or uint16
    colours: int  # how many of the channels are colour
    profile: bytes | None = None  # ICC
    tags: cicp.Tags = cicp.SRGB  # what says the colours where no profile does

    @classmethod
    def of(cls, samples: NDArray[Any], **colour_space: Any) -> Self:
        """From grey or RGB, with or without opacity."""
        samples = np.atleast_3d(samples)
        return cls(samples, 1 if samples.shape[2] < 3 else 3, **colour_space)

    def turned(self, orientation: Any) -> Self:
        """Upright, given the EXIF orientation."""
        if orientation not in range(2, 9):
            return self
        image = _to_vips(self.samples).copy()
        image.set_type(pyvips.GValue.gint_type, "orientation", int(orientation))
        return replace(self, samples=from_vips(image.autorot()))

    def picture(self) -> Picture:
        colour = self.samples[..., : self.colours]
        alpha = _to_bytes(self.samples[..., self.colours]) if self.samples.shape[2] > self.colours else None
        if self.profile and not self.tags.is_hdr:
            if _changes_colours(self.profile, self.colours):
                return Picture(_through(self.profile, colour), alpha)
        elif not self.tags.is_plain and self.colours < 4:
            return Picture(cicp.to_standard(colour if self.colours == 3 else colour.repeat(3, 2), self.tags), alpha)
        levels = _to_bytes(colour)
        if self.colours == 4:
            levels = np.asarray(Image.frombytes("CMYK", levels.shape[1::-1], levels.tobytes()).convert("RGB"))
        return Picture(cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB) if self.colours == 1 else levels, alpha)


def from_vips(image: pyvips.Image) -> NDArray[Any]:
    """Computed on this thread: libvips's own threads would be missing, and waited for, in a forked process."""
    array = np.empty((image.height, image.width, image.bands), _TYPES.get(image.format, "f8"))
    region = pyvips.Region.new(image)
    for strip in strips(array):
        rows = array[strip]
        rows[:] = np.frombuffer(region.fetch(0, strip.start, image.width, len(rows)), array.dtype).reshape(rows.shape)
    return array


def _to_vips(samples: NDArray[Any]) -> pyvips.Image:
    height, width, channels = samples.shape
    kind = "uchar" if samples.itemsize == 1 else "ushort"
    return pyvips.Image.new_from_memory(np.ascontiguousarray(samples).data, width, height, channels, kind)


def _to_bytes(samples: NDArray[Any]) -> Pixels:
    return np.ascontiguousarray(samples) if samples.itemsize == 1 else cv2.convertScaleAbs(samples, alpha=1 / 257)


def _through(profile: bytes, colour: NDArray[Any]) -> Pixels:
    image = _to_vips(colour).copy(interpretation=_SPACES[colour.shape[2]][colour.itemsize])
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return from_vips(image.icc_transform("srgb", embedded=True, intent="perceptual", depth=8))


@functools.lru_cache(8)
def _changes_colours(profile: bytes, colours: int) -> bool:
    """Judged by what the profile does, since its name says nothing. Viewers ignore a broken or misplaced one."""
    lattice = np.indices((9,) * colours).reshape(colours, 1, -1).T * 255 // 8
    try:
        if ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space != _SPACES[colours][0]:
            return False
        converted = _through(profile, lattice.astype(np.uint8))
    except (OSError, ValueError, pyvips.Error):
        return False
    return colours == 4 or bool(np.abs(converted - lattice).max() > 1)
