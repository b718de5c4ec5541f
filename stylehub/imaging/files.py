"""Reading whatever a user calls a picture, and writing one safely."""

import contextlib
import io
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from stylehub.errors import PictureError
from stylehub.imaging.picture import Picture

pillow_heif.register_heif_opener()

MAX_PIXELS = 250_000_000
# Named, because some of Pillow's other readers start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "PPM")
SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".avif", ".heic", ".heif", ".ppm")
)
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 1},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90},
    "HEIF": {"quality": 90},
}
_pillow_limit_lock = threading.Lock()

PictureSource = Any  # a path, bytes, a binary file, a PIL image, a NumPy array, a tensor or a Picture


def read(source: PictureSource, role: str = "picture", max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode to upright 8-bit sRGB. `role` is how an error refers to the picture."""
    if isinstance(source, Picture):
        return source
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor):
        source = source.detach().cpu()
        return _from_array((source.float() if source.is_floating_point() else source).numpy(), role, max_pixels, True)
    if isinstance(source, np.ndarray):
        return _from_array(source, role, max_pixels, False)
    if isinstance(source, bytes | bytearray | memoryview):
        source = io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
        role = f"{role} {source.name!r}"
    elif not isinstance(source, Image.Image | io.IOBase):
        raise PictureError(
            f"The {role} is of type {type(source).__name__}. Give a path, bytes, a PIL image, an array or a tensor."
        )
    try:
        with _opened(source, role, max_pixels) as image:
            return _from_pil(image, role)
    except FileNotFoundError:
        raise PictureError(f"The {role} does not exist. Check the path: {source}") from None
    except IsADirectoryError:
        raise PictureError(f"The {role} is a folder. Name a picture file.") from None
    except Image.UnidentifiedImageError:
        raise PictureError(f"The {role} is not a JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF or HEIC picture.") from None
    except PermissionError:
        raise PictureError(f"The {role} cannot be opened. Check the file's permissions.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PictureError(f"The {role} is damaged or cut short ({error}). Save or copy it again.") from None


@contextlib.contextmanager
def _opened(source: Any, role: str, max_pixels: int) -> Iterator[Image.Image]:
    with contextlib.ExitStack() as stack:
        image = source
        if not isinstance(source, Image.Image):
            with _own_pixel_limit():
                image = stack.enter_context(Image.open(source, formats=FORMATS))
        check_size(image.size, role, max_pixels)
        # The TIFF reader checks Pillow's limit again as it loads.
        with _own_pixel_limit() if image.format == "TIFF" else contextlib.nullcontext():
            image.load()
        yield image


@contextlib.contextmanager
def _own_pixel_limit() -> Iterator[None]:
    """Pillow refuses a 200-megapixel phone photo. Lift its global limit only while ours stands in."""
    with _pillow_limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def check_size(size: tuple[int, ...], role: str, max_pixels: int = MAX_PIXELS) -> None:
    width, height = size
    if not width * height:
        raise PictureError(f"The {role} is empty ({width}x{height}). Give it at least one pixel.")
    if width * height > max_pixels:
        raise PictureError(
            f"The {role} is {width}x{height}, past the limit of {max_pixels / 1e6:g} megapixels. Use a smaller size."
        )


def _from_pil(image: Image.Image, role: str) -> Picture:
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_bytes(np.asarray(image), role))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
        image = image.convert(image.mode[:-1])
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile:
        # Viewers ignore a profile that is broken or made for another colour space; so do we.
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(embedded).startswith("sRGB"):
                image = ImageCms.profileToProfile(image, embedded, ImageCms.createProfile("sRGB"), outputMode="RGB")  # type: ignore[assignment]
    return Picture(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), alpha)


def _from_array(array: np.ndarray, role: str, max_pixels: int, channels_first: bool) -> Picture:
    shape = array.shape
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and len(array) in (1, 3, 4) and (channels_first or array.shape[2] > 4):
        array = array.transpose(1, 2, 0)
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.dtype.kind not in "buif":
        raise PictureError(
            f"The {role} is an array of {array.dtype} with shape {shape}. Give numbers shaped (height, width), "
            "(height, width, channels) or (channels, height, width), with 1 to 4 channels."
        )
    check_size(array.shape[1::-1], role, max_pixels)
    array = _to_bytes(array, role)
    alpha = None if array.shape[2] % 2 else np.ascontiguousarray(array[..., -1])
    return Picture(np.ascontiguousarray(array[..., :3] if array.shape[2] > 2 else array[..., [0, 0, 0]]), alpha)


def _to_bytes(array: np.ndarray, role: str) -> np.ndarray:
    """Scale, never clip. Floats and wide integers do not say what white is, so their largest value decides."""
    if array.dtype == np.uint8:
        return array
    low, high = float(array.min()), float(array.max())
    if not (low >= -0.25 and high <= 65535):
        raise PictureError(f"The {role} has values from {low:g} to {high:g}. Scale them to 0..1 or 0..255.")
    if array.dtype.kind in "bf" and high <= 1.5:
        white = 1
    else:
        white = 65535 if high >= 256 or (array.dtype.kind == "u" and array.itemsize == 2) else 255
    return (array.astype(np.float32) * (255 / white) + 0.5).clip(0, 255).astype(np.uint8)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def output_format(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise PictureError(f"{path.name!r} does not name a picture format. End it in .png, .jpg, .webp or .tif.")
    return Image.registered_extensions()[path.suffix.lower()]


def write(image: Image.Image, path: Path) -> None:
    """Save in the format that the suffix names, whole or not at all. Formats without transparency get white."""
    name = output_format(path)
    if image.mode == "RGBA" and name in ("JPEG", "BMP", "PPM"):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    try:
        with whole_file(path) as scratch:
            image.save(scratch, name, **_SAVE_OPTIONS.get(name, {}))
    except (OSError, ValueError) as error:
        raise PictureError(f"{path} cannot be written: {getattr(error, 'strerror', None) or error}.") from None


def pictures_in(folder: Path) -> list[Path]:
    """Every picture file below a folder, in name order, hidden ones left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
