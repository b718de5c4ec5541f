"""Pixels as a file holds them, at their own depth and in their own colours, and their conversion to and from sRGB."""

import functools
import io
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import pyvips
from numpy.typing import DTypeLike, NDArray
from PIL import Image, ImageCms

from stylehub.imaging import cicp
from stylehub.imaging.picture import Picture, Pixels, at_depth, strips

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

    @classmethod
    def of_picture(cls, picture: Picture) -> Self:
        rgb, alpha = picture.rgb, picture.alpha
        return cls.of(rgb if alpha is None else cv2.merge([*cv2.split(rgb), at_depth(alpha, rgb.dtype)]))

    @property
    def rgb_profile(self) -> bytes | None:
        """A profile of these colours that a result can be given too."""
        if self.colours != 3 or self.tags.is_hdr:
            return None
        if self.profile:
            return self.profile if _is_writable(self.profile) else None
        return built_in_profile("p3") if self.tags.is_display_p3 else None

    def turned(self, orientation: Any) -> Self:
        """Upright, given the EXIF orientation."""
        if orientation not in range(2, 9):
            return self
        image = _to_vips(self.samples).copy()
        image.set_type(pyvips.GValue.gint_type, "orientation", int(orientation))
        return replace(self, samples=from_vips(image.autorot()))

    def picture(self, deep: bool = False) -> Picture:
        """In sRGB: as bytes, or if `deep` at the depth of the samples."""
        colour, depth = self.samples[..., : self.colours], self.samples.dtype if deep else np.uint8
        alpha = _plain(self.samples[..., self.colours], np.uint8) if self.samples.shape[2] > self.colours else None
        if self.profile and not self.tags.is_hdr:
            if changes_colours(self.profile, self.colours):
                return Picture(_to_srgb(colour, self.profile, depth), alpha)
        elif not self.tags.is_plain and self.colours < 4:
            signal = colour if self.colours == 3 else colour.repeat(3, 2)
            return Picture(cicp.to_standard(signal, self.tags, depth=depth), alpha)
        levels = _plain(colour, depth if self.colours < 4 else np.uint8)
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


def _plain(samples: NDArray[Any], depth: DTypeLike) -> Pixels:
    return np.ascontiguousarray(at_depth(samples, depth))


@functools.cache
def built_in_profile(name: str) -> bytes:
    """Of libvips: srgb or p3."""
    return bytes(pyvips.Image.profile_load(name))


def _to_srgb(colour: NDArray[Any], profile: bytes, depth: DTypeLike = np.uint8) -> Pixels:
    image = _to_vips(colour).copy(interpretation=_SPACES[colour.shape[2]][colour.itemsize])
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return from_vips(
        image.icc_transform("srgb", embedded=True, intent="perceptual", depth=8 * np.dtype(depth).itemsize)
    )


def from_srgb(rgb: Pixels, profile: bytes) -> Pixels:
    """Into an RGB profile's colours, at the same depth."""
    image = _to_vips(rgb).copy(interpretation=_SPACES[3][rgb.itemsize])
    with tempfile.TemporaryDirectory() as folder:  # libvips takes this one from a file only
        (path := Path(folder, "own.icc")).write_bytes(profile)
        return from_vips(
            image.icc_transform(str(path), input_profile="srgb", intent="perceptual", depth=8 * rgb.itemsize)
        )


@functools.lru_cache(8)
def _is_writable(profile: bytes) -> bool:
    """A scanner's profile, for one, leads only out of its colours."""
    try:
        return from_srgb(np.zeros((1, 1, 3), np.uint8), profile).shape[2] == 3
    except pyvips.Error:
        return False


@functools.lru_cache(8)
def changes_colours(profile: bytes, colours: int) -> bool:
    """Judged by what the profile does, since its name says nothing. Viewers ignore a broken or misplaced one."""
    lattice = np.indices((9,) * colours).reshape(colours, 1, -1).T * 255 // 8
    try:
        if ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space != _SPACES[colours][0]:
            return False
        converted = _to_srgb(lattice.astype(np.uint8), profile)
    except (OSError, ValueError, pyvips.Error):
        return False
    return colours == 4 or bool(np.abs(converted - lattice).max() > 1)
