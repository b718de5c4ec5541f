"""Writing frames and sound as a file that a browser plays. No metadata is copied, so no place or date either."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter
from PIL import Image

from stylehub.errors import PictureError
from stylehub.files import whole_file
from stylehub.imaging.picture import Picture, Size, check_size
from stylehub.video.clips import MAX_FRAME_PIXELS, Clip, Frame
from stylehub.video.recordings import SCALING
from stylehub.video.sound import SoundTrack


@dataclass(frozen=True)
class Format:
    muxer: str
    codec: str
    codec_options: dict[str, str] = field(default_factory=dict)
    muxer_options: dict[str, str] = field(default_factory=dict)
    sound_codec: str | None = None
    sound_copied: tuple[str, ...] = ()  # what browsers play in this container, and so needs no second encoding
    max_side: int = 16_383


_X264 = {"crf": "18", "preset": "veryfast"}
_VP9 = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
_INDEX_FIRST = {"movflags": "+faststart"}
FORMATS = {
    ".mp4": Format("mp4", "libx264", _X264, _INDEX_FIRST, "aac", ("aac", "mp3")),
    ".m4v": Format("mp4", "libx264", _X264, _INDEX_FIRST, "aac", ("aac",)),
    ".mov": Format("mov", "libx264", _X264, _INDEX_FIRST, "aac", ("aac",)),
    ".mkv": Format("matroska", "libx264", _X264, {}, "aac", ("aac", "mp3", "opus", "vorbis", "flac")),
    ".webm": Format("webm", "libvpx-vp9", _VP9, {}, "libopus", ("opus", "vorbis")),
    ".gif": Format("gif", "gif", max_side=65_535),
}


@contextlib.contextmanager
def writing(path: Path, size: Size, clip: Clip) -> Iterator["Writer"]:
    """A writer whose file becomes `path` only if the block ends well."""
    if (kind := FORMATS.get(path.suffix.lower())) is None:
        raise PictureError(f"{path.name!r} does not name a video format. End it in .mp4, .webm, .mov, .mkv or .gif.")
    check_size(size, "resulting video", MAX_FRAME_PIXELS)
    if max(size) > kind.max_side:
        raise PictureError(
            f"{path} cannot be written: its format holds {kind.max_side} pixels a side. Use a smaller size."
        )
    options = (
        {"loop": str({0: 0, 1: -1}.get(clip.plays, clip.plays - 1))} if kind.codec == "gif" else kind.muxer_options
    )
    with contextlib.ExitStack() as stack:
        with _write_errors(path):
            scratch = stack.enter_context(whole_file(path))
            container = av.open(str(scratch.absolute()), "w", kind.muxer, container_options=options)
            stack.callback(_abandon, container)
            writer = Writer(path, container, kind, size, clip)
        yield writer
        with _write_errors(path):
            writer.finish()


def _abandon(container: OutputContainer) -> None:
    with contextlib.suppress(av.FFmpegError):
        container.close()


@contextlib.contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise PictureError(f"{path} cannot be written: {error.strerror}.") from None


class Writer:
    def __init__(self, path: Path, container: OutputContainer, kind: Format, size: Size, clip: Clip) -> None:
        self._path, self._container, self._kind = path, container, kind
        track = _GifTrack if kind.codec == "gif" else _VideoTrack
        self._pictures = track(container, kind, size, clip.rate)
        self._sounds: dict[int, SoundTrack] = {}

    def add_tracks(self, streams: Sequence[av.AudioStream], trimmed: bool) -> None:
        """Trimmed sound is encoded again: a copy would hold what was cut away."""
        copied = () if trimmed else self._kind.sound_copied
        with _write_errors(self._path):
            for stream in streams:
                if self._kind.sound_codec and stream.codec_context and stream.sample_rate:
                    self._sounds[stream.index] = SoundTrack(self._container, stream, self._kind.sound_codec, copied)
            self._container.start_encoding()

    def add_frame(self, frame: Frame) -> None:
        with _write_errors(self._path):
            self._container.mux(self._pictures.packets(frame))

    def add_sound(self, packet: av.Packet) -> None:
        if packet.stream is not None and (track := self._sounds.get(packet.stream.index)):
            packets = track.packets(packet)
            with _write_errors(self._path):
                self._container.mux(packets)

    def finish(self) -> None:
        for track in (self._pictures, *self._sounds.values()):
            self._container.mux(track.flush())
        self._container.close()


class _Track:
    """Pictures at their own times, which is what keeps a variable frame rate."""

    tick = Fraction(1, 120_000)  # divides the frame times of 24, 25, 30, 50 and 60 a second, and their NTSC kin
    least_gap = 120  # ticks; Matroska counts milliseconds

    def __init__(self, container: OutputContainer, kind: Format, size: Size, rate: Fraction) -> None:
        rate = rate.limit_denominator(1001)
        self.stream: av.VideoStream = container.add_stream(kind.codec, rate, kind.codec_options)  # type: ignore[assignment]
        self.stream.codec_context.width, self.stream.codec_context.height = size
        self.stream.time_base = self.stream.codec_context.time_base = self.tick
        self._last: int | None = None
        self._durations: dict[int | None, int] = {}

    def convert(self, picture: Picture) -> av.VideoFrame:
        raise NotImplementedError

    def packets(self, frame: Frame) -> list[av.Packet]:
        stamp = round(frame.time / self.tick)
        if self._last is not None and stamp - self._last < self.least_gap:
            return []
        converted = self.convert(frame.picture)
        self._last, converted.pts, converted.time_base = stamp, stamp, self.tick
        self._durations[stamp] = max(round(frame.duration / self.tick), self.least_gap)
        return self._timed(self.stream.encode(converted))

    def flush(self) -> list[av.Packet]:
        return self._timed(self.stream.encode())

    def _timed(self, packets: list[av.Packet]) -> list[av.Packet]:
        """Encoders forget how long a frame lasts, which for the last one decides the length of the whole."""
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, 0)
        return packets


class _VideoTrack(_Track):
    def __init__(self, container: OutputContainer, kind: Format, size: Size, rate: Fraction) -> None:
        # The H.264 that browsers play has even sides only.
        self._extra = (size[0] % 2, size[1] % 2) if kind.codec == "libx264" else (0, 0)
        super().__init__(container, kind, (size[0] + self._extra[0], size[1] + self._extra[1]), rate)
        codec = self.stream.codec_context
        codec.pix_fmt, codec.thread_type = "yuv420p", "AUTO"
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        # Reordered frames make an MP4 with a variable frame rate state the wrong length.
        codec.max_b_frames = 0
        self._reformatter = VideoReformatter()

    def convert(self, picture: Picture) -> av.VideoFrame:
        rgb = cv2.copyMakeBorder(picture.on("white").rgb, 0, self._extra[1], 0, self._extra[0], cv2.BORDER_REPLICATE)
        return self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.asarray(rgb, np.uint8), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=SCALING,
        )


class _GifTrack(_Track):
    """Keeps one palette for as long as it fits: a new one for every frame would make still parts flicker."""

    tick = Fraction(1, 100)
    least_gap = 2  # browsers show a shorter frame for a tenth of a second
    _CLEAR = 255

    def __init__(self, container: OutputContainer, kind: Format, size: Size, rate: Fraction) -> None:
        super().__init__(container, kind, size, rate)
        self.stream.codec_context.pix_fmt = "pal8"
        self._palette: Image.Image | None = None
        self._tolerance = 0.0

    def convert(self, picture: Picture) -> av.VideoFrame:
        image = Image.fromarray(picture.rgb)
        indexed, error = self._mapped(image) if self._palette else (image, np.inf)
        if error > self._tolerance:
            self._palette = image.quantize(self._CLEAR, kmeans=0)
            indexed, error = self._mapped(image)
            self._tolerance = 1.5 * error + 4
        indices, colours = np.array(indexed), np.reshape(indexed.getpalette("RGB") or [], (-1, 3))
        argb = np.full((256, 4), 255, np.uint8)
        argb[: len(colours), 1:], argb[self._CLEAR] = colours, 0
        if picture.alpha is not None:
            indices[picture.alpha < 128] = self._CLEAR
        return av.VideoFrame.from_ndarray((indices, argb), "pal8")  # type: ignore[arg-type]

    def _mapped(self, image: Image.Image) -> tuple[Image.Image, float]:
        indexed = image.quantize(palette=self._palette, dither=Image.Dither.NONE)
        before, after = np.asarray(image), np.asarray(indexed.convert("RGB"))
        return indexed, cv2.norm(before, after, cv2.NORM_L2SQR) / before.size
