"""Reading the values that a job was sent."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from stylehub.errors import PictureError, StyleHubError
from stylehub.imaging.picture import Picture, Size, extent, fit_extent
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.limits import QUICK_PLACES
from stylehub.server.service import Service
from stylehub.ui.form import PHOTO, Values

PREVIEW_EXTENT = 1280  # above the size at which the one-pass methods work, so a preview has the download's strokes
File = dict[str, str]  # the `path` and `name` of a file on the server, and the `url` of a picture of it


class Hint(StyleHubError):
    """The visitor has not yet given what the job needs. Nothing is wrong."""


class Reduced(NamedTuple):
    picture: Picture
    full_size: Size


@functools.lru_cache(QUICK_PLACES)
def reduced(path: Path, role: str, max_pixels: int) -> Reduced:
    """Kept, since a photo is painted again at every change. An upload's path holds the hash of its bytes."""
    picture = read(path, role, max_pixels)
    wanted = min(PREVIEW_EXTENT, extent(picture.size))
    return Reduced(picture.resized(fit_extent(picture.size, wanted)), picture.size)


def file_value(path: Path, view: Path | None = None) -> File:
    """Its `id` is the same when a file is uploaded again, though to a server that has since been restarted."""
    return {"path": str(path), "name": path.name, "id": "/".join(path.parts[-2:]), "url": storage.url_of(view or path)}


def example(name: str) -> File:
    return file_value(storage.EXAMPLES / name)


def path_of(file: Any, role: str) -> Path:
    if not file:
        raise Hint(f"Add a {role}.")
    try:
        return storage.uploaded(file, role)
    except PictureError:
        raise PictureError(f"The {role} is no longer on the server. Add it again.") from None


@dataclass(frozen=True)
class Inputs:
    service: Service
    values: Values
    full: bool = False  # else pictures are reduced, for a preview

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def changed(self, values: Values) -> Self:
        return replace(self, values=self.values | values)

    def picture(self, file: Any, role: str) -> Picture:
        path, most = path_of(file, role), self.service.limits.pixels
        return read(path, role, most) if self.full else reduced(path, role, most).picture

    @property
    def photo_path(self) -> Path:
        return path_of(self[PHOTO], "photo")

    @property
    def photo(self) -> Reduced:
        return reduced(self.photo_path, "photo", self.service.limits.pixels)
