"""A video or an animated GIF through a one-pass method, a frame at a time."""

import os
import struct
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from pydantic import Field

from stylehub.api import Progress, Stylizer, preview_of
from stylehub.batch.outputs import check_output, files_named
from stylehub.core.params import Options, cancels, check_progress
from stylehub.errors import Cancelled, ParameterError
from stylehub.imaging.picture import Picture
from stylehub.video.steady import Steadier

if TYPE_CHECKING:
    from stylehub.video.clips import Clip

SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
)


class VideoOptions(Options):
    steadiness: float = Field(
        0.9, ge=0, le=0.98, description="Share of the paint kept from frame to frame; 0 paints each frame alone"
    )


def stylize_video(
    content: str | os.PathLike[str],
    style_or_domain: Any,
    output: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    **params: Any,
) -> Path:
    """Stylize a video or an animated GIF into the file `output`, keeping its sound and timing.

    It takes the parameters of `stylize`, and `steadiness`. After each frame, `progress(frames done, frames
    expected, preview)` may return False to cancel. The output is written whole or not at all.
    """
    from stylehub.video import clips, encoding

    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("A video and its output are files. Give the path of each.")
    check_progress(progress, "frames done, frames expected, preview")
    output = Path(output).expanduser()
    options = VideoOptions.take(params)
    encoding.video_format(output)
    clip = clips.probe(content)
    check_output(output, [clip.path, *files_named(style_or_domain, params)])
    paint_clip(Stylizer(style_or_domain, **params), clip, output, options, progress)
    return output


def paint_clip(
    stylizer: Stylizer, clip: "Clip", output: Path, options: VideoOptions, progress: Progress | None = None
) -> None:
    from stylehub.video import clips, encoding

    for method in stylizer.methods:
        if method.slow:
            raise ParameterError(f"{method.name} is too slow for video. Use wct, a trained model or a colour method.")
    size, paint = stylizer.result_size(clip.size), FramePainter(stylizer, options.steadiness)
    with clips.opened(clip.path) as source, encoding.writing(output, size, clip, source) as writer:
        for done, frame in enumerate(clips.frames(source, clip, writer.add_sound), 1):
            result = paint(frame.picture)
            writer.add_frame(replace(frame, picture=result))
            if progress is not None and cancels(progress(done, max(done, clip.frames), preview_of(result))):
                raise Cancelled(f"Cancelled at frame {done}.")


def is_animated(path: Path, formats: tuple[str, ...] = ("GIF",)) -> bool:
    """Whether a file is in one of the formats and has several frames. Reading a broken one will explain it."""
    try:
        with Image.open(path, formats=formats) as image:
            return image.is_animated  # type: ignore[attr-defined]
    except (OSError, ValueError, IndexError, struct.error, Image.DecompressionBombError):
        return False


class FramePainter:
    """Stylizes the frames of one clip, in order, without flicker."""

    def __init__(self, stylizer: Stylizer, steadiness: float) -> None:
        self._stylizer, self._steady = stylizer, Steadier(steadiness)
        self._last: tuple[Picture, Picture] | None = None

    def __call__(self, frame: Picture) -> Picture:
        # A repeated frame costs nothing, and cannot differ from the one it repeats.
        if self._last and _same(frame, self._last[0]):
            return self._last[1]
        painted = self._stylizer.apply(frame)
        result = Picture(self._steady(frame.resized(painted.size).rgb, painted.rgb), painted.alpha)
        self._last = frame, result
        return result


def _same(a: Picture, b: Picture) -> bool:
    return np.array_equal(a.rgb, b.rgb) and np.array_equal(a.alpha, b.alpha)  # type: ignore[arg-type]
