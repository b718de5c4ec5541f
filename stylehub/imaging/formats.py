"""The formats that are read: how each is recognised, and which library decodes it."""

import contextlib
import io
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pillow_heif
import pyvips
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)
from PIL.ExifTags import Base as Tag

from stylehub.errors import PictureError
from stylehub.imaging import cicp
from stylehub.imaging.arrays import to_samples
from stylehub.imaging.picture import check_size
from stylehub.imaging.raster import Raster, from_vips

HEAD_BYTES = 64
# Only these reach a decoder: some that the libraries would choose by themselves start outside programs.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "camera RAW": rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|\0MRM|II....HEAPCCDR",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(....)*?avi[fs]",
    "HEIC": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "BMP": rb"BM.{13}\0\0\0",
    "PPM": rb"P[1-6f]\s+[\d#]",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Photoshop": rb"8BPS",
    "OpenEXR": rb"v/1\x01",
}
# Pillow's readers of the formats that can hold several frames or pages.
SEQUENCE_READERS: dict[str | None, Any] = {
    "GIF": GifImagePlugin.GifImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
    "AVIF": Image.open,
    "HEIC": Image.open,
}
# What the libraries raise on a broken file.
DAMAGE = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, OverflowError, AssertionError),
    *(struct.error, pyvips.Error, Image.DecompressionBombError),
)
_COLOUR_FILTER_ARRAY = 32803
_NOT_IN_LIBVIPS = (34925, 50000)  # TIFF's LZMA and Zstandard


def recognise(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head[:HEAD_BYTES], re.DOTALL)), None)


def decode(data: bytes, role: str, max_pixels: int) -> Raster:
    """The first frame or page, upright. Its size is judged before it is decoded."""
    name = recognise(data)
    if name not in _DECODERS:
        what = f"is a {name} file, which cannot be read" if name else "is not a picture that can be read"
        raise PictureError(f"The {role} {what}. Save it as JPEG, PNG, WebP, TIFF, GIF, AVIF or HEIC.")
    try:
        return _DECODERS[name](data, role, max_pixels)
    except DAMAGE as error:
        if re.search("unsupported|not (supported|configured)|whole number|unknown pixel mode", reason(error), re.I):
            raise PictureError(
                f"The {role} is a kind of {name} that cannot be read ({reason(error)}). Save it as PNG."
            ) from None
        raise damaged(role, error) from None


def damaged(role: str, error: BaseException) -> PictureError:
    return PictureError(f"The {role} is damaged or cut short ({reason(error)}). Save or copy it again.")


def reason(error: BaseException) -> str:
    said = getattr(error, "strerror", None) or getattr(error, "detail", None) or error
    return " ".join(str(said).split())[:200].rstrip(".")


def _vips(loader: str, data: bytes, role: str, max_pixels: int, fail_on: str = "error", **options: Any) -> Raster:
    pyvips.vips_lib.vips_error_clear()  # or what an earlier file got away with would be blamed on this one
    load = getattr(pyvips.Image, f"{loader}load_source")  # it reads the header alone, until pixels are asked for
    image = load(pyvips.Source.new_from_memory(data), access="sequential", fail_on=fail_on, **options)
    check_size((image.width, image.height), role, max_pixels)
    profile, orientation = (image.get(f) if image.get_typeof(f) else None for f in ("icc-profile-data", "orientation"))
    if image.interpretation.startswith("lab"):
        image, profile = image.colourspace("rgb16"), None
    raster = Raster.of(to_samples(from_vips(image), role), profile=profile).turned(orientation)
    if loader == "gif" and raster.samples[..., 3:].all():  # every frame comes with opacity, used or not
        return replace(raster, samples=raster.samples[..., :3])
    return replace(raster, colours=4) if image.interpretation == "cmyk" else raster


def _png(data: bytes, role: str, max_pixels: int) -> Raster:
    raster, header = _vips("png", data, role, max_pixels), data[: data.find(b"IDAT")]
    if tags := re.search(rb"\0\0\0\x04cICP(..)", header, re.DOTALL):  # which outranks a profile
        return replace(raster, profile=None, tags=cicp.Tags(*tags[1]))
    linear = b"\0\0\0\x04gAMA\0\x01\x86\xa0" in header and b"\0\0\0\x01sRGB" not in header
    return replace(raster, tags=cicp.Tags(1, cicp.LINEAR)) if linear else raster


