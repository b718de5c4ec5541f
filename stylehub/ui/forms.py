"""The two layouts that several tabs share: a photo with a picture, and a photo with a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gradio as gr

from stylehub import methods
from stylehub.core.method import Category
from stylehub.hub import Model
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.server.service import Service
from stylehub.ui.controls import INSTANT, Settings, Values
from stylehub.ui.runner import ResultView
from stylehub.ui.widgets import Example, example, examples, inputs_column, model_tiles, picture_input, result_column


@dataclass(frozen=True)
class Pair:
    """An example of a photo and a style picture."""

    title: str
    photo: str
    style: str
    method: str | None = None

    def example(self, photo: gr.Image, style: gr.Image, others: dict[Any, Any]) -> Example:
        values = {photo: example(self.photo), style: example(self.style), **others}
        return Example(self.title, self.photo, self.style, partial(dict, values))


def name_of(photo: Any) -> str:
    return storage.uploaded(photo, "photo").stem[:80]


def photo_and_picture(
    service: Service, category: Category, style_label: str, action: str, pairs: Sequence[Pair], *, source: str = ""
) -> None:
    """`source` labels a box for the method's parameter of that name."""
    with gr.Row():
        with inputs_column():
            with gr.Row():
                photo = picture_input(service, "Your photo")
                style = picture_input(service, style_label)
            sources = [picture_input(service, source, height=150)] if source else []
            button = gr.Button(action, variant="primary", render=False)
            settings = Settings(methods.ranked(category), button, skip=["feather"])
        with result_column():
            reset: dict[Any, Any] = dict.fromkeys(sources)
            shown = [
                one.example(photo, style, reset | ({settings.method: one.method} if one.method else {}))
                for one in pairs
            ]
            filled = examples(shown, [photo, style, settings.method, *sources])
            result = ResultView(service, "Add two pictures, or try an example.")

    def take(values: Values) -> Request:
        content = service.picture(values[photo], "photo")
        extra = {"source": service.picture(values[sources[0]], "source")} if sources and values[sources[0]] else {}
        styles = [service.picture(values[style], style_label.lower())]
        return Request(content, [*styles], settings.params(values) | extra, name_of(values[photo]))

    result.connect([button.click, filled.then], {photo, style, *sources, *settings.inputs}, take)


def photo_and_model(service: Service, models: Sequence[Model], heading: str, sample: str) -> None:
    with gr.Row():
        with inputs_column():
            photo = picture_input(service, "Your photo", sample, height=280)
            button = gr.Button("Apply", variant="primary", render=False)
            settings = Settings((), button, skip=["feather"])
            untested = [(model.card.title, model.name) for model in models if not model.card.tested]
            others = gr.Dropdown(
                untested,
                value=None,
                label="Other people's models",
                info="Fetched on first use, and not run by this project",
                visible=bool(untested),
            )
        with result_column():
            choice = model_tiles(models, heading)
            result = ResultView(service, "Click a style.")

    def take(values: Values) -> Request:
        content = service.picture(values[photo], "photo")
        return Request(content, [service.model(values[choice])], settings.params(values), name_of(values[photo]))

    picked = others.input(lambda name: name, others, choice, **INSTANT)
    choice.input(lambda: None, None, others, **INSTANT)
    result.connect([button.click, choice.input, picked.then], {photo, choice, *settings.inputs}, take)
