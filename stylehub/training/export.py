"""What a run leaves behind: model folders, which get published, and sample sheets, which do not.

A copy of each card and sample that the run wrote lies with its state. What differs from the copy is the user's edit.
"""

import re
import shutil
from pathlib import Path
from typing import Any

import torch
from torchvision.utils import make_grid

from stylehub import hub
from stylehub.errors import ParameterError
from stylehub.files import whole_file
from stylehub.hub.folders import CARD, SAMPLE
from stylehub.imaging.picture import Picture
from stylehub.imaging.writing import write
from stylehub.inference import to_pixels
from stylehub.samples import sample_of
from stylehub.training import sampling
from stylehub.training.recipe import Recipe
from stylehub.training.run import Run

_STEPS = r"Trained for \d+ steps"
_CARD_FIELDS = {"title": "title", "license": "license", "data_terms": "training_data"}  # by the setting that gives each


def check_folders(recipe: Recipe, out: Path, resuming: bool) -> None:
    """A resumed run goes on with the networks that its cards describe."""
    for suffix in recipe.cards:
        folder = out.with_name(out.name + suffix)
        if resuming:
            if card := _card_in(folder):  # a damaged card is reported before the work, and never written over
                recipe.rebuild(suffix, card.architecture)
        elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise ParameterError(f"{folder} already holds something. Choose a new or empty folder for the model.")


@torch.no_grad()
def write_sheet(run: Run, path: Path) -> None:
    rows = [row[:6] for row in run.recipe.samples(run.averaged, run.recipe.batch_of(sampling.seeded(1)))]
    write(Picture(to_pixels(make_grid(torch.cat(rows), nrow=len(rows[0]), pad_value=1)[None])), path)


def write_models(run: Run, out: Path, state_folder: Path, command: str) -> None:
    for (suffix, fields), network in zip(run.recipe.cards.items(), run.averaged, strict=True):
        folder, copies = out.with_name(out.name + suffix), state_folder / f"written{suffix}"
        current, written = _card_in(folder), _card_in(copies)
        own = _own_card(run, out.name, suffix, command, fields, written)
        card = own if current is None else _merged(current, own, written, run.settings.model_fields_set)
        model = hub.save_model(folder, card, {name: tensor.half() for name, tensor in network.state_dict().items()})
        with whole_file(copies / CARD) as scratch:
            scratch.write_text(own.markdown(), "utf-8")
        is_own = _bytes_of(folder / SAMPLE) == _bytes_of(copies / SAMPLE) or (current is None and not model.sample)
        if (is_own or run.settings.sample) and (sample := sample_of(model, run.settings.sample)):
            write(sample, folder / SAMPLE)
            shutil.copyfile(folder / SAMPLE, copies / SAMPLE)


def _card_in(folder: Path) -> hub.Card | None:
    return hub.Card.read(folder / CARD) if (folder / CARD).exists() else None


def _bytes_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _own_card(
    run: Run, name: str, suffix: str, command: str, fields: dict[str, Any], last: hub.Card | None
) -> hub.Card:
    """A setting that is left out of a repeated command keeps its last value."""
    settings = run.settings
    given: dict[str, Any] = {
        "title": (settings.title or name) + suffix,
        "license": settings.license,
        "training_data": settings.data_terms,
    }
    if last:
        given |= {
            field: getattr(last, field) for key, field in _CARD_FIELDS.items() if key not in settings.model_fields_set
        }
    picture = f"![A sample]({SAMPLE})\n\n" * (settings.sample is not None or run.recipe.has_example)
    return hub.Card(
        method=run.recipe.method,
        command=command,
        scores={f"training_{name}": value for name, value in run.readings().items()},
        summary=f"A {run.recipe.method} model for stylehub.",
        text=f"# {given['title']}\n\n{picture}Trained for {run.step} steps.",
        **given | fields,
    )


def _merged(current: hub.Card, own: hub.Card, written: hub.Card | None, settings: set[str]) -> hub.Card:
    """The run's card, but for what the user has edited and no new setting overrules."""
    typed = {field for key, field in _CARD_FIELDS.items() if key in settings}
    changes: dict[str, Any] = {} if written else {"command": own.command}
    for field, value in own:
        before = getattr(written, field) if written else None
        if getattr(current, field) == before or (field in typed and value != before):
            changes[field] = value
    steps = re.findall(_STEPS, own.text)[-1]
    changes |= {"scores": current.scores | own.scores, "text": re.sub(_STEPS, steps, changes.get("text", current.text))}
    return current.model_copy(update=changes)
