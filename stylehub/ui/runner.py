"""The button, the line of status and the picture that go with every job."""

import logging
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.components import Component

from stylehub.errors import StyleHubError
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request, Result
from stylehub.server.service import Service
from stylehub.server.workers import OnStep, Step, Task
from stylehub.ui.controls import INSTANT, Values
from stylehub.ui.widgets import RAW

Updates = dict[Component, Any]
Handler = Callable[[Values, OnStep], Coroutine[Any, Any, Updates]]


def status(text: str, share: float | None = None, *, error: bool = False) -> str:
    bar = "" if share is None else f'<progress max="1" {f"value={share:.3f}" if share else ""}></progress>'
    return f'<p role="{"alert" if error else "status"}">{bar}<span>{escape(text)}</span></p>'


class Runner:
    """Runs one job at a time for each visitor: a new one replaces the last."""

    def __init__(self, hint: str, unit: str = "Step", extras: Sequence[gr.DownloadButton] = ()) -> None:
        """`extras` are further downloads, not yet rendered."""
        self._unit = unit
        self._runs: dict[str | None, Task[Updates]] = {}
        with gr.Row(elem_classes="status-row"):
            self.status = gr.HTML(status(hint), elem_classes="status")
            self._cancel = gr.Button("Cancel", visible=False, size="md", scale=0, min_width=100)
            self.download = gr.DownloadButton("Download", visible=False, size="md", scale=0, min_width=120)
            self._downloads = [self.download, *(button.render() for button in extras)]

        async def cancel(request: gr.Request) -> None:
            if run := self._runs.get(request.session_hash):
                run.future.cancel()

        self._cancel.click(cancel, **INSTANT)

    def connect(
        self,
        triggers: Sequence[Callable[..., Any]],
        inputs: Collection[Component],
        outputs: Collection[Component],
        job: Handler,
        show: Callable[[Any], Updates],
    ) -> None:
        """On each trigger run `job`, and `show` the preview of each of its steps."""

        async def handle(values: Values, request: gr.Request) -> AsyncIterator[Any]:
            visitor = request.session_hash
            if earlier := self._runs.get(visitor):
                earlier.future.cancel()
            run = self._runs[visitor] = Task(lambda on_step: job(values, on_step))
            try:
                yield {self.status: status("Working…", 0)}
                async for step in run:
                    yield self._busy(step) | ({} if step.preview is None else show(step.preview))
                yield self._outcome(run) if self._runs.get(visitor) is run else gr.skip()
            finally:
                run.future.cancel()
                if self._runs.get(visitor) is run:
                    del self._runs[visitor]

        everything = [self.status, self._cancel, *self._downloads, *outputs]
        for trigger in triggers:
            trigger(handle, set(inputs), everything, concurrency_id="jobs", trigger_mode="multiple", **RAW)

    def _busy(self, step: Step) -> Updates:
        text = f"{self._unit} {step.done} of {step.total}" if step.total else "Getting ready, or waiting for a turn…"
        return {
            self.status: status(text, step.done / max(step.total, 1)),
            self._cancel: gr.update(visible=True),
            **{button: gr.update(visible=False) for button in self._downloads},
        }

    def _outcome(self, run: Task[Updates]) -> Updates:
        idle: Updates = {self._cancel: gr.update(visible=False)}
        if run.future.cancelled():
            return idle | {self.status: status("Cancelled.")}
        try:
            return idle | run.future.result()
        except StyleHubError as error:
            return idle | {self.status: status(str(error), error=True)}
        except Exception:  # the page must not be left saying that it is at work
            logging.getLogger(__name__).exception("A job failed.")
            return idle | {self.status: status("The job failed on the server, whose log says why.", error=True)}


class ResultView:
    """A before-and-after slider, or a plain picture, with its full-size download."""

    def __init__(
        self, service: Service, hint: str, *, slider: bool = True, extras: Sequence[gr.DownloadButton] = ()
    ) -> None:
        self._service, self._slider = service, slider
        looks: dict[str, Any] = {
            "label": "Result",
            "interactive": False,
            "buttons": ["fullscreen"],
            "elem_classes": "result",
        }
        self._view = gr.ImageSlider(slider_position=25, **looks) if slider else gr.Image(**looks)
        self._runner = Runner(hint, extras=extras)

    def connect(
        self, triggers: Sequence[Callable[..., Any]], inputs: Collection[Component], take: Callable[[Values], Request]
    ) -> None:
        async def job(values: Values, on_step: OnStep) -> Updates:
            return await self._service.paint(lambda: take(values), self._deliver, on_step)

        def show(preview: Any) -> Updates:
            path = str(storage.save_view(read(preview)))
            return {self._view: (path, path) if self._slider else path}

        self._runner.connect(triggers, inputs, [self._view], job, show)

    def _save(self, request: Request, picture: Picture) -> Path:
        return storage.save_lossless(picture, f"{request.name}-stylized")

    def _deliver(self, request: Request, result: Result) -> Updates:
        picture, seconds, note = result
        (width, height), after = picture.size, str(storage.save_view(picture))
        shown = (str(storage.save_view(request.content.resized(picture.size))), after) if self._slider else after
        download = self._save(request, picture)
        return {
            self._view: shown,
            self._runner.download: gr.update(value=str(download), visible=True),
            self._runner.status: status(f"Done: {width} by {height} pixels in {seconds:.2f} s. {note}".strip()),
        }
