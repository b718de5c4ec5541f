"""Videos and animations, through a one-pass method, a frame at a time."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stylehub.api import Stylizer
from stylehub.core.progress import Progress, Reporter, warn
from stylehub.core.styles import files_named
from stylehub.errors import ParameterError
from stylehub.files import check_output, expanded
from stylehub.video.options import VideoOptions


def stylize_video(
    content: str | os.PathLike[str],
    style_or_domain: Any,
    output: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    previews: bool = True,
    **params: Any,
) -> Path:
    """Stylize a video or an animation into the file `output`, keeping its sound and timing.

    It takes the parameters of `stylize`, and `steadiness`. After each frame, `progress(frames done, frames
    expected, preview)` may return False to cancel. The output is written whole or not at all.
    """
    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("A video and its output are files. Give the path of each.")
    return run(content, style_or_domain, expanded(output), params | {"progress": progress, "previews": previews}, warn)


def run(
    content: str | os.PathLike[str],
    style_or_domain: Any,
    output: Path,
    params: dict[str, Any],
    note: Callable[[str], None],
) -> Path:
    from stylehub.video import painting

    reporter = Reporter(params.pop("progress", None), params.pop("previews", True), "frame", note)
    options, clip = VideoOptions.take(params), painting.probe(content)
    check_output(output, [clip.path, *files_named(style_or_domain, params)])
    painting.paint_clip(Stylizer(style_or_domain, **params).plan, clip, output, options, reporter)
    return output
