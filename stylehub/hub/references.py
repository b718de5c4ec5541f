"""Turning whatever a caller calls a model into one: a name, a folder, a checkpoint or a Hub reference."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stylehub.errors import ModelError, suggest
from stylehub.files import expanded
from stylehub.hub import catalogue, convert, remote
from stylehub.hub.cards import is_card
from stylehub.hub.folders import CARD, WEIGHTS, Model

CATALOGUE = "catalogue:"
Reference = str | os.PathLike[str]

# os.path is used throughout, as pathlib raises on a name that is too long.
# ruff: noqa: PTH110, PTH112, PTH113, PTH121


def names_a_model(reference: Reference) -> bool:
    """Whether a style is a model rather than a picture."""
    if _is_remote(reference) or _catalogue_name(reference) is not None:
        return True
    return convert.is_checkpoint(os.fspath(reference)) or os.path.isdir(expanded(reference))


def resolve(reference: Reference | Model) -> Model:
    """Only a string can be a catalogue name or a Hub reference. A `Path` always means the disk."""
    if isinstance(reference, Model):
        return reference
    if _is_remote(reference):
        return remote.fetch(str(reference))
    if (name := _catalogue_name(reference)) is not None:
        return catalogue.entry(name)
    path = expanded(reference)
    if folder := _model_folder(path):
        model = remote.open_folder(folder)
    elif os.path.exists(path) or convert.is_checkpoint(path):
        model = convert.converted(*checkpoint_files([reference]))
    else:
        raise ModelError(f"There is no model {str(reference)!r:.80}. {suggest(str(reference), catalogue.names())}")
    return replace(model, reference=os.fspath(reference))


def on_disk(reference: str) -> Model:
    """A model folder as it lies here: nothing is fetched or converted."""
    if (name := _catalogue_name(reference)) is not None:
        return catalogue.shipped_entry(name)
    if folder := _model_folder(expanded(reference)):
        return remote.open_folder(folder)
    raise ModelError(
        f"{reference!r:.80} is neither a model folder nor a catalogue name. "
        "To make a folder of a checkpoint, run `stylehub import`."
    )


def checkpoint_files(references: Sequence[Reference]) -> tuple[list[Path], str]:
    """The files that checkpoints, folders of them or Hub references stand for, and a name for their model."""
    files, names = [], []
    for reference in references:
        path = expanded(reference)
        if _is_remote(reference):
            place = remote.parse(str(reference))
            if not convert.is_checkpoint(place.filename):
                raise ModelError(f"{reference!r} names no checkpoint. End it with the name of the file.")
            with place.pinned() as pinned:
                files.append(pinned.fetch())
            names.append(remote.name_of(place))
        elif _model_folder(path):
            raise ModelError(f"{path} is a stylehub model already. Use it as it is.")
        elif os.path.isdir(path):
            files += convert.checkpoints_in(path)
            names.append(path.resolve().name)
        else:
            files.append(path)
            names.append(path.stem)
    return files, names[0]


def _is_remote(reference: Reference) -> bool:
    return isinstance(reference, str) and reference.startswith(remote.SCHEME)


def _catalogue_name(reference: Reference) -> str | None:
    if isinstance(reference, str) and reference.startswith(CATALOGUE):
        return reference.removeprefix(CATALOGUE)
    if isinstance(reference, str) and reference in catalogue.names():
        _check_unambiguous(reference)
        return reference
    return None


def _model_folder(path: Path) -> Path | None:
    """A card speaks for its folder and for the weights file there, and for no other file that lies beside it."""
    folder = path.parent if path.name == WEIGHTS and os.path.isfile(path) else path
    return folder if os.path.isdir(folder) and is_card(folder / CARD) else None


def _check_unambiguous(name: str) -> None:
    """A folder of pictures cannot be a style, so it may share a name with a model. A file or a model may not."""
    if not os.path.exists(name) or os.path.samefile(name, catalogue.BUNDLED / name):
        return
    path = Path(name)
    if path.is_dir() and not is_card(path / CARD) and not any(map(convert.is_checkpoint, path.glob("*"))):
        return
    raise ModelError(
        f"{name!r} is both a catalogue model and a name in the current folder. Write './{name}' for yours, "
        f"or '{CATALOGUE}{name}' for the catalogue's."
    )
