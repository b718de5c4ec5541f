"""Carrying a track of sound into the result."""

from collections.abc import Collection

import av
from av.container import OutputContainer


class SoundTrack:
    """Copies the packets where browsers can play them, else encodes them again."""

    _MOST_SKIPPED = 10

    def __init__(self, container: OutputContainer, source: av.AudioStream, codec: str, copied: Collection[str]) -> None:
        self._source = source
        self._last: int | None = None
        self._bad_in_a_row = 0
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._copied = source.codec_context.codec.canonical_name in copied
        if self._copied:
            self._stream = container.add_stream_from_template(source)
        else:
            layout = {1: "mono", 6: "5.1"}.get(source.channels, "stereo")
            self._stream = container.add_stream(codec, 48_000, layout=layout)  # type: ignore[arg-type, assignment]
            self._stream.bit_rate = 96_000 * self._stream.channels
        self._stream.disposition = source.disposition
        if source.language:
            self._stream.metadata["language"] = source.language

    def packets(self, packet: av.Packet) -> list[av.Packet]:
        if packet.dts is not None:
            # Where two recordings join, their sound may overlap.
            if self._last is not None and packet.dts <= self._last:
                return []
            self._last, packet.pts = packet.dts, packet.dts if packet.pts is None else packet.pts
        if not self._copied:
            return [encoded for sound in self._decode(packet) for encoded in self._encode(sound)]
        if not packet.size or (packet.is_discard and (packet.pts or 0) > 0):  # trimmed from the end
            return []
        packet.stream = self._stream
        return [packet]

    def _decode(self, packet: av.Packet) -> list[av.AudioFrame]:
        """Players skip a bad packet, and sound that was cut from a longer recording often starts with one."""
        try:
            sounds = self._source.decode(packet)
        except av.InvalidDataError:
            self._bad_in_a_row += 1
            if self._bad_in_a_row > self._MOST_SKIPPED:
                raise
            return []
        self._bad_in_a_row = 0
        return sounds

    def _encode(self, sound: av.AudioFrame) -> list[av.Packet]:
        """Broadcasts change from stereo to surround in mid-stream, and a resampler takes one kind only."""
        kind = sound.format.name, sound.layout.name, sound.sample_rate
        if kind not in self._resamplers:
            self._resamplers = {kind: av.AudioResampler(self._stream.format, self._stream.layout, self._stream.rate)}
        return [packet for part in self._resamplers[kind].resample(sound) for packet in self._stream.encode(part)]

    def flush(self) -> list[av.Packet]:
        return [] if self._copied else self._stream.encode()
