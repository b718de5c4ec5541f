"""One photo and one style through several methods, side by side."""

from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from stylehub import methods
from stylehub.errors import ModelError, ParameterError
from stylehub.imaging.picture import fit_extent
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request, Result
from stylehub.server.service import Service
from stylehub.server.workers import OnStep, Step
from stylehub.ui.controls import APP_DEFAULTS, Values
from stylehub.ui.forms import Pair
from stylehub.ui.runner import Runner, Updates, status
from stylehub.ui.widgets import examples, inputs_column, intro, picture_input, result_column

if TYPE_CHECKING:
    from stylehub.scores import Scorer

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
    picture: Path | None = None
    note: str = "Waiting"


def build(service: Service) -> None:
    intro(f"See which method suits your pictures. Each runs with its defaults, at {SIDE} pixels.")
    offered = sorted(
        (one for one in methods.ranked() if one.takes == "picture"), key=lambda one: (one.slow, one.neural)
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

    def take(values: Values, names: list[str]) -> list[Request]:
        content, styles = service.picture(values[photo], "photo"), [service.picture(values[style], "style picture")]
        content = content.resized(fit_extent(content.size, SIDE))
        return [Request(content, [*styles], {"method": name, **APP_DEFAULTS}) for name in names]

    async def job(values: Values, on_step: OnStep) -> Updates:
        picked = [one for one in offered if one.name in values[chosen]]
        if not picked:
            raise ParameterError("No method is chosen. Tick at least one.")
        entries, scorers, notes = {one.name: _Entry() for one in picked}, list["Scorer"](), set[str]()

        def tell(step: Step) -> None:
            if name := next((name for name, entry in entries.items() if not entry.picture), None):
                entries[name] = _Entry(note="Working…")
                on_step(Step(step.done, step.total, (dict(entries), name, step.preview)))

        def deliver(request: Request, result: Result) -> None:
            name, scores = request.params["method"], _scores(scorers, request, result, service.device)
            entries[name] = _Entry(storage.save_lossless(result.picture, name), f"{result.seconds:.2f} s · {scores}")
            notes.add(result.note)
            tell(Step())

        tell(Step())
        # The slow ones go together, so that they borrow a GPU once.
        for slow in (False, True):
            if names := [one.name for one in picked if one.slow == slow]:
                await service.paint_all(partial(take, values, names), deliver, tell)
        return {board: _render(entries), runner.status: status(" ".join(["Done.", *filter(None, notes), _LEGEND]))}

    def show(state: tuple[dict[str, _Entry], str, Any]) -> Updates:
        entries, name, preview = state
        if preview is not None:
            entries[name] = replace(entries[name], picture=storage.save_view(read(preview)))
        return {board: _render(entries)}

    runner.connect([button.click, filled.then], {photo, style, chosen}, [board], job, show)


def _scores(scorers: list["Scorer"], request: Request, result: Result, device: str | None) -> str:
    """The photo and the style are measured once, into `scorers`."""
    from stylehub.scores import Scorer

    try:
        scorers += [] if scorers else [Scorer(request.content, read(request.styles[0]), device)]
    except ModelError as error:
        return f"No scores. {error}"
    return "style {:.2f} · content {:.2f}".format(*scorers[0].style_and_content(result.picture))


def _render(entries: dict[str, _Entry]) -> str:
    def figure(name: str, entry: _Entry) -> str:
        method, url = methods.get(name), entry.picture and storage.url_of(entry.picture)
        picture = (
            f'<a href="{url}" download><img src="{url}" alt="Result of {method.name}"></a>'
            if url
            else '<div class="blank"></div>'
        )
        title = f"<b>{escape(method.title)}</b> <code>{method.name}</code>"
        return f'<figure class="card">{picture}<figcaption>{title}<p>{escape(entry.note)}</p></figcaption></figure>'

    return f'<div class="cards">{"".join(map(figure, entries, entries.values()))}</div>'
