"""What an output folder already holds, and what each result was made from, so that a run can resume."""

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from stylehub.batch.outputs import files_named
from stylehub.core import styles
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

NAME = ".stylehub-results.jsonl"


def recipe(given: Any, chosen: Sequence[styles.Style], params: Mapping[str, Any]) -> str:
    """A digest of all that decides a result but the content: styles, weights, masks and parameters."""
    digest = hashlib.sha256(json.dumps([chosen, params], sort_keys=True, default=_describe).encode())
    for path in files_named(given, params):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _describe(value: Any) -> Any:
    if hasattr(value, "card"):
        return [value.name, value.card.model_dump_json()]
    if not _is_picture(value):
        return str(value)
    picture = read(value)
    planes = (plane for plane in (picture.rgb, picture.alpha) if plane is not None)
    return [picture.size, *(hashlib.sha256(plane.tobytes()).hexdigest() for plane in planes)]


def _is_picture(value: Any) -> bool:
    kinds = Picture | Image.Image | bytes | bytearray | memoryview
    return isinstance(value, kinds) or hasattr(value, "read") or getattr(value, "ndim", 0) >= 2


class Ledger:
    """A line is added as each result lands, so that even a run that is killed loses only what was in hand."""

    def __init__(self, folder: Path, recipe: str) -> None:
        self._folder, self._recipe, self._path = folder, recipe, folder / NAME
        self._entries: dict[str, Any] = {}
        self._origins: dict[Path, list[Any]] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._path.touch()
        for line in self._path.read_bytes().splitlines():
            with contextlib.suppress(ValueError, TypeError):  # a line cut short only has its picture made again
                self._entries.update(json.loads(line))

    def holds(self, source: Path, target: Path) -> bool:
        """Whether the target is, untouched, what this recipe made from the source as it is now."""
        try:
            found = source.stat()
            # Noted now, before the source is read: a change during the work then shows on the next run.
            self._origins[target] = [self._recipe, source.name, found.st_size, found.st_mtime_ns, found.st_ctime_ns]
            return self._entries.get(self._key(target)) == self._entry(target)
        except OSError:
            return False

    def add(self, target: Path) -> None:
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps({self._key(target): self._entry(target)}))

    def _key(self, target: Path) -> str:
        return target.relative_to(self._folder).as_posix()

    def _entry(self, target: Path) -> list[Any]:
        found = target.stat()
        return [*self._origins.get(target, []), found.st_size, found.st_mtime_ns]
