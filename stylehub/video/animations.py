"""Reading an animated GIF, PNG or WebP as a browser plays it, and writing the last two."""

import contextlib
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

from PIL import Image, ImageSequence

from stylehub.errors import PictureError
from stylehub.imaging.formats import DAMAGE
from stylehub.imaging.listing import SEQUENCE_READERS
from stylehub.imaging.picture import Picture, Size, check_size
from stylehub.imaging.reading import read
from stylehub.imaging.writing import output_format, save
from stylehub.video.clips import MAX_FRAME_PIXELS, Clip, Frame, SoundSink

WRITTEN = (".png", ".webp")
_MAX_PIXELS = 500_000_000  # in all frames together


@dataclass(frozen=True)
class Animation(Clip):
    format: str

    @classmethod
    def probe(cls, path: Path, format: str) -> Self:
        with _opened(path, format) as image:
            check_size(image.size, f"animation {path.name!r}", MAX_FRAME_PIXELS)
            image.load()
            plays = image.info.get("loop")
            if format == "GIF" and plays:  # it counts the repeats
                plays += 1
            return cls(path, image.size, image.n_frames, 1 / _duration(image), 1 if plays is None else plays, format)

    def read(self, size: Size, sound: SoundSink | None = None) -> Generator[Frame, None, None]:
        time = Fraction(0)
        with _opened(self.path, self.format) as image:
            poster = image.info.get("default_image", False)  # for viewers that do not animate
            for frame in ImageSequence.Iterator(image):
                if poster and not frame.tell():
                    continue
                picture, duration = read(frame, f"animation {self.path.name!r}", MAX_FRAME_PIXELS), _duration(frame)
                opaque = picture.alpha is None or picture.alpha.min() == 255
                yield Frame((Picture(picture.rgb) if opaque else picture).resized(size), time, duration)
                time += duration


def _duration(frame: Any) -> Fraction:
    """Browsers show a frame of 10 ms or less for 100."""
    milliseconds = frame.info.get("duration") or 0
    return Fraction(milliseconds if milliseconds > 10 else 100) / 1000


@contextlib.contextmanager
def _opened(path: Path, format: str) -> Iterator[Any]:
    try:
        with SEQUENCE_READERS[format](path) as image:
            yield image
    except DAMAGE:
        raise PictureError(f"The animation {path.name!r} is damaged or cut short. Save or copy it again.") from None


class Writer:
    """Holds every frame, as Pillow needs. FFmpeg would take them one by one, but loses the last one's duration."""

    def __init__(self, path: Path) -> None:
        self._path, self.images, self.durations = path, list[Image.Image](), list[int]()

    def add_frame(self, frame: Frame) -> None:
        if (len(self.images) + 1) * frame.picture.rgb[..., 0].size > _MAX_PIXELS:
            raise PictureError(
                f"{self._path} would pass the limit of {_MAX_PIXELS / 1e6:g} megapixels in all. Use .mp4."
            )
        self.images.append(frame.picture.to_pil())
        self.durations.append(round(1000 * frame.duration))

    def add_tracks(self, streams: Sequence[Any], trimmed: bool) -> None:
        """It has no sound."""

    def add_sound(self, packet: Any) -> None:
        """It has no sound."""


@contextlib.contextmanager
def writing(path: Path, size: Size, clip: Clip) -> Iterator[Writer]:
    output_format(path, size)
    yield (writer := Writer(path))
    mode = max((image.mode for image in writer.images), key=len)
    first, *others = (image if image.mode == mode else image.convert(mode) for image in writer.images)
    save(first, path, save_all=True, append_images=others, duration=writer.durations, loop=clip.plays)
