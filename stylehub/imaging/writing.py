"""Writing a picture, whole or not at all."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from stylehub.errors import PictureError
from stylehub.files import whole_file
from stylehub.imaging.formats import DAMAGE, reason
from stylehub.imaging.metadata import Metadata
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Picture, Size, at_depth
from stylehub.imaging.raster import Raster, built_in_profile

pillow_heif.register_heif_opener()

# Over twice as quick as Pillow's fastest compression, and no larger on photographs.
_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB),
)
_PNG_HEADER = 33  # bytes of the signature and the first chunk
_UNTAGGED = ("GIF", "BMP", "PPM")  # they hold no profile, and so only sRGB


class Format(NamedTuple):
    name: str  # Pillow's
    options: dict[str, Any]
    has_alpha: bool = True
    max_side: int = 2**31 - 1


FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif"), Format("JPEG", {"quality": 95, "subsampling": 0}, False, 65_500)),
    **dict.fromkeys((".tif", ".tiff"), Format("TIFF", {})),
    **dict.fromkeys((".heic", ".heif", ".hif"), Format("HEIF", {"quality": 90}, max_side=16_384)),
    ".png": Format("PNG", {"compress_level": 1}, max_side=1_000_000),
    ".webp": Format("WEBP", {"quality": 95}, max_side=16_383),
    ".avif": Format("AVIF", {"quality": 90}, max_side=16_384),
    ".gif": Format("GIF", {}, max_side=65_535),
    ".bmp": Format("BMP", {}, False),
    ".ppm": Format("PPM", {}, False),
}


def output_format(path: Path, size: Size = (1, 1)) -> Format:
    """The format that the suffix names, if it can hold a picture of this size."""
    if (found := FORMATS.get(path.suffix.lower())) is None:
        raise PictureError(f"{path.name!r} does not name a picture format. End it in .png, .jpg, .webp or .tif.")
    if max(size) > found.max_side:
        raise PictureError(
            f"{path} cannot be written: it would be {size[0]}x{size[1]}, and {found.name} holds "
            f"{found.max_side} pixels a side. Choose .png or .tif, or a smaller size."
        )
    return found


def write(picture: Picture, path: Path, original: Original | None = None) -> None:
    """Tagged as sRGB, or as the original was. PNG and TIFF keep 16 bits. Formats without transparency get white."""
    kind = output_format(path, picture.size)
    _write(path, lambda: encode(picture, kind, original))


def encode(picture: Picture, kind: Format, original: Original | None = None) -> bytes:
    picture = picture if kind.has_alpha else picture.on("white")
    raster = original.restore(picture) if original and kind.name not in _UNTAGGED else Raster.of_picture(picture)
    profile, metadata = raster.profile or built_in_profile("srgb"), original.metadata if original else Metadata()
    if kind.name == "TIFF":
        return _tiff(raster, profile, metadata)
    options: dict[str, Any] = {"icc_profile": profile, "dpi": metadata.dpi, "xmp": metadata.xmp()}
    if tags := metadata.exif(with_dpi=kind.name not in ("JPEG", "PNG")):
        (exif := Image.Exif()).update(tags)
        options["exif"] = exif.tobytes()
    options = {name: value for name, value in options.items() if value}
    if kind.name == "PNG":
        return _png(raster, options)
    return _encoded(Image.fromarray(at_depth(raster.samples, np.uint8)), kind, options)


def plain_png(raster: Raster) -> memoryview:
    order = cv2.COLOR_RGB2BGR if raster.samples.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    return cv2.imencode(".png", cv2.cvtColor(raster.samples, order), _PNG)[1].data


def _png(raster: Raster, options: dict[str, Any]) -> bytes:
    """OpenCV's pixels, since Pillow has no 16-bit colour, behind the chunks that Pillow would write."""
    text = PngImagePlugin.PngInfo()
    if "xmp" in options:
        text.add_itxt("XML:com.adobe.xmp", options["xmp"].decode())
    empty = _encoded(Image.new("RGB", (1, 1)), FORMATS[".png"], options | {"pnginfo": text})
    pixels = plain_png(raster)
    return b"".join([pixels[:_PNG_HEADER], empty[_PNG_HEADER : empty.rindex(b"IDAT") - 4], pixels[_PNG_HEADER:]])


def _tiff(raster: Raster, profile: bytes, metadata: Metadata) -> bytes:
    """Pillow's directory before the plain samples. Pillow itself has no 16-bit colour, and libvips no EXIF in TIFF."""
    samples = np.ascontiguousarray(raster.samples, raster.samples.dtype.newbyteorder("<"))
    height, width, channels = samples.shape
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II")
    tags.update(metadata.exif(with_dpi=True))
    tags.update({Tag.ImageWidth: width, Tag.ImageLength: height, Tag.SamplesPerPixel: channels})
    tags.update({Tag.BitsPerSample: (8 * samples.itemsize,) * channels, Tag.PhotometricInterpretation: 2})
    tags.update(
        {Tag.Compression: 1, Tag.RowsPerStrip: height, Tag.StripOffsets: 0, Tag.StripByteCounts: samples.nbytes}
    )
    optional = {Tag.InterColorProfile: profile, Tag.XMLPacket: metadata.xmp(), Tag.ExtraSamples: (2,) * (channels - 3)}
    tags.update({tag: value for tag, value in optional.items() if value})
    tags.save(head := io.BytesIO())
    return b"".join([head.getbuffer(), samples.data])


def save(image: Image.Image, path: Path, **options: Any) -> None:
    kind = output_format(path, image.size)
    _write(path, lambda: _encoded(image, kind, options))


def _encoded(image: Image.Image, kind: Format, options: dict[str, Any]) -> bytes:
    # Through memory: given a file, Pillow's encoders do not notice a write that the disk cut short.
    image.save(data := io.BytesIO(), kind.name, **kind.options | options)
    return data.getvalue()


def _write(path: Path, encoded: Callable[[], bytes]) -> None:
    try:
        data = encoded()
        with whole_file(path) as scratch:
            scratch.write_bytes(data)
    except DAMAGE as error:
        raise PictureError(f"{path} cannot be written ({reason(error)}). Choose another place or format.") from None
