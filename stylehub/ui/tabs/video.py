"""A video or an animated GIF through a one-pass method: its first frames at every change, and the rest on request."""

import contextlib
import itertools
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from stylehub import methods
from stylehub.core.progress import Progress
from stylehub.errors import PictureError
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request, checked_plan
from stylehub.server.service import Service
from stylehub.server.workers import OnStep, Step
from stylehub.ui.boxes import file_box
from stylehub.ui.controls import Settings
from stylehub.ui.form import Form
from stylehub.ui.inputs import File, Inputs, example, file_value, path_of
from stylehub.ui.markup import intro
from stylehub.ui.stage import DOWNLOAD, Question, View, stage
from stylehub.ui.stills import file_name
from stylehub.ui.styles import Chosen, StyleChoice
from stylehub.ui.tabs import camera
from stylehub.video import stylize_video
from stylehub.video.options import SUFFIXES, VideoOptions

if TYPE_CHECKING:
    from stylehub.video.clips import Clip

TITLE = "Video"
DEFAULT_SIDE = 1280
_WRITING = 1.25  # what reading and encoding add to the painting of a frame


def build(form: Form) -> None:
    modes = form.tabs("mode", "clip", elem_classes="modes")
    with form.tab(modes, "clip", "A video or GIF"):
        _clips(form)
    with form.tab(modes, "camera", camera.TITLE):
        camera.build(form)


@dataclass(frozen=True)
class _Film:
    service: Service
    clip: "Clip"
    chosen: Chosen
    request: Request  # of a frame
    options: VideoOptions

    def preview(self) -> View:
        from stylehub.video.painting import FramePainter

        plan = checked_plan(self.clip.size, self.request.styles, self.request.params, self.service.limits)
        paint = FramePainter(plan, self.options.steadiness)
        first, *others = _first_frames(self.clip, 3)
        picture, start = paint(first), time.perf_counter()
        for frame in others:
            paint(frame)
        seconds = _WRITING * (time.perf_counter() - start) * self.clip.frames / max(len(others), 1)
        text = "The first frame. The video will have {} by {} pixels".format(*picture.size)
        text += " (yours has {} by {}; see Result size)".format(*self.clip.size) * (picture.size != self.clip.size)
        text += f", and take about {_duration(seconds)}." if seconds else "."
        if seconds > self.service.limits.job_seconds:
            text += f" This server stops a job after {_duration(self.service.limits.job_seconds)}."
        return {
            "title": self.chosen.title,
            "picture": storage.view_url(picture),
            "text": text,
            "offer": "Make the video",
        }

    def make(self, progress: Progress) -> View:
        def counted(done: int, total: int, preview: Any) -> bool | None:
            _check_length(self.service, self.clip, done)  # a header can lie
            return progress(done, total, preview)

        is_gif, start = self.clip.path.suffix.lower() == ".gif", time.perf_counter()
        output = storage.new_path(file_name(self.clip.path.stem, self.chosen.name) + (".gif" if is_gif else ".mp4"))
        params = self.request.params | self.options.model_dump()
        stylize_video(self.clip.path, self.request.styles, output, progress=counted, **params)
        url, text = storage.url_of(output), f"Done in {_duration(time.perf_counter() - start)}."
        view: View = {
            "text": text,
            "offer": "",
            "download": DOWNLOAD,
            "files": {"picture": file_value(output) | {"href": url}},
        }
        return view | ({"picture": url} if is_gif else {"video": url})


def _clips(form: Form) -> None:
    service = form.service

    def take(inputs: Inputs) -> _Film:
        clip, chosen = _probed(service, path_of(inputs[file], "video")), choice.chosen(inputs)
        params = {"size": min(DEFAULT_SIDE, max(clip.size))} | settings.params(inputs, for_pictures=not chosen.model)
        options = VideoOptions.take(params)
        # No GPU is borrowed: decoding, steadying and encoding take most of the time, and would use up the quota.
        request = Request(_first_frames(clip, 1)[0], [chosen.load(inputs)], params | {"device": service.device})
        return _Film(service, clip, chosen, service.feasible(request), options)

    async def job(question: Question, inputs: Inputs, on_step: OnStep) -> View:
        def show(step: Step) -> View:
            return {"text": f"Frame {step.done} of {step.total}", "picture": storage.view_url(read(step.preview))}

        film = await service.when_ready(lambda _: take(inputs), on_step)
        if question.action == "preview":
            return await service.quick.run(lambda _: film.preview())
        on_step(Step())
        return await service.slow.run(film.make, lambda step: on_step(replace(step, preview=partial(show, step))))

    def check(path: Path) -> File:
        return file_value(path, storage.save_view(_first_frames(_probed(service, path), 1)[0].fitted(160)))

    with gr.Column(elem_classes="workspace"):
        with gr.Column(elem_classes="controls"):
            intro(
                f"Sound and timing are kept. Up to {_duration(service.limits.video_frames / 30)} at 30 frames a second."
            )
            file = form.add("file", example("clip.mp4") | {"url": example("river.jpg")["url"]})
            file_box(form, file, "Your video", check, ["video/*", *sorted(SUFFIXES), ".gif"], main=True)
            choice = StyleChoice(form, "style", service.models_of("style", "collection"))
            choice.gallery(previews=False)
            offered = [one for one in methods.ranked() if not one.slow]
            settings = Settings(
                form, offered, choice.is_picture, extra=VideoOptions, skip=["feather", "finish", "portrait"]
            )
        stage(form, job, photo=False)


def _probed(service: Service, path: Path) -> "Clip":
    from stylehub.video.painting import probe

    clip = probe(path)
    _check_length(service, clip, clip.frames)
    return clip


def _check_length(service: Service, clip: "Clip", frames: int) -> None:
    if frames > (most := service.limits.video_frames):
        raise PictureError(
            f"At this video's {float(clip.rate):.3g} frames a second, the server takes up to "
            f"{_duration(float(most / clip.rate))}. Trim it, or use the command line."
        )


def _first_frames(clip: "Clip", count: int) -> list[Picture]:
    with contextlib.closing(clip.read(clip.size)) as frames:
        return [frame.picture for frame in itertools.islice(frames, count)]


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 120 else f"{round(seconds / 60)} minutes"
