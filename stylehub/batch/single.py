"""One file through a stylizer: whether it stays in motion, and the checks that come before the work."""

from pathlib import Path

from stylehub.api import Stylizer
from stylehub.errors import memory_errors
from stylehub.imaging.listing import sequence_format
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.imaging.writing import output_format
from stylehub.video.options import ANIMATIONS, SUFFIXES


@memory_errors()
def read_still(source: Path, target: Path, stylizer: Stylizer, role: str = "picture") -> tuple[Picture, str] | None:
    """The picture, if its result fits the target's format, and a note of any frames that are left out.

    None for an animation that is to stay one.
    """
    sequence, suffix = sequence_format(source), target.suffix.lower()
    if sequence in ANIMATIONS:
        # PNG and WebP are still pictures too, so one is animated only from its own kind, by a method quick enough.
        quick = not any(method.slow for method in stylizer.methods)
        if suffix in {".gif", *SUFFIXES} or (suffix == ANIMATIONS[sequence] and quick):
            return None
    picture = read(source, role)
    output_format(target, stylizer.result_size(picture.size))
    if sequence is None:
        return picture, ""
    cure = " A one-pass method and a .gif or .mp4 keep them all." * (sequence in ANIMATIONS)
    return picture, f"The result holds its first {'page' if sequence == 'TIFF' else 'frame'} only.{cure}"
