"""One photo and one style through several methods, side by side."""

from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from stylehub import methods
from stylehub.api import Progress
from stylehub.errors import ModelError, ParameterError
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import gpu, storage
from stylehub.server.requests import Request, fetch_vgg
from stylehub.server.service import Service
from stylehub.server.workers import Report, Step
from stylehub.ui.controls import Values
from stylehub.ui.forms import Pair
from stylehub.ui.runner import Runner, Updates, status
from stylehub.ui.widgets import examples, inputs_column, intro, picture_input, result_column

TITLE = "Compare"
SIDE = 512
EXAMPLES = (
    Pair("Starry Night", "castle.jpg", "starry-night.jpg"),
    Pair("Great Wave", "red-panda.jpg", "great-wave.jpg"),
    Pair("Cassatt", "river.jpg", "summertime.jpg"),
)
_LEGEND = (
    "The style score is the gap to the style: lower is nearer. The content score is the layout kept: higher is more."
)


@dataclass(frozen=True)
class _Entry:
    method: str
    picture: Path | None = None
    note: str = "Waiting"


def build(service: Service) -> None:
    intro(f"See which method suits your pictures. Each runs with its defaults, at {SIDE} pixels.")
    offered = sorted(
        (one for one in methods.available().values() if one.takes == "picture"), key=lambda one: (one.slow, one.neural)
    )
    with gr.Row():
        with inputs_column():
            with gr.Row():
                photo, style = picture_input(service, "Your photo"), picture_input(service, "Style picture")
            chosen = gr.CheckboxGroup(
                [(f"{one.title} ({one.name})", one.name) for one in offered],
                value=[one.name for one in offered if one.name in ("histogram", "wct", "gatys")],
                label="Methods",
            )
            button = gr.Button("Compare", variant="primary")
        with result_column():
            filled = examples([pair.example(photo, style, {}) for pair in EXAMPLES], [photo, style])
            board = gr.HTML(elem_id="comparison")
            runner = Runner("Add two pictures, or try an example.")

    def take(values: Values, method: str) -> Request:
        content = service.picture(values[photo], "photo")
        return Request(content.fitted(SIDE), [service.picture(values[style], "style picture")], {"method": method})

    async def job(values: Values, report: Report) -> Updates:
        entries = {one.name: _Entry(one.name) for one in offered if one.name in values[chosen]}
        if not entries:
            raise ParameterError("No method is chosen. Tick at least one.")

        def tell(name: str, step: Step) -> None:
            report(Step(step.done, step.total, (dict(entries), name, step.preview)))

        for name in entries:
            entries[name] = _Entry(name, note="Working…")
            tell(name, Step())
            order, result, seconds = await service.paint(
                partial(take, values, name), lambda *all: all, partial(tell, name)
            )
            entries[name] = _Entry(name, storage.save_lossless(result, name), f"{seconds:.2f} s")
            tell(name, Step())
            scores = await service.quick.run(partial(_scores, order, result))
            entries[name] = replace(entries[name], note=f"{entries[name].note} · {scores}")
        return {board: _render(entries), runner.status: status(f"Done. {_LEGEND}")}

    def show(state: tuple[dict[str, _Entry], str, Any]) -> Updates:
        entries, name, preview = state
        if preview is not None:
            entries[name] = replace(entries[name], picture=storage.save_view(read(preview)))
        return {board: _render(entries)}

    runner.connect([button.click, filled.then], {photo, style, chosen}, [board], job, show)


def _scores(order: Request, result: Picture, progress: Progress) -> str:
    try:
        fetch_vgg()
    except ModelError as error:
        return f"No scores. {error}"
    return "style {:.2f} · content {:.2f}".format(*gpu.run(partial(_score, order, result), 8, progress))


def _score(order: Request, result: Picture, progress: Progress) -> tuple[float, float]:
    from stylehub.scores import score

    return score(order.content, read(order.styles[0]), result)


def _render(entries: dict[str, _Entry]) -> str:
    def figure(entry: _Entry) -> str:
        method, url = methods.get(entry.method), entry.picture and storage.url_of(entry.picture)
        picture = (
            f'<a href="{url}" download><img src="{url}" alt="Result of {method.name}"></a>'
            if url
            else '<div class="blank"></div>'
        )
        title = f"<b>{escape(method.title)}</b> <code>{method.name}</code>"
        return f'<figure class="card">{picture}<figcaption>{title}<p>{escape(entry.note)}</p></figcaption></figure>'

    return f'<div class="cards">{"".join(map(figure, entries.values()))}</div>'
