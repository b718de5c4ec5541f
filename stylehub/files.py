"""Writing files so that nothing is lost, and telling whether one has changed."""

import contextlib
import functools
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from stylehub.errors import ParameterError

Identity = tuple[int, int]  # device and inode: the same for every link to a file
SCRATCH_PREFIX = ".partial-"


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. One that is unknown stays as it is, and so names nothing."""
    try:
        return Path(os.path.expanduser(path))  # noqa: PTH111 (a Path would first drop the dot of "./~")
    except ValueError:
        return Path(path)


def scratch_for(path: Path) -> Path:
    return path.with_name(f"{SCRATCH_PREFIX}{secrets.token_hex(6)}{path.suffix}")


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well, and once it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_for(path)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())  # a network drive, or a quota, may refuse the data no sooner than this
        replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def replace(scratch: Path, path: Path) -> None:
    """Put a finished file in its place. A private file stays private."""
    if path.is_file():
        check_output(path)
        with contextlib.suppress(OSError):  # some drives have no modes
            shutil.copymode(path, scratch)
    scratch.replace(path)


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that cannot be written, is read-only, or is one of the inputs under any name."""
    # Resolved, since "new/../me.jpg" names nothing until the folder is made.
    target = Path(os.path.realpath(path))
    check_folder(path.parent)
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise ParameterError(f"{path} cannot be written: {error.strerror}. Choose another name.") from None
    if not target.is_file():
        raise ParameterError(f"The output {path} is a folder or a device. Name a file.")
    for source in inputs:
        if identity(source) == identity(target):
            raise ParameterError(f"The output {path} would replace the input {source}. Choose another name.")
    if not mode & 0o222 or not os.access(target, os.W_OK):  # a rename would replace it all the same
        raise ParameterError(f"The output {path} is read-only. Choose another name, or make it writable.")


def check_folder(folder: Path) -> None:
    """Refuse a folder that can be neither written in nor made."""
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise ParameterError(f"{nearest} is not a folder, so nothing can be written in it. Choose another output.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ParameterError(f"There is no permission to write in {nearest}. Choose another output.")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if os.path.lexists(place))


def identity(path: Path) -> Identity | None:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino


def version(path: Path) -> tuple[int, ...]:
    """What changes when a file is edited or replaced."""
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def sha256(path: Path) -> str:
    """Computed once for each version of the file."""
    return _sha256(path.absolute(), version(path))


@functools.lru_cache(256)
def _sha256(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
