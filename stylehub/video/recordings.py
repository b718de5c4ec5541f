"""Reading a video through FFmpeg, as a player shows it."""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from stylehub.errors import PictureError
from stylehub.imaging import cicp
from stylehub.imaging.picture import Picture, Size, check_size
from stylehub.video.clips import MAX_FRAME_PIXELS, Clip, Frame, SoundSink

# Named, because FFmpeg's playlist readers open whichever files and addresses the playlist names.
_READERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf"
_JOINABLE = ("mpegts", "mpeg")  # such files may be joined end to end, each part with a clock of its own
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop WebM's transparency
_UNSPECIFIED = 2
# PyAV 18 fails on a title that is not UTF-8 unless it is told otherwise; 19 does not, and refuses to be told.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
# Without the last two, FFmpeg's colour conversion darkens every frame by a level or two.
SCALING = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Recording(Clip):
    seconds: float  # a claim, like `frames`
    pixel_shape: Fraction

    @classmethod
    def probe(cls, path: Path) -> Self:
        with _opened(path) as container:
            stream = _video_stream(container, path)
            packets = container.demux(stream)
            first = next((frame for packet in packets for frame in _decode(stream.codec_context, packet, True)), None)
            if first is None:
                raise PictureError(f"The video {path.name!r} has no frames. Save or copy it again.")
            size = _shown_size(first, pixel_shape := fraction(stream.sample_aspect_ratio or 1))
            check_size(size, f"video {path.name!r}", MAX_FRAME_PIXELS)
            rate = fraction(stream.average_rate or stream.guessed_rate or 25)
            seconds = (container.duration or 0) / av.time_base
            if container.format.name == "avi":  # whose length FFmpeg shortens to fit a file that was cut
                seconds = max(seconds, float(stream.frames / rate))
            # A file that was trimmed without encoding it again holds more frames than it shows.
            frames = min(filter(None, [stream.frames, round(seconds * rate)]), default=0)
            return cls(path, size, frames, rate, 0, seconds, pixel_shape)

    def read(self, size: Size, sound: SoundSink | None = None) -> Generator[Frame, None, None]:
        with _opened(self.path) as container:
            stream = _video_stream(container, self.path)
            decoder, reformatter = _decoder(stream), VideoReformatter()
            if sound:
                sound.add_tracks(container.streams.audio, _is_trimmed(self.path))
            tick, clock = fraction(stream.time_base or 1 / self.rate), _Clock(container)
            time, end = None, Fraction(0)
            for packet in map(clock.set, container.demux()):
                if sound and isinstance(packet.stream, av.AudioStream):
                    sound.add_sound(packet)
                elif packet.stream is stream:
                    for frame in _decode(decoder, packet, time is None):
                        stamp = frame.best_effort_timestamp
                        stamped = end if stamp is None else stamp * tick
                        time = stamped if time is None or stamped > time else end
                        end = time + (frame.duration * tick or 1 / self.rate)
                        yield Frame(self._picture(frame, size, reformatter), time, end - time)
        # A file that stops between two packets raises nothing by itself. Some count their length from time 0.
        if (reached := max(clock.reached, end) + clock.start) < 0.95 * self.seconds - 0.2 and not clock.jumped:
            raise PictureError(
                f"The video {self.path.name!r} is cut short at {float(reached):.1f} of {self.seconds:.1f} seconds. "
                "Save or copy it again."
            )

    def _picture(self, frame: av.VideoFrame, size: Size, reformatter: VideoReformatter) -> Picture:
        """Upright, with square pixels and ordinary colours. A frame of another shape than the first gets black bars."""
        swapped, down, across = _orientation(frame)
        shares = np.divide(_shown_size(frame, self.pixel_shape), self.size)
        inner = np.maximum(np.rint(size * shares / shares.max()), 1).astype(int).tolist()
        tags = cicp.Tags(frame.color_primaries, frame.color_trc)
        has_alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        layout = ("rgba" if has_alpha else "rgb24") if tags.is_plain else "rgba64le" if has_alpha else "rgb48le"
        # Players read untagged video as BT.709 from 720 lines up; FFmpeg would read it as BT.601.
        matrix = (
            Colorspace.ITU709 if frame.colorspace == _UNSPECIFIED and min(frame.width, frame.height) >= 720 else None
        )
        width, height = inner[::-1] if swapped else inner
        pixels: Any = reformatter.reformat(frame, width, height, layout, matrix, interpolation=SCALING).to_ndarray()
        pixels = (pixels.swapaxes(0, 1) if swapped else pixels)[::down, ::across]
        if any(spare := np.subtract(size, inner).tolist()):
            pixels = np.pad(pixels, [*((n // 2, n - n // 2) for n in spare[::-1]), (0, 0)])
        rgb = np.ascontiguousarray(pixels[..., :3]) if tags.is_plain else cicp.to_standard(pixels[..., :3], tags, True)
        alpha = cv2.convertScaleAbs(pixels[..., 3], alpha=1 if tags.is_plain else 1 / 257) if has_alpha else None
        return Picture(rgb, alpha if alpha is not None and alpha.min() < 255 else None)


def fraction(rational: Any) -> Fraction:
    """PyAV 19 has a class of its own."""
    return Fraction(rational.numerator, rational.denominator)


class _Clock:
    """Sets time stamps to count from zero. Broadcast and camcorder files start anywhere, and jump where they join."""

    def __init__(self, container: InputContainer) -> None:
        self.reached, self.jumped = Fraction(0), False
        self._joinable = container.format.name in _JOINABLE
        self.start = Fraction(max(container.start_time or 0, 0), av.time_base)
        self._offsets = [-self.start]  # of each part, for all streams
        self._last: dict[int, tuple[int, Fraction]] = {}  # for each stream: its part, and its own latest time

    def set(self, packet: av.Packet) -> av.Packet:
        stream, stamp = packet.stream, packet.pts if packet.dts is None else packet.dts
        if stream is None or stamp is None:
            return packet
        tick, shown = fraction(packet.time_base), stamp if packet.pts is None else packet.pts
        part, last = self._last.get(stream.index, (len(self._offsets) - 1, stamp * tick))
        if self._joinable and stream.type in ("audio", "video") and not -0.2 < stamp * tick - last < 10:
            part, self.jumped = part + 1, True
            if part == len(self._offsets):
                self._offsets.append(self.reached - shown * tick)
        self._last[stream.index] = part, stamp * tick
        shift = round(self._offsets[part] / tick)
        packet.pts, packet.dts = (None if one is None else one + shift for one in (packet.pts, packet.dts))
        self.reached = max(self.reached, (shown + shift + (packet.duration or 0)) * tick)
        return packet


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    name = f"The video {path.name!r}"
    # Absolute, so that a name with a colon is never taken for a protocol.
    location, limits = str(path.absolute()), {"format_whitelist": _READERS, "protocol_whitelist": "file"}
    try:
        container = av.open(location, container_options=limits, **_LENIENT)
    except FileNotFoundError:
        raise PictureError(f"{name} does not exist. Check the path: {path}") from None
    except IsADirectoryError:
        raise PictureError(f"{name} is a folder. Name a video file.") from None
    except PermissionError:
        raise PictureError(f"{name} cannot be opened. Check the file's permissions.") from None
    except (av.FFmpegError, ValueError):
        raise PictureError(f"{name} is cut short, or is not an MP4, MOV, WebM, MKV, AVI, MPEG or GIF file.") from None
    with container:
        try:
            yield container
        except av.FFmpegError as error:
            raise PictureError(f"{name} is damaged or cut short ({error.strerror}). Save or copy it again.") from None


def _is_trimmed(path: Path) -> bool:
    """Whether the sound starts before what a player plays, by more than a decoder needs to get going."""
    with _opened(path) as container:
        first = next(container.demux(audio=0), None) if container.streams.audio else None
        return first is not None and first.pts is not None and first.pts * fraction(first.time_base) < -0.1


def _decoder(stream: av.VideoStream) -> Any:
    has_alpha = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1"
    name = _WITH_ALPHA.get(stream.codec_context.name) if has_alpha else None
    decoder = av.CodecContext.create(name, "r") if name else stream.codec_context
    decoder.thread_type = "AUTO"
    return decoder


def _decode(decoder: Any, packet: av.Packet, at_start: bool) -> list[av.VideoFrame]:
    """A recording of a broadcast starts in mid-stream, with packets that nothing can decode."""
    try:
        return decoder.decode(packet)
    except av.InvalidDataError:
        if at_start:
            return []
        raise


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    for stream in container.streams.video:
        if (codec := stream.codec_context) and not stream.disposition & av.stream.Disposition.attached_pic:
            check_size((codec.width or 1, codec.height or 1), f"video {path.name!r}", MAX_FRAME_PIXELS)
            return stream
    raise PictureError(f"{path.name!r} holds no moving picture that can be decoded. Choose a video.")


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """From the display matrix: whether rows and columns swap, and then the direction of each."""
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return swapped, -1 if down < 0 else 1, -1 if across < 0 else 1


def _shown_size(frame: av.VideoFrame, pixel_shape: Fraction) -> Size:
    size = max(round(frame.width * pixel_shape), 1), frame.height
    return size[::-1] if _orientation(frame)[0] else size
