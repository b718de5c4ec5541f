"""Videos and animations, through a one-pass method, a frame at a time."""

import os
from pathlib import Path
from typing import Any

from stylehub.api import Stylizer
from stylehub.core.progress import Progress, Reporter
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
    from stylehub.video import painting

    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("A video and its output are files. Give the path of each.")
    reporter, options = Reporter(progress, previews, "frame"), VideoOptions.take(params)
    clip, output = painting.probe(content), expanded(output)
    check_output(output, [clip.path, *files_named(style_or_domain, params)])
    painting.paint_clip(Stylizer(style_or_domain, **params).plan, clip, output, options, reporter)
    return output
