"""Turning other people's checkpoints into model folders."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stylehub import files
from stylehub.errors import ModelError
from stylehub.hub.cards import FORMAT, Card, is_card
from stylehub.hub.download import writable
from stylehub.hub.folders import CARD, MAX_BYTES, WEIGHTS, Model, save_model

if TYPE_CHECKING:
    from stylehub.nets.imported.layout import Tensors

SUFFIXES = frozenset((".safetensors", ".pth", ".pt", ".bin", ".model", ".ckpt", ".pkl", ".onnx", ".t7"))
USUAL_NAMES = (WEIGHTS, "pytorch_model.bin")
WCT_FILES = 10


def is_checkpoint(name: str | Path) -> bool:
    return Path(name).suffix.lower() in SUFFIXES


def checkpoints_in(folder: Path) -> list[Path]:
    """The files that a folder without a card stands for: its one usual file, or the parts of the WCT autoencoders."""
    for name in USUAL_NAMES:
        if (folder / name).is_file():
            return [folder / name]
    if inner := next(filter(is_card, sorted(folder.glob(f"[!.]*/{CARD}"))), None):
        raise ModelError(f"The folder {folder} holds model folders. Name one of them, such as {inner.parent}.")
    below = itertools.chain(folder.glob("[!.]*"), folder.glob("[!.]*/[!.]*"))
    found = sorted(itertools.islice((path for path in below if is_checkpoint(path) and path.is_file()), WCT_FILES + 1))
    if not found:
        raise ModelError(
            f"The folder {folder} holds no model. Name a model folder or a picture; `stylehub train` makes a model "
            "from a folder of pictures."
        )
    if not 1 < len(found) <= WCT_FILES:
        raise ModelError(f"The folder {folder} has no model card. Name one checkpoint in it, such as {found[0]}.")
    return found


def read(paths: Sequence[Path], name: str, key: str | None = None) -> tuple[Card, "Tensors"]:
    """A card and checked tensors. `key` chooses among the networks of a file that holds several."""
    from stylehub.nets import imported
    from stylehub.nets.building import assemble
    from stylehub.nets.imported import wct

    parts = []
    for path in paths:
        with _naming([path]):
            parts.append(_one_network(path, key))
            if len(paths) > 1 and not wct.is_part(parts[-1]):
                raise ModelError("only WCT autoencoders are made of several files. Name one checkpoint by itself.")
    with _naming(paths):
        architecture, tensors = imported.recognise(wct.join(parts) if wct.is_part(parts[0]) else parts[0])
        network: Any = assemble(architecture, tensors)
    card = Card(
        method=network.method,
        title=name,
        summary=f"An imported {network.title}.",
        architecture=architecture,
        work_size=network.work_size,
        detail=network.detail,
    )
    return card, tensors


def _one_network(path: Path, key: str | None) -> "Tensors":
    from stylehub.hub.convert import checkpoints
    from stylehub.nets import imported

    _check(path)
    found = checkpoints.read(path)
    if key is None:
        known = [name for name, tensors in found.items() if imported.is_known(tensors)]
        if not known and path.name == WEIGHTS:
            raise ModelError(
                f"its layout is not known, and no model card ({CARD}) is beside it. Copy the whole folder."
            )
        if len(known) > 1:
            raise ModelError(f"it holds several networks ({', '.join(known)}). Choose with `stylehub import --key`.")
        key = (known or list(found))[0]
    if key not in found:
        raise ModelError(f"it has no network under the key {key!r}. Its keys are {list(found)[:20]}.")
    return found[key]


def _check(path: Path) -> None:
    if not path.is_file():
        raise ModelError("there is no such file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise ModelError(f"it is past the limit of {MAX_BYTES / 1e9:g} GB.")


@contextlib.contextmanager
def _naming(paths: Sequence[Path]) -> Iterator[None]:
    subject = paths[0] if len(paths) == 1 else f"{paths[0]} and the files with it"
    try:
        yield
    except (ModelError, OSError) as error:
        raise ModelError(f"{subject} cannot be imported: {getattr(error, 'strerror', None) or error}") from None


def converted(paths: Sequence[Path], name: str) -> Model:
    """The checkpoint as a model. It is converted once, into the Hub's cache, and found there by its contents."""
    from huggingface_hub import constants

    digests = []
    for path in paths:
        with _naming([path]):
            _check(path)
            digests.append(files.sha256(path))
    identity = hashlib.sha256(" ".join([str(FORMAT), *sorted(digests)]).encode()).hexdigest()[:32]
    folder = writable(constants.HF_ASSETS_CACHE) / "stylehub" / "converted" / identity
    model = _intact(folder) or save_model(folder, *read(paths, name))
    return replace(model, name=name, card=model.card.model_copy(update={"title": name}))


def _intact(folder: Path) -> Model | None:
    try:
        model = Model.open(folder)
        return model if files.sha256(folder / WEIGHTS) == model.card.sha256 else None
    except (ModelError, OSError):
        return None
