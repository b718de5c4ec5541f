"""Writing a picture, whole or not at all."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import pillow_heif
from PIL import Image

from stylehub.errors import PictureError
from stylehub.files import whole_file
from stylehub.imaging.formats import DAMAGE, reason
from stylehub.imaging.picture import Picture, Size

pillow_heif.register_heif_opener()


class Format(NamedTuple):
    name: str  # Pillow's
    options: dict[str, Any]
    has_alpha: bool = True
    max_side: int = 2**31 - 1


FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif"), Format("JPEG", {"quality": 95, "subsampling": 0}, False, 65_500)),
    **dict.fromkeys((".tif", ".tiff"), Format("TIFF", {})),
    **dict.fromkeys((".heic", ".heif", ".hif"), Format("HEIF", {"quality": 90}, max_side=16_384)),
    ".png": Format("PNG", {"compress_level": 1}),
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


def write(picture: Picture, path: Path) -> None:
    """Formats without transparency get white."""
    save((picture if output_format(path).has_alpha else picture.on("white")).to_pil(), path)


def save(image: Image.Image, path: Path, **options: Any) -> None:
    kind = output_format(path, image.size)
    try:
        # Through memory: given a file, Pillow's encoders do not notice a write that the disk cut short.
        image.save(data := io.BytesIO(), kind.name, **kind.options | options)
        with whole_file(path) as scratch:
            scratch.write_bytes(data.getbuffer())
    except DAMAGE as error:
        raise PictureError(f"{path} cannot be written ({reason(error)}). Choose another place or format.") from None
