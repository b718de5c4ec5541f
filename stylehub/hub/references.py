"""Turning whatever a caller calls a model into one: a name, a folder, a checkpoint or a Hub reference."""

import os
from dataclasses import replace
from pathlib import Path

from stylehub.errors import ModelError, suggest
from stylehub.hub import catalogue, convert, remote
from stylehub.hub.cards import is_card
from stylehub.hub.folders import CARD, WEIGHTS, Model

CATALOGUE = "catalogue:"
Reference = str | os.PathLike[str]

# os.path is used throughout, as pathlib raises on a name that is too long or a home folder that is unknown.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113, PTH121


def names_a_model(reference: Reference) -> bool:
    """Whether a style is a model rather than a picture."""
    if isinstance(reference, str) and (reference.startswith((remote.SCHEME, CATALOGUE)) or _is_name(reference)):
        return True
    return convert.is_checkpoint(os.fspath(reference)) or os.path.isdir(os.path.expanduser(reference))


def resolve(reference: Reference | Model) -> Model:
    """Only a string can be a catalogue name or a Hub reference. A `Path` always means the disk."""
    if isinstance(reference, Model):
        return reference
    if isinstance(reference, str):
        if reference.startswith(remote.SCHEME):
            return remote.fetch(reference)
        if reference.startswith(CATALOGUE):
            return catalogue.entry(reference.removeprefix(CATALOGUE))
        if _is_name(reference):
            _check_unambiguous(reference)
            return catalogue.entry(reference)
    path = Path(os.path.expanduser(reference))
    if os.path.isdir(path):
        folder = path
    elif path.name == WEIGHTS and os.path.isfile(path) and is_card(path.with_name(CARD)):
        folder = path.parent
    elif os.path.isfile(path) or convert.is_checkpoint(path):
        return replace(convert.converted([path], path.stem), reference=os.fspath(reference))
    else:
        raise ModelError(f"There is no model {str(reference)!r:.80}. {suggest(str(reference), catalogue.names())}")
    name = folder.resolve().name
    if is_card(folder / CARD):
        model = remote.open_folder(folder, name)
    else:
        model = convert.converted(convert.checkpoints_in(folder), name)
    return replace(model, reference=os.fspath(reference))


def _is_name(reference: str) -> bool:
    return reference in catalogue.names()


def _check_unambiguous(name: str) -> None:
    """A folder of pictures cannot be a style, so it may share a name with a model. A file or a model may not."""
    if not os.path.exists(name) or os.path.samefile(name, catalogue.BUNDLED / name):
        return
    if (
        os.path.isdir(name)
        and not is_card(Path(name, CARD))
        and not any(map(convert.is_checkpoint, Path(name).glob("*")))
    ):
        return
    raise ModelError(
        f"{name!r} is both a catalogue model and a name in the current folder. Write './{name}' for yours, "
        f"or '{CATALOGUE}{name}' for the catalogue's."
    )
