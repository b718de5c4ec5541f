"""The models that stylehub knows by name."""

import functools
import os
from dataclasses import replace
from pathlib import Path

from stylehub import files
from stylehub.errors import ModelError, suggest
from stylehub.hub import remote
from stylehub.hub.folders import CARD, WEIGHTS, Model

ACCOUNT_VARIABLE = "STYLEHUB_HUB_ACCOUNT"
PACKAGE = Path(__file__).parents[1]
EXAMPLES = PACKAGE / "examples"
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = PACKAGE / "model_cards" if (PACKAGE / "model_cards").is_dir() else PACKAGE.parent / "model_cards"


def models() -> list[Model]:
    """The catalogue, tested models first. Each has `.name`, `.method`, `.card`, `.size` and `.status`.

    `.bundled` is False for one that is fetched on first use, and `.ready` tells whether that has happened.
    """
    return [_mirrored(model) for model in shipped()]


def shipped() -> list[Model]:
    """The catalogue as it lies in the package, whatever account is set."""
    found = (_shipped(name) for name in names())
    usable = [model for model in found if model.card.source or (model.folder / WEIGHTS).is_file()]
    return sorted(usable, key=lambda model: not model.card.tested)


def names() -> list[str]:
    return sorted(card.parent.name for card in BUNDLED.glob(f"[!.]*/{CARD}"))


def shipped_entry(name: str) -> Model:
    if name not in names():
        raise ModelError(f"There is no model {name!r:.80}. {suggest(name, names())}")
    return _shipped(name)


def entry(name: str) -> Model:
    model = _mirrored(shipped_entry(name))
    # A mirror's own card may be newer than the one at hand.
    return model if model.card.source else model.fetch()


def repo_for(account: str, name: str) -> str:
    """Where `publish` puts a model, and where a mirror is looked for."""
    return f"{account}/stylehub-{name}"


def _shipped(name: str) -> Model:
    return _opened(BUNDLED / name, files.version(BUNDLED / name / CARD))


@functools.lru_cache(256)
def _opened(folder: Path, version: tuple[int, ...]) -> Model:
    return replace(remote.open_folder(folder, folder.name), reference=folder.name)


def _mirrored(model: Model) -> Model:
    account = os.environ.get(ACCOUNT_VARIABLE, "").strip()
    if not account or model.card.source:
        return model
    if "/" in account or "@" in account:
        raise ModelError(f"{ACCOUNT_VARIABLE} is {account!r}. Set it to the name of a Hub account alone.")
    mirror = remote.SCHEME + repo_for(account, model.name)
    return remote.OnDemand(model.name, model.card, model.folder, model.reference, mirror)
