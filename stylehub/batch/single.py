"""One file through a stylizer: whether it stays in motion, and the checks that come before the work."""

from pathlib import Path

from stylehub.api import Stylizer
from stylehub.imaging.listing import sequence_format
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.imaging.writing import output_format
from stylehub.video.options import ANIMATIONS, SUFFIXES


def stays_animated(source: Path, target: Path, stylizer: Stylizer) -> bool:
    """PNG and WebP are still pictures too, so one is animated only from its own kind, by a method quick enough."""
    if (own := ANIMATIONS.get(sequence_format(source) or "")) is None:
        return False
    suffix = target.suffix.lower()
    return suffix in {".gif", *SUFFIXES} or (suffix == own and not any(method.slow for method in stylizer.methods))


def read_still(source: Path, target: Path, stylizer: Stylizer, role: str = "picture") -> tuple[Picture, str]:
    """The picture, if its result fits the target's format, and a note of any frames that are left out."""
    picture, sequence = read(source, role), sequence_format(source)
    output_format(target, stylizer.result_size(picture.size))
    if sequence is None:
        return picture, ""
    cure = " A one-pass method and a .gif or .mp4 keep them all." * (sequence in ANIMATIONS)
    return picture, f"The result holds its first {'page' if sequence == 'TIFF' else 'frame'} only.{cure}"
