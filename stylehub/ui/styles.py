"""Choosing a style: a ready-made one, one of the example pictures, or a picture of the visitor's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gradio as gr

from stylehub.core.styles import Style
from stylehub.hub import Model
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui.boxes import picture_box
from stylehub.ui.form import Condition, Form, Values
from stylehub.ui.inputs import File, Inputs, example
from stylehub.ui.tiles import Tile, tiles

OWN = "/own"  # no model or example can have a slash in its name
PAINTINGS = {
    "starry-night.jpg": "Starry Night",
    "cafe-terrace.jpg": "Café Terrace",
    "composition-viii.jpg": "Kandinsky",
    "summertime.jpg": "Cassatt",
    "poppies.jpg": "Poppies",
}
REFERENCES = {  # for colour
    "dandelions.jpg": "Golden hour",
    "red-panda.jpg": "Autumn",
    "great-wave.jpg": "Woodblock",
    "print.jpg": "Black and white",
}
EXAMPLES = PAINTINGS | REFERENCES


def title_of(model: Model) -> str:
    return model.card.title + ("" if model.card.tested else ", untested")


@dataclass(frozen=True)
class Chosen:
    title: str
    model: Model | None = None
    file: File | None = None
    listed_as: str = ""  # unless it is the visitor's own

    @property
    def name(self) -> str:
        """For the name of a download."""
        return self.model.name if self.model else Path(self.file["name"]).stem if self.file else self.title

    def load(self, inputs: Inputs, role: str = "style picture") -> Style:
        return self.model or inputs.picture(self.file, role)

    def values_for(self, key: str) -> Values:
        """What makes it the choice of the `StyleChoice` with this key."""
        return {key: self.listed_as} if self.listed_as else {key: OWN, f"{key}.picture": self.file}

    @classmethod
    def of(cls, model: Model) -> "Chosen":
        return cls(model.card.title, model, listed_as=model.name)


class StyleChoice:
    """`pictures` are examples, with their titles. Give a `label` for a list to choose from, or else call `gallery`."""

    def __init__(
        self,
        form: Form,
        name: str,
        models: Sequence[Model] = (),
        pictures: Mapping[str, str] = PAINTINGS,
        *,
        first: str = "starry-night",
        label: str = "",
    ) -> None:
        self._form, self._models, self._pictures = form, models, pictures
        self._named = {model.name: Chosen.of(model) for model in models}
        # Any example may be brought from another tab.
        for file, title in EXAMPLES.items():
            self._named[f"/{file}"] = Chosen(title, file=example(file), listed_as=f"/{file}")
        ready = [name for name, one in self._named.items() if not one.model or one.model.card.tested]
        first = first if first in ready else ready[0]
        if label:
            titles = [(title_of(one), one.name) for one in models]
            titles += [(f"{title} (picture)", f"/{file}") for file, title in pictures.items()]
            choices = [("My own picture", OWN), *titles]
            self.key = form.bind(
                name, gr.Dropdown(choices, value=first, label=label, filterable=False, interactive=True)
            )
        else:
            self.key = form.add(name, first)
        self._own = form.add(f"{name}.picture", None, (self.key, [OWN]))
        self.is_picture: Condition = self.key, [OWN, *(f"/{file}" for file in EXAMPLES)]

    def box(self, label: str = "Add your own picture", role: str = "style picture") -> None:
        picture_box(self._form, self._own, label, role, sets={self.key: OWN})

    def gallery(self, *, previews: bool = True) -> None:
        def tile(name: str, one: Chosen) -> Tile:
            picture = one.model.sample if one.model else storage.EXAMPLES / name[1:]
            preview = partial(self._preview, one) if previews and picture else None
            return Tile(one.title, {self.key: name}, picture, picture if one.file and previews else None, preview)

        def show(title: str, names: list[str], folded: bool = False) -> None:
            tiles(self._form, title, [tile(name, self._named[name]) for name in names], folded=folded)

        show("Ready-made styles", [one.name for one in self._models if one.card.tested])
        if self._pictures:
            show("In the manner of any picture", [f"/{file}" for file in self._pictures])
            self.box()
        untested = [one.name for one in self._models if not one.card.tested]
        show("Other people's models: fetched on first use, and not run by this project", untested, folded=True)

    def chosen(self, inputs: Inputs) -> Chosen:
        if inputs[self.key] == OWN:
            file = inputs[self._own]
            return Chosen(Path(file["name"]).stem if file else "", file=file)
        return self._named.get(inputs[self.key]) or Chosen.of(inputs.service.model(inputs[self.key]))

    @staticmethod
    def _preview(chosen: Chosen, inputs: Inputs) -> Request:
        return Request(inputs.photo.picture, [chosen.load(inputs)])
