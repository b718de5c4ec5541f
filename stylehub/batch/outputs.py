"""Checking, before the work, that a result can be written and will destroy nothing."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stylehub import methods
from stylehub.errors import ParameterError

Identity = tuple[int, int]  # device and inode: the same for every link to a file


def files_named(style_or_domain: Any, params: Mapping[str, Any]) -> list[Path]:
    """The files that a style and its parameters name: pictures, masks, checkpoints, and those in model folders."""
    specs = (spec for method in methods.available().values() for spec in method.options.specs())
    names = {"mask"} | {spec.name for spec in specs if spec.kind in ("picture", "text")}
    return list(_files([style_or_domain, *(params[name] for name in sorted(names & params.keys()))]))


def _files(value: Any) -> Iterator[Path]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _files(item)
    elif isinstance(value, str | os.PathLike) and identity(path := Path(value).expanduser()):
        yield from sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]


def identity(path: Path) -> Identity | None:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a file that cannot be written, or that is one of the inputs under any name."""
    # Resolved, since "new/../me.jpg" names nothing until the folder is made.
    target = Path(os.path.realpath(path))
    check_folder(path.parent)
    try:
        target.stat()
    except FileNotFoundError:
        return
    except OSError as error:
        raise ParameterError(f"{path} cannot be written: {error.strerror}. Choose another name.") from None
    if not target.is_file():
        raise ParameterError(f"The output {path} is a folder or a device. Name a file.")
    for source in inputs:
        if identity(source) == identity(target):
            raise ParameterError(f"The output {path} would replace the input {source}. Choose another name.")


def check_folder(folder: Path) -> None:
    """Refuse a folder that can be neither written in nor made."""
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise ParameterError(f"{nearest} is not a folder, so nothing can be written in it. Choose another output.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ParameterError(f"There is no permission to write in {nearest}. Choose another output.")
