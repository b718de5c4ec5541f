"""The files that the app takes in and hands out. They all lie in one folder, which is kept small."""

import base64
import contextlib
import hashlib
import mimetypes
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np
from gradio.utils import get_upload_folder

from stylehub.errors import PictureError
from stylehub.files import whole_file
from stylehub.hub import catalogue
from stylehub.imaging import writing
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Picture
from stylehub.imaging.raster import Raster

EXAMPLES = catalogue.EXAMPLES.resolve()
VIEW_SIZE = 1600
_MIN_AGE = 10  # seconds in which a file may still be on its way in or out


@contextlib.contextmanager
def private_folder() -> Iterator[None]:
    """Give Gradio a folder that nothing else uses, so that sweeping it is safe, and delete it afterwards."""
    parent = os.environ.get("GRADIO_TEMP_DIR") or tempfile.gettempdir()
    Path(parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="stylehub-", dir=parent, ignore_cleanup_errors=True) as folder:
        os.environ["GRADIO_TEMP_DIR"] = str(Path(folder).resolve())
        try:
            yield
        finally:
            os.environ["GRADIO_TEMP_DIR"] = parent


def uploaded(value: Any, role: str) -> Path:
    """The file behind an input. Gradio passes on whatever path a caller writes, so only ours are accepted."""
    if not value:
        raise PictureError(f"The {role} is missing. Add one first.")
    name = value.get("path") if isinstance(value, dict) else None
    path = Path(os.path.realpath(name)) if isinstance(name, str) and "\0" not in name else None
    if path is None or not (path.is_relative_to(get_upload_folder()) or path.parent == EXAMPLES):
        raise PictureError(f"The {role} is not an uploaded file. Upload it; from Python, wrap it in handle_file().")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
        raise PictureError(f"The {role} is no longer on the server. Upload it again.")
    return path


def from_data_url(url: Any, role: str) -> bytes:
    try:
        return base64.b64decode(str(url).partition("base64,")[2])
    except ValueError:
        raise PictureError(f"The {role} did not arrive whole. Try again.") from None


def to_data_url(picture: Picture, suffix: str = ".png") -> str:
    return f"data:{mimetypes.types_map[suffix]};base64,{base64.b64encode(_encode(picture, suffix)).decode()}"


def url_of(path: Path) -> str:
    return f"gradio_api/file={quote(path.as_posix())}"


def new_path(name: str) -> Path:
    """Where a file to hand out goes. Nobody can guess the address of another visitor's result."""
    folder = Path(get_upload_folder(), secrets.token_hex(16))
    folder.mkdir()
    return folder / name


def save_lossless(picture: Picture, name: str, original: Original | None = None, suffix: str = ".png") -> Path:
    path = new_path(name + suffix)
    path.write_bytes(writing.encode(picture, writing.FORMATS[suffix], original))
    return path


def save_view(picture: Picture) -> Path:
    """A light copy that any browser can show."""
    path = new_path("view.jpg" if picture.alpha is None else "view.png")
    path.write_bytes(_encode(picture.fitted(VIEW_SIZE, enlarge=False).at_depth(np.uint8), path.suffix))
    return path


def view_url(picture: Picture) -> str:
    return url_of(save_view(picture))


def thumbnail(photo: Path, look: str, make: Callable[[], Picture]) -> Path:
    """Made once. An upload's path holds a salted hash of its bytes, so only who has the photo can name this file."""
    path = Path(get_upload_folder(), f"{hashlib.sha256(repr((photo, look)).encode()).hexdigest()}.jpg")
    if not path.is_file():
        with whole_file(path) as scratch:
            scratch.write_bytes(_encode(make().on("white"), ".jpg"))
    return path


def _encode(picture: Picture, suffix: str) -> memoryview:
    if suffix == ".png":
        return writing.plain_png(Raster.of_picture(picture))
    return cv2.imencode(suffix, cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 92))[1].data


def sweep(max_bytes: float, max_age: float) -> set[str]:
    """Delete what is too old, then the oldest of the rest until they fit. Returns the deleted files."""
    now, entries = time.time(), []
    for path in Path(get_upload_folder()).rglob("*"):
        with contextlib.suppress(OSError):  # a scratch file may be gone by now
            entries.append((now - path.stat().st_mtime, path.stat().st_size, path))
    deleted, used = set(), 0
    for age, size, path in sorted(entries):
        used += size
        with contextlib.suppress(OSError):  # a folder that is not empty stays
            if age > _MIN_AGE and path.is_dir():
                path.rmdir()
            elif age > max_age or (used > max_bytes and age > _MIN_AGE):
                path.unlink()
                deleted.add(str(path))
    return deleted
