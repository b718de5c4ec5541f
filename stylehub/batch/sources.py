"""Which files of a folder are to be stylized, and what each result is called."""

import functools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from stylehub.batch import ledger
from stylehub.errors import ParameterError, PictureError
from stylehub.files import SCRATCH_PREFIX, check_folder, identity
from stylehub.imaging.listing import Listing, list_folder
from stylehub.imaging.writing import FORMATS
from stylehub.video.options import SUFFIXES as VIDEO_SUFFIXES


def find(content: Path, output: Path) -> Listing:
    """Earlier results are told by their folder's ledger, so the output may lie inside the input."""
    if not content.is_dir():
        raise PictureError(f"{content} is not a folder. Check the path.")
    if output.suffix.lower() in FORMATS.keys() | VIDEO_SUFFIXES and not output.is_dir():
        raise ParameterError(f"The content is a folder, so the output must be one, not {output.name!r}.")
    check_folder(output)
    inner = Path(os.path.realpath(output))
    if identity(inner) == identity(content):
        raise ParameterError("The results would replace the pictures they are made from. Choose another output folder.")
    found, ledger_of, identity_of = list_folder(content), functools.cache(ledger.Ledger), functools.cache(identity)
    listing = Listing([], {}, found.unreadable)
    for path, why in found.others.items():
        if path.name != ledger.NAME and not path.name.startswith(SCRATCH_PREFIX):
            listing.others[path] = (
                "a video, which needs a command of its own" if path.suffix.lower() in VIDEO_SUFFIXES else why
            )
    for path in found.pictures:
        folders = path.parents[: len(path.relative_to(content).parts) - 1]
        in_output = identity_of(inner) is not None and identity_of(inner) in map(identity_of, folders)
        if any(ledger_of(folder).lists(path) for folder in folders):
            if not in_output:
                listing.others[path] = "a result of an earlier run"
        elif not in_output:
            listing.pictures.append(path)
        elif (inner / ledger.NAME).exists():
            listing.others[path] = "in the output folder"
        else:
            raise ParameterError(f"{output} holds some of the pictures to stylize. Choose another output folder.")
    if not listing.pictures and not listing.unreadable:
        raise PictureError(f"There are no pictures in {content}. Check the path.")
    return listing


def result_names(names: Sequence[Path], format: str | None) -> list[Path]:
    """A name for each result, all different even where case does not count: a.jpg beside a.png gives a.jpg.png."""
    wanted = [_wanted(name, format) for name in names]
    claims, taken, results = Counter(map(_folded, wanted)), set(), []
    for name, result in zip(names, wanted, strict=True):
        if claims[_folded(result)] > 1 and (result != name or _folded(result) in taken):
            result = name.with_name(name.name + result.suffix)
            while _folded(result) in taken or _folded(result) in claims:
                result = result.with_name(result.name + result.suffix)
        taken.add(_folded(result))
        results.append(result)
    return results


def _wanted(name: Path, format: str | None) -> Path:
    """A name that says no format that can be written, such as a camera RAW's, gets one more ending."""
    if name.suffix.lower() not in FORMATS:
        return name.with_name(f"{name.name}.{format or 'png'}")
    return name.with_suffix(f".{format}") if format else name


def _folded(path: Path) -> str:
    return str(path).casefold()
