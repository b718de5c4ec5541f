"""Where a tab shows its result, with the progress, the downloads and this visit's earlier results.

`assets/stage.js` asks for a job whenever the tab's values change. Each question has a serial number, and only the
highest is answered, in whatever order they arrive.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import gradio as gr
from pydantic import BaseModel

from stylehub.server.workers import OnStep, Step, Task
from stylehub.ui.form import PHOTO, Form, Values
from stylehub.ui.inputs import File, Inputs
from stylehub.ui.markup import button, heading, scripted
from stylehub.ui.wording import notice

# Follow the values; do what waits for the button; make the files to download; try other values; only stop.
Action = Literal["preview", "run", "full", "vary", "stop"]


class View(TypedDict, total=False):
    """What a job has to show. Each is laid over the last one for the same values."""

    title: str  # in the strip of results
    text: str
    picture: str  # a URL, as are the next two
    before: str
    video: str
    cards: dict[str, tuple[str, bool]]  # in place of the picture: the markup of each, and whether it is finished
    offer: str  # the label of a button that asks for "run"
    download: str  # the markup of the button beside the status
    actions: str  # and of those below it
    files: dict[str, File]  # by what a button's `data-file` calls them
    more: list[tuple[Values, "View"]]  # results for the strip alone, with how their values differ


class Question(BaseModel):
    serial: int
    action: Action
    values: Values = {}
    file: str = "picture"  # which "full" is to make


# The preview of a job's step is a function that gives a View, so that only the steps that are shown cost a file.
Job = Callable[[Question, Inputs, OnStep], Coroutine[Any, Any, View]]
DOWNLOAD = button("Download", "action primary", file="picture")
_MARKUP = f"""
<div class="screen">
  <div class="frame">
    <div class="pair">
      <img class="after" alt="Result"><img class="before" alt="">
      <input type="range" value="0" aria-label="Share of the photo shown over the result">
    </div>
    <video controls loop playsinline aria-label="Result"></video>
    <div class="cards"></div>
    <button type="button" class="action expand" aria-label="Full screen" title="Full screen">
      <svg width="18" viewBox="0 0 18 18" fill="none" stroke="white" stroke-width="2">
        <path d="M1 6V1h5M12 1h5v5M17 12v5h-5M6 17H1v-5"/>
      </svg>
    </button>
  </div>
  <div class="line">
    <p class="notice status"></p>
    {button("", "action primary run")}{button("Cancel", "action cancel")}<span class="download"></span>
  </div>
</div>
<div class="rest">
  <div class="actions"></div>
  <div class="results">{heading("This visit's results")}<div class="tiles strip"></div></div>
</div>
"""


@dataclass
class _Turn:
    serial: int = 0
    run: asyncio.Future[View] | None = None


def stage(form: Form, job: Job, *, photo: bool = True, poster: str | None = None) -> None:
    """Add it after the tab's inputs. `poster` is a picture to show until the first result of a visit comes."""
    keys = [PHOTO] * photo + form.tab_keys
    setup = {"keys": keys, "conditions": form.conditions, "poster": poster}
    screen = scripted("stage.js", _MARKUP, setup=setup, elem_classes="stage")

    async def answer(turn: _Turn, event: gr.EventData) -> AsyncIterator[Any]:
        # As text, or Gradio would refuse the path of an expired file before the job could say so.
        question = Question.model_validate_json(event.question)
        if late := question.serial <= turn.serial:
            yield gr.skip()
        elif turn.run:
            turn.run.cancel()
        turn.serial = max(turn.serial, question.serial)
        if late or question.action == "stop":
            return
        inputs = Inputs(form.service, form.defaults | question.values)
        run = Task(lambda on_step: job(question, inputs, on_step))
        turn.run = run.future
        try:
            async for step in run:
                yield _reply(turn, question, _progress(step))
            yield gr.skip() if run.future.cancelled() else _reply(turn, question, _outcome(run.future))
        finally:
            run.future.cancel()

    asked = screen.submit(
        answer,
        gr.State(_Turn()),
        screen,
        api_visibility="private",
        show_progress="hidden",
        concurrency_id="jobs",
        trigger_mode="multiple",
    )
    asked.failure(None, None, screen, js="() => ({ failed: Date.now() })")


def _reply(turn: _Turn, question: Question, reply: Values) -> Any:
    return gr.update(value=reply | {"serial": question.serial}) if turn.serial == question.serial else gr.skip()


def _progress(step: Step) -> Values:
    view = step.preview() if step.preview else {}
    usual = f"Step {step.done} of {step.total}" if step.total else "Getting ready, or waiting for a turn…"
    return {"view": view, "notice": {"text": view.pop("text", usual), "share": step.done / max(step.total, 1)}}


def _outcome(run: asyncio.Future[View]) -> Values:
    error = run.exception()
    return {"ended": True} | ({"notice": notice(error)} if error else {"view": run.result()})
