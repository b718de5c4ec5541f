"""The parts that the tabs are made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.components import Component
from gradio.events import Dependency

from stylehub.core.styles import Style
from stylehub.errors import StyleHubError
from stylehub.hub import Model
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.service import Service
from stylehub.ui.controls import INSTANT, Values

ASSETS = Path(__file__).parent / "assets"
# Gradio's own decoding drops transparency, clips 16 bits and opens any path, so handlers get the raw values.
RAW: dict[str, Any] = {"api_visibility": "private", "preprocess": False, "show_progress": "hidden"}


def example(name: str) -> str:
    return str(storage.EXAMPLES / name)


def intro(text: str) -> None:
    gr.HTML(f"<p>{escape(text)}</p>", elem_classes="intro")


def caption(text: str) -> None:
    gr.HTML(f'<h2 class="caption">{escape(text)}</h2>')


async def from_upload(service: Service, work: Callable[[], Any], otherwise: Any = None) -> Any:
    """What `work` makes of a visitor's file, or a warning and `otherwise`."""
    try:
        return await service.quick.run(lambda _: work())
    except StyleHubError as error:
        gr.Warning(escape(str(error)), title="That file cannot be used")
        return otherwise


def inputs_column() -> gr.Column:
    return gr.Column(scale=2, min_width=320)


def result_column() -> gr.Column:
    return gr.Column(scale=3, min_width=320, elem_classes="result-column")


def scripted(script: str, markup: str, value: Any = None, **options: Any) -> gr.HTML:
    """Fixed markup with behaviour. It goes in as data, because a template would run what a card's title holds."""
    source = (ASSETS / script).read_text("utf-8")
    return gr.HTML(
        value, html_template="${markup}", js_on_load=source, apply_default_css=False, markup=markup, **options
    )


def picture_input(
    service: Service, label: str, value: str | None = None, height: int = 230, **options: Any
) -> gr.Image:
    """A box for an upload. A bad file is refused at once, and HEIC or TIFF is shown although browsers cannot."""
    box = gr.Image(
        value and example(value),
        label=label,
        type="filepath",
        image_mode=None,
        sources=["upload", "clipboard"] if height > 200 else ["upload"],
        buttons=[],
        height=height,
        placeholder="Drop a picture, or click",
        elem_classes="picture",
        interactive=True,
        **{"min_width": 140, **options},
    )

    async def show(value: Any) -> Any:
        return await from_upload(service, lambda: str(view_of(service, value, "file")))

    box.upload(show, box, box, concurrency_id="jobs", trigger_mode="always_last", **RAW)
    return box


def view_of(service: Service, value: Any, role: str) -> Path:
    path = storage.uploaded(value, role)
    return path if path.parent == storage.EXAMPLES else storage.save_view(read(path, role, service.limits.pixels), path)


class StyleChoice:
    """A picture of the visitor's own, or a ready-made style from a list."""

    OWN = "My picture"

    def __init__(self, service: Service, label: str, height: int) -> None:
        self._service, self._label = service, label
        ready_made = [(title_of(model), model.name) for model in service.models_of("style", "collection")]
        self._box = picture_input(service, label, height=height, min_width=120)
        self._list = gr.Dropdown([self.OWN, *ready_made], label=f"{label} to use", container=False, filterable=False)
        self._box.upload(lambda: self.OWN, None, self._list, **INSTANT)
        self._list.input(lambda name: gr.skip() if name == self.OWN else None, self._list, self._box, **INSTANT)
        self.parts: list[Component] = [self._box, self._list]

    def showing(self, file: str | None) -> dict[Component, Any]:
        return {self._box: file and example(file), self._list: self.OWN}

    def style(self, values: Values) -> Style:
        if values[self._list] == self.OWN:
            return self._service.picture(values[self._box], self._label.lower())
        return self._service.model(values[self._list])


def title_of(model: Model) -> str:
    return model.card.title + ("" if model.card.tested else " (untested)")


def _tile(key: str, title: str, **pictures: str | Path | None) -> str:
    """`pictures` are the `whole`, and any `inset` over it."""
    shown = {kind: storage.url_of(Path(path)) for kind, path in pictures.items() if path}
    images = "".join(f'<img class="{kind}" src="{url}" alt="" loading="lazy">' for kind, url in shown.items())
    return (
        f'<button type="button" class="tile" data-key="{escape(key)}"><span class="thumb">{images}</span>'
        f"<span>{escape(title)}</span></button>"
    )


def _strip(heading: str, tiles: Iterable[str], value: str | None = None) -> gr.HTML:
    """A row of pictures to click. The value is the key of the chosen one."""
    markup = f'<h2 class="caption">{escape(heading)}</h2><div class="tiles">{"".join(tiles)}</div>'
    return scripted("tiles.js", markup, value, elem_classes="strip")


def model_tiles(models: Sequence[Model], heading: str) -> gr.HTML:
    """The models that are known to work, with the first one chosen."""
    if not (tested := [model for model in models if model.card.tested]):
        return _strip("This server has no tested model of this kind", [])
    return _strip(heading, (_tile(one.name, one.card.title, whole=one.sample) for one in tested), tested[0].name)


@dataclass(frozen=True)
class Example:
    title: str
    picture: str
    inset: str | None
    values: Callable[[], Mapping[Component, Any]]


def examples(items: Sequence[Example], outputs: Sequence[Component]) -> Dependency:
    """Tiles that fill in a tab's inputs. Returns the event of having filled them."""
    tiles = (
        _tile(one.title, one.title, whole=example(one.picture), inset=one.inset and example(one.inset)) for one in items
    )
    strip = _strip("Try an example", tiles)

    def fill(title: str) -> Any:
        chosen = [item for item in items if item.title == title]
        return {part: gr.update(value=value) for item in chosen for part, value in item.values().items()} or gr.skip()

    return strip.input(fill, strip, list(outputs), **INSTANT)
