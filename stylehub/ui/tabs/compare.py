"""One photo through several methods and ready-made styles, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING

import gradio as gr

from stylehub import methods
from stylehub.core.method import Method
from stylehub.errors import StyleHubError
from stylehub.hub import vgg
from stylehub.imaging.picture import Picture, fit_extent
from stylehub.imaging.reading import read
from stylehub.server import gpu, storage
from stylehub.server.downloads import LACKING
from stylehub.server.requests import Request, Result
from stylehub.server.workers import OnStep, Step
from stylehub.ui import links
from stylehub.ui.controls import APP_DEFAULTS
from stylehub.ui.form import Form
from stylehub.ui.inputs import Hint, Inputs
from stylehub.ui.markup import button, intro
from stylehub.ui.stage import Question, View, stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import EXAMPLES, Chosen, StyleChoice, title_of
from stylehub.ui.wording import notice

if TYPE_CHECKING:
    from stylehub.scores import Scorer

TITLE = "Compare"
SIDE = 512
_LEGEND = "Style is the gap to the style: lower is nearer. Content is the layout kept: higher is more."


@dataclass(frozen=True)
class _Entrant:
    style: Chosen
    method: Method | None = None  # for a picture

    @property
    def key(self) -> str:
        return self.method.name if self.method else f"model {self.style.name}"

    @property
    def slow(self) -> bool:
        return bool(self.method and self.method.slow)

    def still(self, inputs: Inputs) -> Still:
        params = {"portrait": APP_DEFAULTS["portrait"]} | ({"method": self.method.name} if self.method else {})
        return Still(Request(inputs.photo.picture, [self.style.load(inputs)], params), [self.style])

    def card(self, inputs: Inputs, note: str = "", picture: str = "") -> tuple[str, bool]:
        """One with no note is still to come."""
        title = escape(self.method.title if self.method else self.style.title)
        tab = "colour" if self.method and self.method.category == "colour" else "paint"
        opened = links.afresh(inputs, tab) | self.style.values_for(f"{tab}.style")
        opened |= {f"{tab}.method": self.method.name} if self.method else {}
        buttons = button("Download", file=self.key) + button("Open", sets=opened) if picture else ""
        image = f'<img src="{picture}" alt="Result of {title}">' if picture else '<div class="blank"></div>'
        text = f'<b>{title}</b><p>{escape(note)}</p><div class="actions">{buttons}</div>'
        return f'<figure class="card">{image}<figcaption>{text}</figcaption></figure>', bool(note)


class _Comparison:
    """The quick ones follow every change. The slow ones and the scores wait for the button."""

    def __init__(self, inputs: Inputs, entrants: Sequence[_Entrant], thorough: bool, on_step: OnStep) -> None:
        self._inputs, self._thorough, self._on_step = inputs, thorough, on_step
        self._entrants, self._scored = entrants, False
        self._view: View = {"title": "Comparison", "cards": {one.key: one.card(inputs) for one in entrants}}
        self._notes: dict[str, None] = {}

    async def run(self) -> View:
        service = self._inputs.service
        if self._thorough and not (network := service.download(vgg.FILES["vgg16"])).ready:
            self._tell(Step())
            await network.wait(service.limits.job_seconds)
        self._scored = self._thorough and network.ready
        slow = [one for one in self._entrants if one.slow and self._thorough]
        groups = [[one] for one in self._entrants if not one.slow]
        for group in groups + ([slow] if gpu.SHARED and slow else [[one] for one in slow]):  # a GPU is borrowed once
            waiting = list(group)
            try:
                await service.paint_all(partial(self._take, group), partial(self._deliver, waiting), self._tell)
            except StyleHubError as error:
                self._view["cards"] |= {one.key: one.card(self._inputs, str(notice(error)["text"])) for one in waiting}
        if self._thorough:
            legend = _LEGEND if self._scored else f"Scoring {LACKING}."
            return self._view | {"offer": "", "text": " ".join(["Done.", *filter(None, self._notes), legend])}
        return self._view | {"offer": "Compare", "text": "Done. Press Compare for the scores and any slow methods."}

    def _take(self, group: Sequence[_Entrant]) -> list[Request]:
        return [replace(one.still(self._inputs).request, content=self._photo) for one in group]

    def _deliver(self, waiting: list[_Entrant], request: Request, result: Result) -> None:
        entrant, note = waiting[0], f"{result.seconds:.2f} s"
        if self._scored and entrant.method:
            note += " · style {:.2f} · content {:.2f}".format(*self._scorer.style_and_content(result.picture))
        picture = storage.view_url(result.picture)
        self._view["cards"][waiting.pop(0).key] = entrant.card(self._inputs, note, picture)
        self._view.setdefault("picture", picture)
        self._notes[result.note] = None
        self._tell(Step(), "Working…")

    def _tell(self, step: Step, text: str = "") -> None:
        view = self._view | {"cards": dict(self._view["cards"])}
        self._on_step(replace(step, preview=lambda: view | ({"text": text} if text else {})))

    @cached_property
    def _photo(self) -> Picture:
        photo = self._inputs.photo.picture
        return photo.resized(fit_extent(photo.size, SIDE))

    @cached_property
    def _scorer(self) -> "Scorer":
        from stylehub.scores import Scorer

        style = next(one.style for one in self._entrants if one.method).load(self._inputs)
        return Scorer(self._photo, read(style), self._inputs.service.device)


def build(form: Form) -> None:
    async def job(question: Question, inputs: Inputs, on_step: OnStep) -> View:
        style = choice.chosen(inputs)
        entrants = [_Entrant(style, one) for one in offered if one.name in inputs[ticked]]
        entrants += [_Entrant(Chosen.of(one)) for one in models if one.name in inputs[listed]]
        if not entrants:
            raise Hint("Tick a method, or choose a ready-made style.")
        await inputs.service.quick.run(lambda _: entrants[0].still(inputs))  # a missing picture is said once
        if question.action != "full":
            return await _Comparison(inputs, entrants, question.action == "run", on_step).run()
        (entrant,) = (one for one in entrants if one.key == question.file)
        view = await StillJob(entrant.still)(question, inputs, lambda step: on_step(replace(step, preview=None)))
        return {"files": {entrant.key: view["files"]["picture"]}, "text": view["text"]}

    offered = sorted(
        (one for one in methods.ranked() if one.takes == "picture"), key=lambda one: (one.slow, one.neural)
    )
    models = form.service.models_of("style", "collection", "drawing")
    with gr.Column(elem_classes="workspace"):
        with gr.Column(elem_classes="controls"):
            intro(f"See which method suits your pictures. Each runs with its defaults, at {SIDE} pixels.")
            choice = StyleChoice(form, "style", pictures=EXAMPLES)
            choice.gallery(previews=False)
            first = [one.name for one in offered if one.name in ("histogram", "wct", "gatys")]
            titles = [(one.title, one.name) for one in offered]
            ticked = form.bind("methods", gr.CheckboxGroup(titles, value=first, label="Methods", interactive=True))
            titles = [(title_of(one), one.name) for one in models]
            label = "Ready-made styles beside them"
            listed = form.bind("models", gr.Dropdown(titles, value=[], multiselect=True, label=label, interactive=True))
        stage(form, job)
