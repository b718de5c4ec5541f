"""Finding the pictures in a folder, and accounting for everything else in it."""

import contextlib
import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from stylehub.files import Identity, identity
from stylehub.imaging import formats, writing
from stylehub.imaging.formats import SEQUENCE_READERS

_SUFFIXES = {*writing.FORMATS, ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".mpo", ".jxl"}


@dataclass
class Listing:
    pictures: list[Path] = field(default_factory=list)  # in name order
    others: dict[Path, str] = field(default_factory=dict)  # each with why it is none
    unreadable: dict[Path, str] = field(default_factory=dict)


def list_folder(root: Path) -> Listing:
    """Links are followed, after all that can be reached without them, and no folder is entered twice."""
    listing, folders, seen = Listing(), deque([root]), set[Identity | None]()
    while folders:
        if identity(folder := folders.popleft()) in seen:
            listing.others[folder] = "a link to a folder that is read anyway"
            continue
        seen.add(identity(folder))
        for path in _entries(folder, listing):
            try:
                if path.name.startswith("."):
                    listing.others[path] = "hidden"
                elif path.is_dir():
                    (folders.append if path.is_symlink() else folders.appendleft)(path)
                elif path.stat() and path.is_file() and (path.suffix.lower() in _SUFFIXES or format_of(path)):
                    listing.pictures.append(path)
                else:
                    listing.others[path] = "not a picture"
            except OSError as error:
                listing.unreadable[path] = f"It cannot be opened: {error.strerror}."
    listing.pictures.sort()
    return listing


def _entries(folder: Path, listing: Listing) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]  # noqa: PTH208 (iterdir raises too late)
    except OSError as error:
        listing.unreadable[folder] = f"The folder cannot be read: {error.strerror}."
        return []


def format_of(path: Path) -> str | None:
    with path.open("rb") as file:
        return formats.recognise(file.read(formats.HEAD_BYTES))


def sequence_format(path: Path) -> str | None:
    """The file's format, if it has several frames or pages. Reading a broken one will explain it."""
    with contextlib.suppress(*formats.DAMAGE):
        if path.is_file() and (name := format_of(path)) in SEQUENCE_READERS:
            with SEQUENCE_READERS[name](path) as image:
                return name if image.is_animated else None
    return None
