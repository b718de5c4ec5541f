"""A video or an animated GIF through a one-pass method."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from stylehub import methods
from stylehub.core.progress import Progress
from stylehub.core.styles import Style
from stylehub.errors import PictureError
from stylehub.hub import Model
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import checked_plan
from stylehub.server.service import Service
from stylehub.server.workers import OnStep, Step
from stylehub.ui.controls import Settings, Values
from stylehub.ui.runner import Runner, Updates, status
from stylehub.ui.widgets import (
    Example,
    StyleChoice,
    example,
    examples,
    inputs_column,
    intro,
    result_column,
)
from stylehub.video import stylize_video
from stylehub.video.options import SUFFIXES, VideoOptions

TITLE = "Video"
DEFAULT_SIDE = 1280


def _check_length(frames: int, most: int) -> None:
    if frames > most:
        raise PictureError(f"The video is past this server's limit of {most} frames. Trim it, or use the command line.")


def build(service: Service) -> None:
    intro("Restyle a video or an animated GIF. Its sound and timing are kept.")
    with gr.Row():
        with inputs_column():
            with gr.Row():
                clip = gr.File(
                    label="Your video", file_types=[*sorted(SUFFIXES), ".gif"], min_width=140, elem_id="clip"
                )
                with gr.Column(min_width=140, elem_classes="slot"):
                    choice = StyleChoice(service, "Style", 184)
            button = gr.Button("Stylize", variant="primary", render=False)
            settings = Settings(
                [one for one in methods.ranked() if not one.slow],
                button,
                extra=VideoOptions,
                skip=["feather", "finish", "portrait"],
            )
        with result_column():
            start = {clip: example("clip.mp4")}
            shown = [
                Example(title, "river.jpg", file, partial(dict, start | choice.showing(file)))
                for title, file in (("Starry Night", "starry-night.jpg"), ("Great Wave", "great-wave.jpg"))
            ]
            filled = examples(shown, [clip, *choice.parts])
            still = gr.Image(label="Result", interactive=False, buttons=["fullscreen"], elem_classes="result")
            player = gr.Video(
                label="Result",
                interactive=False,
                visible=False,
                autoplay=True,
                loop=True,
                buttons=[],
                elem_classes="result",
            )
            runner = Runner("Add a video and a style, or try an example.", "Frame")

    def take(values: Values) -> tuple[Path, list[Style], dict[str, Any]]:
        from stylehub.video.painting import probe

        found = probe(storage.uploaded(values[clip], "video"))
        _check_length(found.frames, service.limits.video_frames)
        styles = [choice.style(values)]
        own = not isinstance(styles[0], Model)
        params = {"size": min(DEFAULT_SIDE, max(found.size))} | settings.params(values, for_pictures=own)
        of_frames = {name: value for name, value in params.items() if name not in VideoOptions.model_fields}
        checked_plan(found.size, styles, of_frames, service.limits)
        # No GPU is borrowed: decoding, steadying and encoding take most of the time, and would use up the quota.
        return found.path, styles, params | {"device": service.device}

    def film(values: Values, progress: Progress) -> Updates:
        def counted(done: int, total: int, preview: Any) -> bool | None:
            _check_length(done, service.limits.video_frames)  # a header can lie
            return progress(done, total, preview)

        path, styles, params = take(values)
        is_gif, start = path.suffix.lower() == ".gif", time.perf_counter()
        output = storage.new_path(f"{path.stem[:80]}-stylized{'.gif' if is_gif else '.mp4'}")
        stylize_video(path, styles, output, progress=counted, **params)
        return {
            still: gr.update(value=str(output) if is_gif else None, visible=is_gif),
            player: gr.update(value=None if is_gif else str(output), visible=not is_gif),
            runner.download: gr.update(value=str(output), visible=True),
            runner.status: status(f"Done in {time.perf_counter() - start:.1f} s."),
        }

    async def job(values: Values, on_step: OnStep) -> Updates:
        await service.quick.run(lambda _: take(values))
        on_step(Step())
        return await service.slow.run(partial(film, values), on_step)

    def show(preview: Any) -> Updates:
        return {
            still: gr.update(value=str(storage.save_view(read(preview))), visible=True),
            player: gr.update(visible=False),
        }

    runner.connect([button.click, filled.then], {clip, *choice.parts, *settings.inputs}, [still, player], job, show)
