"""Publishing a model: its folder is already a Hub repository."""

import re

from stylehub.errors import ModelError
from stylehub.hub.catalogue import repo_for
from stylehub.hub.folders import CARD, SAMPLE, WEIGHTS, Model
from stylehub.hub.publish.upload import Upload


def plan(model: Model, target: str) -> Upload:
    """`target` is OWNER/REPO, or an account alone. A model that does not load is never published."""
    card = model.card
    if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", card.license):
        raise ModelError(
            f"The Hub would refuse the licence {card.license!r} of {model.name!r}. Write its lower-case identifier in "
            f"{model.folder / CARD}, such as mit or cc-by-4.0."
        )
    if card.license == "other" and not card.license_name:
        raise ModelError(f"The Hub asks which licence 'other' is. Add a line `license_name:` to {model.folder / CARD}.")
    names = [CARD, *([SAMPLE] if model.sample else [])]
    if card.source is None:
        Model(model.name, card, model.folder).load()
        names.append(WEIGHTS)
    repo = target if "/" in target else repo_for(target, model.name)
    note = f"licence {card.license}" + (", card only" if card.source else "")
    return Upload(repo, {name: model.folder / name for name in names}, (WEIGHTS, SAMPLE), note)
