"""Reading a video or an animated GIF as upright sRGB pictures with their times."""

import contextlib
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter
from PIL import Image, ImageSequence

from stylehub.errors import PictureError
from stylehub.imaging import cicp
from stylehub.imaging.picture import Picture, Size
from stylehub.imaging.reading import check_size

MAX_FRAME_PIXELS = 8192 * 4320
# Named, because FFmpeg's playlist readers open whichever files and addresses the playlist names.
_READERS = "mov,matroska,avi,gif,apng,mpegts,mpeg,flv,ogg,asf"
_UNSPECIFIED = 2
_HDR_CURVES: dict[int, cicp.Curve] = {ColorTrc.ARIB_STD_B67: "hlg", ColorTrc.SMPTE2084: "pq"}
# Without the last two, FFmpeg's colour conversion darkens every frame by a level or two.
SCALING = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Clip:
    """What a file's header and first frame say. `frames` and `seconds` are claims, and 0 when it makes none."""

    path: Path
    size: Size  # as a player shows it
    frames: int
    seconds: float
    rate: Fraction
    loops: int | None  # as in a GIF: 0 repeats for ever, None plays once


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time: Fraction  # seconds from the start
    duration: Fraction


def probe(source: str | os.PathLike[str]) -> Clip:
    path = Path(source).expanduser()
    with opened(path) as container:
        stream = _video_stream(container, path)
        first = next((frame for packet in container.demux(stream) for frame in _decode(packet, True)), None)
        if first is None:
            raise PictureError(f"The video {path.name!r} has no frames. Save or copy it again.")
        size = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
        check_size(size, f"video {path.name!r}", MAX_FRAME_PIXELS)
        rate = stream.average_rate or stream.guessed_rate or Fraction(25)
        seconds = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # whose length FFmpeg shortens to fit a file that was cut
            seconds = max(seconds, float(stream.frames / rate))
        loops = _gif_loops(path) if container.format.name == "gif" else 0
        swapped, _, _ = _orientation(first)
        return Clip(path, size[::-1] if swapped else size, stream.frames or round(seconds * rate), seconds, rate, loops)


def _gif_loops(path: Path) -> int | None:
    """Also refuses a GIF that stops in the middle of a frame, which FFmpeg would read without a word."""
    try:
        with path.open("rb") as file, Image.open(file, formats=["GIF"]) as image:
            loops = image.info.get("loop")
            file.seek(-1, os.SEEK_END)
            if file.read() != b";":  # the closing byte, which some whole files lack too
                for frame in ImageSequence.Iterator(image):
                    frame.load()
    except (OSError, ValueError, IndexError, struct.error, Image.DecompressionBombError):
        raise PictureError(f"The GIF {path.name!r} is damaged or cut short. Save or copy it again.") from None
    return loops


@contextlib.contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    name = f"The video {path.name!r}"
    # Absolute, so that a name with a colon is never taken for a protocol.
    location, limits = str(path.absolute()), {"format_whitelist": _READERS, "protocol_whitelist": "file"}
    try:
        container = av.open(location, container_options=limits, metadata_errors="ignore")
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


def start_of(container: InputContainer) -> Fraction:
    """The time stamp that counts as zero. Broadcast and camcorder files start anywhere."""
    return Fraction(max(container.start_time or 0, 0), av.time_base)


def frames(container: InputContainer, clip: Clip, on_sound: Callable[[av.Packet], None]) -> Iterator[Frame]:
    """Every frame, in order. The sound's packets go to `on_sound` as they pass, so that none pile up."""
    stream = _video_stream(container, clip.path)
    stream.thread_type = "AUTO"
    tick, start, reformatter = stream.time_base or 1 / clip.rate, start_of(container), VideoReformatter()
    time, end, reached = None, Fraction(0), Fraction(0)
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached, (packet.pts + (packet.duration or 0)) * packet.time_base)
        if packet.stream.type == "audio":
            on_sound(packet)
        elif packet.stream is stream:
            for frame in _decode(packet, time is None):
                stamp = frame.best_effort_timestamp
                stamped = end if stamp is None else stamp * tick - start
                time = stamped if time is None or stamped > time else end
                end = time + (frame.duration * tick or 1 / clip.rate)
                yield Frame(_picture(frame, clip.size, reformatter), time, end - time)
    # A file that stops between two packets raises nothing by itself.
    if (reached := max(reached, end)) < 0.95 * clip.seconds - 0.2:
        raise PictureError(
            f"The video {clip.path.name!r} is cut short at {float(reached):.1f} of {clip.seconds:.1f} seconds. "
            "Save or copy it again."
        )


def _decode(packet: av.Packet, at_start: bool) -> list[av.VideoFrame]:
    """A recording of a broadcast starts in mid-stream, with packets that nothing can decode."""
    try:
        return packet.decode()  # type: ignore[return-value]
    except av.InvalidDataError:
        if at_start:
            return []
        raise


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            check_size((stream.width or 1, stream.height or 1), f"video {path.name!r}", MAX_FRAME_PIXELS)
            return stream
    raise PictureError(f"{path.name!r} holds no moving picture that can be decoded. Choose a video.")


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """From the display matrix: whether rows and columns swap, and then the direction of each."""
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return swapped, -1 if down < 0 else 1, -1 if across < 0 else 1


def _picture(frame: av.VideoFrame, size: Size, reformatter: VideoReformatter) -> Picture:
    """The frame as a player would show it: turned upright, with square pixels and ordinary colours."""
    swapped, down, across = _orientation(frame)
    width, height = size[::-1] if swapped else size
    curve = _HDR_CURVES.get(frame.color_trc)
    has_alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
    layout = "rgb48le" if curve else "rgba" if has_alpha else "rgb24"
    # Players read untagged video as BT.709 from 720 lines up; FFmpeg would read it as BT.601.
    matrix = Colorspace.ITU709 if frame.colorspace == _UNSPECIFIED and min(frame.width, frame.height) >= 720 else None
    pixels = reformatter.reformat(frame, width, height, layout, matrix, interpolation=SCALING).to_ndarray()
    if curve:
        pixels = cicp.to_standard(pixels, curve)
    pixels = (pixels.swapaxes(0, 1) if swapped else pixels)[::down, ::across]
    alpha = np.ascontiguousarray(pixels[..., 3]) if layout == "rgba" and pixels[..., 3].min() < 255 else None
    return Picture(np.ascontiguousarray(pixels[..., :3]), alpha)
