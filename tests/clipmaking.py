"""Small videos to test with, and a plain reading of the results, straight through PyAV."""

from fractions import Fraction

import av
import numpy as np
from skimage import data

SAMPLE_RATE = 48_000


def pan(count=12, size=(96, 64), step=2):
    scene = data.astronaut()[::2, ::2]
    return [scene[40 : 40 + size[1], step * n : step * n + size[0]].copy() for n in range(count)]


def write_clip(
    path, frames, times=None, codec="libx264", pix_fmt="yuv420p", sound=None, tweak=None, options=None, layout="mono"
):
    """`times` are in milliseconds. The sound is silent but for a tone from 0.2 to 0.3 seconds after the first."""
    times = times or [40 * n for n in range(len(frames))]
    frames = [av.VideoFrame.from_ndarray(one, "rgb24") if isinstance(one, np.ndarray) else one for one in frames]
    with av.open(str(path), "w", options=options) as container:
        container.metadata["location"] = "+48.8584+002.2945/"
        video = container.add_stream(codec, 25, {"crf": "8", "bf": "0"} if "26" in codec else {})
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0].height, frames[0].width
        encoder.pix_fmt, encoder.time_base = pix_fmt, Fraction(1, 25 if path.suffix == ".avi" else 1000)
        if tweak:
            tweak(video)
        audio = sound and container.add_stream(sound, SAMPLE_RATE, layout=layout)
        for frame, time in zip(frames, times, strict=True):
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            clock = np.arange((times[-1] - times[0] + 40) * SAMPLE_RATE // 1000) / SAMPLE_RATE
            wave = 0.5 * np.sin(2 * np.pi * 880 * clock) * ((clock >= 0.2) & (clock < 0.3))
            samples = av.AudioFrame.from_ndarray(wave.astype(np.float32)[None], "flt", "mono")
            samples.sample_rate, samples.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            samples.pts = times[0] * SAMPLE_RATE // 1000
            container.mux(audio.encode(samples) + audio.encode())
    return path


def read_clip(path):
    """The frames, and their times in milliseconds."""
    with av.open(str(path)) as container:
        decoded = [(frame.to_ndarray(format="rgb24"), round(frame.time * 1000)) for frame in container.decode(video=0)]
    return [pixels for pixels, _ in decoded], [time for _, time in decoded]


def tone_starts(path):
    """Seconds from the first frame to the tone."""
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            if (loud := np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.2)).size:
                return frame.time + loud[0] / frame.sample_rate - read_clip(path)[1][0] / 1000
    raise AssertionError("there is no tone")


def difference(a, b):
    return np.abs(np.asarray(a, np.float32) - np.asarray(b, np.float32)).mean()