def _tiff(data: bytes, role: str, max_pixels: int) -> Raster:
    """Pillow knows more kinds of 8-bit TIFF. libvips keeps deep ones deep, and has no limit on their size."""
    tags, file = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if b"+" in data[2:4] else 8]), io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    # Most camera RAW files are TIFFs, whose first picture is a thumbnail.
    behind_thumbnail = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags
    if Tag.DNGVersion in tags or behind_thumbnail or tags.get(Tag.PhotometricInterpretation) == _COLOUR_FILTER_ARRAY:
        return _raw(data, role, max_pixels)
    bits, extras = np.ravel(tags.get(Tag.BitsPerSample, 1))[0], np.ravel(tags.get(Tag.ExtraSamples, []))
    huge = tags[Tag.ImageWidth] * tags[Tag.ImageLength] > (Image.MAX_IMAGE_PIXELS or np.inf)
    if not (bits in (16, 32) or huge) or tags.get(Tag.Compression) in _NOT_IN_LIBVIPS:
        return _pillow(TiffImagePlugin.TiffImageFile, data, role, max_pixels)
    # To libvips a missing tile is only worth a warning, and a large picture in one strip is past a limit.
    raster = _vips("tiff", data, role, max_pixels, "error" if Tag.StripOffsets in tags else "warning", unlimited=True)
    if not len(extras):
        return raster
    colours = raster.samples.shape[2] - len(extras)  # of the others, only a first that is marked so is opacity
    return replace(raster, samples=raster.samples[..., : colours + bool(extras[0])], colours=colours)


def _avif(data: bytes, role: str, max_pixels: int) -> Raster:
    header = pillow_heif.open_heif(data)
    decoder = partial(_vips, "heif") if _is_deep(header) else partial(_pillow, AvifImagePlugin.AvifImageFile)
    return replace(decoder(data, role, max_pixels), tags=_tags(header.info))


def _heic(data: bytes, role: str, max_pixels: int) -> Raster:
    check_size((file := pillow_heif.open_heif(data)).size, role, max_pixels)
    if not _is_deep(file):
        return from_pillow(file.to_pillow(), role, max_pixels)
    samples = np.array(pillow_heif.open_heif(data, convert_hdr_to_8bit=False))
    return Raster.of(samples, profile=file.info.get("icc_profile"), tags=_tags(file.info))


def _is_deep(file: pillow_heif.HeifFile) -> bool:
    return file.info["bit_depth"] > 8 and not file.premultiplied_alpha  # which only Pillow undoes


def _tags(info: dict[Any, Any]) -> cicp.Tags:
    found = info.get("nclx_profile")
    return cicp.Tags(found["color_primaries"], found["transfer_characteristics"]) if found else cicp.SRGB


def _raw(data: bytes, role: str, max_pixels: int) -> Raster:
    import rawpy

    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            check_size((raw.sizes.width, raw.sizes.height), role, max_pixels)
            # As it was shot, in sRGB. LibRaw would otherwise brighten a night to day.
            developed = raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=16)
            return Raster.of(developed)
    except rawpy.LibRawError:
        raise PictureError(
            f"The {role} is a camera RAW file that is damaged, or from a camera that is not known. Export it as TIFF."
        ) from None


def _pillow(reader: Callable[[io.BytesIO], Image.Image], data: bytes, role: str, max_pixels: int) -> Raster:
    """By the format's own class: `Image.open` has a process-wide limit, lower than a 200-megapixel phone photo."""
    return from_pillow(reader(io.BytesIO(data)), role, max_pixels)


def from_pillow(image: Image.Image, role: str, max_pixels: int) -> Raster:
    check_size(image.size, role, max_pixels)
    image.load()
    info, orientation = image.info, None
    with contextlib.suppress(*DAMAGE):  # broken EXIF beside sound pixels
        orientation = image.getexif().get(Tag.Orientation)
    if image.mode.startswith(("I", "F")):
        twelve_bits = getattr(image, "tag_v2", {}).get(Tag.BitsPerSample) == (12,)
        samples = to_samples(np.asarray(image), role, 4095 if twelve_bits else None)
        if "transparency" in info:
            samples = np.dstack([samples, (np.asarray(image) != info["transparency"]) * np.uint16(65535)])
    else:
        mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" * image.has_transparency_data
        samples = np.asarray(image if image.mode == mode else image.convert(mode))
    raster = Raster.of(samples, profile=info.get("icc_profile"), tags=_tags(info)).turned(orientation)
    return replace(raster, colours=4) if image.mode == "CMYK" else raster


_DECODERS: dict[str | None, Callable[[bytes, str, int], Raster]] = {
    "JPEG": partial(_vips, "jpeg"),
    "WebP": partial(_vips, "webp"),
    "GIF": partial(_vips, "gif"),
    "PNG": _png,
    "TIFF": _tiff,
    "AVIF": _avif,
    "HEIC": _heic,
    "camera RAW": _raw,
    "BMP": partial(_pillow, BmpImagePlugin.BmpImageFile),
    "PPM": partial(_pillow, PpmImagePlugin.PpmImageFile),
}
