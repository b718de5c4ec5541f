"""What is read from a video or an animation: upright sRGB pictures with their times."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av

from stylehub.imaging.picture import Picture, Size

MAX_FRAME_PIXELS = 8192 * 4320


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time: Fraction  # seconds from the start
    duration: Fraction


class SoundSink(Protocol):
    def add_tracks(self, streams: Sequence[av.AudioStream], trimmed: bool) -> None: ...

    def add_sound(self, packet: av.Packet) -> None: ...


@dataclass(frozen=True)
class Clip(ABC):
    """What a file's header and first frame say. `frames` is a claim, and 0 when it makes none."""

    path: Path
    size: Size  # as a player shows it
    frames: int
    rate: Fraction
    plays: int  # how many times; 0 repeats for ever

    @abstractmethod
    def read(self, size: Size, sound: SoundSink | None = None) -> Generator[Frame, None, None]:
        """Every frame, in order. The sound's packets are handed over as they pass, so that none pile up."""
