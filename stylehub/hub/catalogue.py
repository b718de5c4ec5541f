"""The bundled models, and turning a name or a path into a model."""

import functools
import os
from pathlib import Path

from stylehub.errors import ModelError, suggest
from stylehub.hub.folders import CARD, Model

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = _PACKAGE / "model_cards" if (_PACKAGE / "model_cards").is_dir() else _PACKAGE.parent / "model_cards"


@functools.cache
def _catalogue() -> dict[str, Model]:
    return {card.parent.name: Model.open(card.parent) for card in sorted(BUNDLED.glob(f"*/{CARD}"))}


def models() -> list[Model]:
    """The catalogue. Each entry has `.name`, `.method` and `.card`."""
    return list(_catalogue().values())


def names_a_model(reference: str | os.PathLike[str]) -> bool:
    return (isinstance(reference, str) and (BUNDLED / reference / CARD).is_file()) or Path(reference).is_dir()


def resolve(reference: str | os.PathLike[str]) -> Model:
    if isinstance(reference, str) and reference in _catalogue():
        return _catalogue()[reference]
    if Path(reference).is_dir():
        return Model.open(Path(reference))
    raise ModelError(f"There is no model {str(reference)!r}. {suggest(str(reference), _catalogue())}")
