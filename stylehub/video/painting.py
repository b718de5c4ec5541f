"""Painting a clip's frames in order."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stylehub.core.compositing import render
from stylehub.core.plan import Plan
from stylehub.core.progress import Reporter
from stylehub.errors import ParameterError
from stylehub.files import expanded
from stylehub.imaging.listing import format_of
from stylehub.imaging.palette import Palette
from stylehub.imaging.picture import Picture
from stylehub.video import animations, encoding, fades
from stylehub.video.animations import Animation
from stylehub.video.clips import Clip
from stylehub.video.fades import Fade
from stylehub.video.options import ANIMATIONS, VideoOptions
from stylehub.video.recordings import Recording
from stylehub.video.steady import Steadier

_PALETTE_DRIFT = 6  # levels by which a scene's colours may move before a style is recoloured and analysed again


def probe(source: str | os.PathLike[str]) -> Clip:
    path = expanded(source)
    with contextlib.suppress(OSError, ValueError):  # opening it as a recording says what is wrong
        if (name := format_of(path)) in ANIMATIONS:
            return Animation.probe(path, name)
    return Recording.probe(path)


def paint_clip(plan: Plan, clip: Clip, output: Path, options: VideoOptions, reporter: Reporter) -> None:
    for method in (part.method for part in plan.parts if part.method.slow):
        raise ParameterError(f"{method.name} is too slow for video. Use wct, a trained model or a colour method.")
    paint = FramePainter(plan, options.steadiness)
    writing: Any = animations.writing if output.suffix.lower() in animations.WRITTEN else encoding.writing
    with (
        writing(output, plan.result_size(clip.size), clip) as writer,
        contextlib.closing(clip.read(clip.size, writer)) as frames,
        contextlib.closing(clip.read(fades.THUMBNAIL)) as ahead,
    ):
        found = fades.find(frame.picture.on("gray").rgb for frame in ahead)
        for done, (frame, fade) in enumerate(zip(frames, found, strict=True), 1):
            result = paint(frame.picture, fade)
            writer.add_frame(replace(frame, picture=result))
            reporter(done, max(done, clip.frames), lambda: result)  # noqa: B023 (called at once)
    for note in paint.notes or ():
        reporter.note(note)


class FramePainter:
    """Stylizes the frames of one clip, in order, without flicker."""

    def __init__(self, plan: Plan, steadiness: float) -> None:
        self._plan, steadiness = plan, 0 if plan.is_fixed else steadiness
        # A painting is steadied before it is enlarged, for a sixth of the work. Faces are painted after that.
        early = not plan.has_portraits and len(plan.weighted_parts) == 1 and plan.weighted_parts[0].paints
        self._early, self._late = (Steadier(steadiness * now) for now in (early, not early))
        self.notes: list[str] | None = None  # what has held for every frame so far
        self._track: Callable[[Picture], Any] = lambda frame: None
        if plan.sought:
            from stylehub.video.tracking import Tracker

            self._track = Tracker(plan.sought, plan.common.device)
        self._last: tuple[Picture, Picture] | None = None
        self._palette: Palette | None = None

    def __call__(self, frame: Picture, fade: Fade = fades.NONE) -> Picture:
        # A repeated frame costs nothing, and cannot differ from the one it repeats.
        if self._last and _same(frame, self._last[0]):
            return self._last[1]
        lit = Picture(fade.undone(frame.rgb), frame.alpha)
        notes: list[str] = []
        reporter, palette = Reporter(note=notes.append), self._palette_of(lit)
        painted = render(self._plan, lit, reporter, palette, self._track(lit), steady=self._early)
        self.notes = [note for note in notes if self.notes is None or note in self.notes]
        scene = lit.resized(painted.size).rgb
        steady = self._late(scene, painted.rgb)
        result = steady if fade == fades.NONE else fade.redone(steady, scene, frame.resized(painted.size).rgb)
        self._last = frame, Picture(result, painted.alpha)
        return self._last[1]

    def _palette_of(self, frame: Picture) -> Palette | None:
        if self._plan.common.preserve_color == "histogram":
            now, kept = Palette.of(frame), self._palette
            if (
                kept is None
                or np.abs(np.c_[now.mean - kept.mean, now.power(0.5) - kept.power(0.5)]).max() > _PALETTE_DRIFT
            ):
                self._palette = now
        return self._palette


def _same(a: Picture, b: Picture) -> bool:
    return np.array_equal(a.rgb, b.rgb) and np.array_equal(a.alpha, b.alpha)  # type: ignore[arg-type]
