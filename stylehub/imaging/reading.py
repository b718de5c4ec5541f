"""Reading whatever a user calls a picture."""

import contextlib
import io
import os
import sys
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from PIL import Image, ImageFile

from stylehub.errors import PictureError
from stylehub.files import expanded
from stylehub.imaging import arrays, formats
from stylehub.imaging.picture import MAX_PIXELS, Picture, check_size, size_of
from stylehub.imaging.raster import Raster

PictureSource = Any  # a path, bytes, a binary file, a PIL image, a NumPy array, a tensor or a Picture


def read(source: PictureSource, role: str = "picture", max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode to upright 8-bit sRGB. `role` is how an error refers to the picture."""
    return source if isinstance(source, Picture) else read_raster(source, role, max_pixels).picture()


def read_raster(source: PictureSource, role: str = "picture", max_pixels: int = MAX_PIXELS) -> Raster:
    """Decode at full precision, and leave the colours as they are."""
    # PyTorch may be absent, or half imported by another thread.
    if is_tensor := isinstance(source, getattr(sys.modules.get("torch"), "Tensor", ())):
        source = cast(Any, source).detach().cpu()
        source = (source.float() if source.is_floating_point() else source).numpy()
    if isinstance(source, np.ndarray):
        array = arrays.channels_last(source, role, is_tensor)
        check_size(size_of(array), role, max_pixels)
        return Raster.of(arrays.to_samples(array, role))
    if isinstance(source, bytes | bytearray | memoryview):
        return formats.decode(bytes(source), role, max_pixels)
    if isinstance(source, str | os.PathLike):
        return formats.decode(*contents(source, role), max_pixels)
    _check_readable(source, role)
    if not isinstance(source, Image.Image):
        return formats.decode(_rest_if_a_picture(source, role), role, max_pixels)
    try:
        return formats.from_pillow(source, role, max_pixels)
    except formats.DAMAGE as error:
        raise formats.damaged(role, error) from None


def contents(path: str | os.PathLike[str], role: str) -> tuple[bytes, str]:
    """A picture file's bytes, and the role with the file's name."""
    role = f"{role} {Path(path).name!r:.80}"
    with _open(path, role) as file:
        return _rest_if_a_picture(file, role), role


def _rest_if_a_picture(file: BinaryIO, role: str) -> bytes:
    try:
        with contextlib.suppress(AttributeError, OSError):  # a stream cannot go back
            file.seek(0)
        head = file.read(formats.HEAD_BYTES)
        return head + file.read() if formats.recognise(head) else head
    except formats.DAMAGE as error:
        raise formats.damaged(role, error) from None


def _open(path: str | os.PathLike[str], role: str) -> BinaryIO:
    if str(path).startswith(("http://", "https://")):
        raise PictureError(f"The {role} is a web address. Download it, and give the file.")
    try:
        return expanded(path).open("rb")
    except FileNotFoundError:
        raise PictureError(f"The {role} does not exist. Check the path: {path}") from None
    except IsADirectoryError:
        raise PictureError(f"The {role} is a folder. Name a picture file.") from None
    except (OSError, ValueError) as error:
        raise PictureError(
            f"The {role} cannot be opened ({formats.reason(error)}). Check its path and permissions."
        ) from None


def _check_readable(source: Any, role: str) -> None:
    if not isinstance(source, Image.Image) and not hasattr(source, "read"):
        raise PictureError(
            f"The {role} is of type {type(source).__name__}. Give a path, bytes, a PIL image, an array or a tensor."
        )
    if isinstance(source, io.TextIOBase):
        raise PictureError(f"The {role} is a file opened as text. Open it with mode 'rb', or give its path.")
    # Pillow reads pixels only when they are needed, which may be after the `with` block that opened the file.
    unread = isinstance(source, ImageFile.ImageFile) and source.tile and source.fp is None
    if unread or getattr(source, "closed", False):
        raise PictureError(f"The file of the {role} was closed before it was read. Keep it open, or give its path.")
