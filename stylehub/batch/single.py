"""One file through a stylizer: whether it stays in motion, and the checks that come before the work."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from stylehub import video
from stylehub.api import Stylizer
from stylehub.batch.sources import result_names
from stylehub.core.params import Options
from stylehub.core.progress import warn
from stylehub.core.styles import files_named
from stylehub.errors import ParameterError, memory_errors
from stylehub.files import check_output, expanded
from stylehub.imaging.listing import sequence_format
from stylehub.imaging.original import Original
from stylehub.imaging.writing import output_format, write
from stylehub.video.options import ANIMATIONS, SUFFIXES, VideoOptions


class FileOptions(Options):
    keep_metadata: bool = Field(
        False, description="Keep a photo's author, copyright and camera data; never its location"
    )


def stylize_file(
    content: str | os.PathLike[str], style_or_domain: Any, output: str | os.PathLike[str], **params: Any
) -> Path:
    """Stylize the file `content` into the file `output`, as `stylehub apply` does, and return the output's path.

    It takes the parameters of `stylize`, and `keep_metadata`. The result has the photo's resolution and, from a
    colour method or a look, its 16 bits and its profile. It is written whole or not at all.
    """
    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("The content and the output are files. Give the path of each, or use `stylize`.")
    target, note = run(expanded(content), style_or_domain, output, params)
    if note:
        warn(note)
    return target


@memory_errors()
def run(
    content: Path,
    style_or_domain: Any,
    output: str | os.PathLike[str],
    params: dict[str, Any],
    on_clip: Callable[[], None] = lambda: None,
) -> tuple[Path, str]:
    """The result's path, and a note of what it lacks. `on_clip` is called first if it is to be a video."""
    target, is_video = expanded(output), content.suffix.lower() in SUFFIXES
    if os.fspath(output).endswith(("/", os.sep)) or os.path.isdir(target):  # noqa: PTH112 (Path.is_dir raises on long names)
        target /= f"{content.stem}.mp4" if is_video else result_names([Path(content.name)], None)[0]
    keep_metadata = FileOptions.take(params).keep_metadata
    for_clips = {name: params.pop(name) for name in VideoOptions.model_fields if name in params}
    check_output(target, [content, *files_named(style_or_domain, params)])
    stylizer = None if is_video else Stylizer(style_or_domain, **params)
    if stylizer is None or (still := read_still(content, target, stylizer, keep_metadata, "content")) is None:
        if keep_metadata:
            raise ParameterError("--keep-metadata applies only to still pictures. Leave it out.")
        on_clip()
        notes: list[str] = []
        return video.run(content, style_or_domain, target, params | for_clips, notes.append), " ".join(notes)
    for name in for_clips:
        raise ParameterError(f"--{name} applies only when the content is a video. Leave it out.")
    original, notes = still
    write(stylizer.apply(original.picture, notes.append), target, original)
    return target, " ".join(notes)


@memory_errors()
def read_still(
    source: Path, target: Path, stylizer: Stylizer, keep_metadata: bool, role: str = "picture"
) -> tuple[Original, list[str]] | None:
    """The picture, if its result fits the target's format, and a note of any frames that are left out.

    None for an animation that is to stay one.
    """
    sequence, suffix = sequence_format(source), target.suffix.lower()
    if sequence in ANIMATIONS:
        # PNG and WebP are still pictures too, so one is animated only from its own kind, by a method quick enough.
        quick = not any(method.slow for method in stylizer.methods)
        if suffix in {".gif", *SUFFIXES} or (suffix == ANIMATIONS[sequence] and quick):
            return None
    original = Original.read(source, role, deep=stylizer.plan.keeps_depth, keep_metadata=keep_metadata)
    output_format(target, stylizer.result_size(original.picture.size))
    if sequence is None:
        return original, []
    cure = " A one-pass method and a .gif or .mp4 keep them all." * (sequence in ANIMATIONS)
    return original, [f"The result holds its first {'page' if sequence == 'TIFF' else 'frame'} only.{cure}"]
