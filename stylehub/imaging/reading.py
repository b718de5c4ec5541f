"""Reading whatever a user calls a picture, and writing one safely."""

import contextlib
import io
import os
import secrets
import struct
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageFile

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
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# What Pillow's readers and their plug-ins raise on a broken file.
_DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    LookupError,
    OverflowError,
    struct.error,
)
_pillow_limit_lock = threading.Lock()

PictureSource = Any  # a path, bytes, a binary file, a PIL image, a NumPy array, a tensor or a Picture


def read(source: PictureSource, role: str = "picture", max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode to upright 8-bit sRGB. `role` is how an error refers to the picture."""
    if isinstance(source, Picture):
        return source
    # PyTorch may be absent, or half imported by another thread.
    if isinstance(source, getattr(sys.modules.get("torch"), "Tensor", ())):
        source = cast(Any, source).detach().cpu()
        return _from_array((source.float() if source.is_floating_point() else source).numpy(), role, max_pixels, True)
    if isinstance(source, np.ndarray):
        return _from_array(source, role, max_pixels, False)
    with contextlib.ExitStack() as stack:
        if isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        elif isinstance(source, str | os.PathLike):
            role = f"{role} {Path(source).name!r:.80}"
            source = stack.enter_context(_open_file(source, role))
        elif not isinstance(source, Image.Image) and not hasattr(source, "read"):
            raise PictureError(
                f"The {role} is of type {type(source).__name__}. Give a path, bytes, a PIL image, an array or a tensor."
            )
        try:
            return _from_pil(_decode(source, role, max_pixels), role)
        except Image.UnidentifiedImageError:
            raise PictureError(
                f"The {role} is not a picture that can be read. Save it as JPEG, PNG, WebP, TIFF, GIF, AVIF or HEIC."
            ) from None
        except (*_DAMAGE, AssertionError, Image.DecompressionBombError) as error:
            _check_open(source, role)
            raise PictureError(
                f"The {role} is damaged or cut short ({_reason(error)}). Save or copy it again."
            ) from None


def _open_file(path: str | os.PathLike[str], role: str) -> BinaryIO:
    if str(path).startswith(("http://", "https://")):
        raise PictureError(f"The {role} is a web address. Download it, and give the file.")
    try:
        return Path(path).expanduser().open("rb")
    except FileNotFoundError:
        raise PictureError(f"The {role} does not exist. Check the path: {path}") from None
    except IsADirectoryError:
        raise PictureError(f"The {role} is a folder. Name a picture file.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise PictureError(f"The {role} cannot be opened ({_reason(error)}). Check its path and permissions.") from None


def _check_open(source: Any, role: str) -> None:
    """Explain a failed read that is no fault of the file."""
    if isinstance(source, io.TextIOBase):
        raise PictureError(f"The {role} is a file opened as text. Open it with mode 'rb', or give its path.")
    # Pillow reads pixels only when they are needed, which may be after the `with` block that opened the file.
    unread = isinstance(source, ImageFile.ImageFile) and source.tile and source.fp is None
    if unread or getattr(source, "closed", False):
        raise PictureError(f"The file of the {role} was closed before it was read. Keep it open, or give its path.")


def _reason(error: Exception) -> str:
    return " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")


def _decode(source: Any, role: str, max_pixels: int) -> Image.Image:
    image = source
    if not isinstance(source, Image.Image):
        with _own_pixel_limit():
            image = Image.open(source, formats=FORMATS)
    check_size(image.size, role, max_pixels)
    # The TIFF reader checks Pillow's limit again as it loads.
    with _own_pixel_limit() if image.format == "TIFF" else contextlib.nullcontext():
        image.load()
    return image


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
    with contextlib.suppress(*_DAMAGE):  # no orientation, or broken EXIF beside sound pixels
        image = image.transpose(_UPRIGHT[image.getexif()[ExifTags.Base.Orientation]])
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
    if array.dtype.kind == "u" and array.itemsize == 2:
        whites: tuple[int, ...] = (65535,)
    else:
        whites = (1, 255, 65535) if array.dtype.kind in "bf" else (255, 65535)
    # Filters and networks overshoot a little, at both ends.
    white = next((white for white in whites if high <= white * 1.5), None)
    if white is None or low < -white / 4:
        raise PictureError(f"The {role} has values from {low:g} to {high:g}. Scale them to 0..1 or 0..255.")
    levels = np.multiply(array, 255 / white, dtype=np.float32)
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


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


def write(image: Image.Image, path: str | os.PathLike[str]) -> None:
    """Save in the format that the suffix names, whole or not at all. Formats without transparency get white."""
    path = Path(path)
    name = output_format(path)
    if image.mode == "RGBA" and name in ("JPEG", "BMP", "PPM"):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    try:
        with whole_file(path) as scratch:
            image.save(scratch, name, **_SAVE_OPTIONS.get(name, {}))
    except _DAMAGE as error:
        raise PictureError(f"{path} cannot be written ({_reason(error)}). Choose another place or format.") from None


def pictures_in(folder: Path) -> list[Path]:
    """Every picture file below a folder, in name order, hidden ones left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
