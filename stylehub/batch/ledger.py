"""Which files of an output folder are results, and what each was made from, so that a run can resume."""

import contextlib
import functools
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from stylehub import files, hub
from stylehub.core import styles
from stylehub.errors import PictureError
from stylehub.hub.catalogue import PACKAGE
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

NAME = ".stylehub-results.jsonl"
# An entry is the run's fingerprint and the source's name, size and two times; the result's size and time; and the
# SHA-256 of the result and of the source's path, which the first release's entries lack.
_ORIGIN, _SOURCE, _STAMP, _DIGEST, _PLACE = slice(5), slice(1, 4), slice(5, 7), slice(7, 8), slice(8, 9)


def fingerprint(
    given: Any, chosen: Sequence[styles.Style], models: Sequence[hub.Model], params: Mapping[str, Any]
) -> str:
    """A digest of all that decides a result but the content: this program, styles, weights, masks and parameters."""
    digest = hashlib.sha256(
        json.dumps([_program(), chosen, models, params], sort_keys=True, default=_describe).encode()
    )
    for path in styles.files_named(given, params):
        digest.update(files.sha256(path).encode())
    return digest.hexdigest()


@functools.cache
def _program() -> str:
    """Not the version: a checkout changes between releases."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))).hexdigest()


def _describe(value: Any) -> Any:
    if isinstance(value, hub.Model):
        return [value.name, value.card.model_dump_json()]
    if isinstance(value, Look):
        tables = value.curves, value.lattice
        return [one and [one.domain, hashlib.sha256(one.values.tobytes()).hexdigest()] for one in tables]
    if callable(value):
        return None
    if not _is_picture(value):
        return str(value)
    picture = read(value)
    planes = (plane for plane in (picture.rgb, picture.alpha) if plane is not None)
    return [picture.size, *(hashlib.sha256(plane.tobytes()).hexdigest() for plane in planes)]


def _is_picture(value: Any) -> bool:
    kinds = Picture | Image.Image | bytes | bytearray | memoryview
    return isinstance(value, kinds) or hasattr(value, "read") or getattr(value, "ndim", 0) >= 2


def origin(fingerprint: str, source: Path) -> list[Any]:
    """Taken before the source is read: a change during the work then shows on the next run."""
    found = source.stat()
    return [fingerprint, source.name, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


class Ledger:
    """A line is added just before each result lands, so that even a run that is killed knows all that it made."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / NAME
        self._entries: dict[str, list[list[Any]]] = defaultdict(list)
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            # A line cut short only has its picture made again.
            with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
                for key, entry in json.loads(line).items():
                    self._entries[key].append(list(entry))

    def is_current(self, target: Path, origin: list[Any]) -> bool:
        return any(entry[_ORIGIN] == origin and entry[_STAMP] == _stamp(target) for entry in self._of(target))

    def made(self, target: Path, source: Path, origin: list[Any]) -> bool:
        """Whether a run wrote this file from this picture, edited or moved, and nothing has changed it since."""
        if target.is_symlink() or not target.is_file() or not os.access(target, os.R_OK):
            return False
        return any(
            (entry[_PLACE] in ([], [_place(source)]) or entry[_SOURCE] == origin[_SOURCE])
            and (entry[_DIGEST] == [files.sha256(target)] if entry[_DIGEST] else entry[_STAMP] == _stamp(target))
            for entry in self._of(target)
        )

    def lists(self, target: Path) -> bool:
        return bool(self._of(target))

    def add(self, target: Path, source: Path, origin: list[Any], finished: Path) -> None:
        """`finished` is about to be renamed to `target`."""
        entry = [*origin, *_stamp(finished), files.sha256(finished), _place(source)]
        try:
            with self._path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps({self._key(target): entry}))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise PictureError(f"{self._path} cannot be written: {error.strerror}.") from None
        self._entries[self._key(target)].append(entry)

    def _of(self, target: Path) -> list[list[Any]]:
        return self._entries.get(self._key(target), [])

    def _key(self, target: Path) -> str:
        return target.relative_to(self._folder).as_posix()


def _place(source: Path) -> str:
    """A digest, since the folder of results gets shared."""
    return hashlib.sha256(os.fsencode(os.path.realpath(source))).hexdigest()


def _stamp(path: Path) -> list[int]:
    try:
        found = path.stat()
    except OSError:
        return [-1]
    return [found.st_size, found.st_mtime_ns]
