"""Carrying out a plan on one picture. Strength, colour, masks and transparency are the same for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.core.method import Job
from stylehub.core.plan import RECOLOUR_GAIN, Part, Plan
from stylehub.core.progress import Reporter
from stylehub.core.variation import varied
from stylehub.errors import memory_errors
from stylehub.finish import Finish, toning
from stylehub.imaging import colour
from stylehub.imaging.masks import Regions
from stylehub.imaging.palette import Palette, recoloured
from stylehub.imaging.picture import Picture, Pixels, Size, at_depth, blend, fit, resize, size_of
from stylehub.imaging.upsampling import upsample
from stylehub.portrait import Portrait
from stylehub.portrait.sitters import Sitter
from stylehub.regions import Name

if TYPE_CHECKING:
    from stylehub.regions.finding import Odds

_FAINT = 0.2
Steady = Callable[[Pixels, Callable[[], Pixels]], Pixels]  # (what a method sees, a call that paints it) -> a painting


@memory_errors()
def render(
    plan: Plan,
    original: Picture,
    reporter: Reporter,
    palette: Palette | None = None,
    odds: "Odds | None" = None,
    *,
    steady: Steady | None = None,
) -> Picture:
    """The result has the depth of `original`. Only a still is finished with paint.

    A video gives steadier ones for what each picture would have: the `palette` to keep, and the `odds` of its regions.
    Its `steady` runs each part, and so has the painting while that is still small; a picture with none is a still.
    """
    size, parts = plan.result_size(original.size), plan.weighted_parts
    work_sizes = [plan.work_size(part, original.size) for part in parts]
    for part in parts:
        original = part.method.preprocess(part.setup, original)
    visible = original.filled()
    guide = visible.resized(size)
    content = original if size == original.size else guide
    if plan.common.strength == 0:
        return content
    found, sitters = _find(plan, visible, guide, odds, reporter) if plan.sought else ({}, [])
    planes = [found[mask] if isinstance(mask, Name) else mask for mask in plan.masks or ()]
    regions = Regions(planes, plan.weights, plan.common.feather) if planes else None
    if regions and regions.empty:
        return content
    slow_parts = sum(part.method.slow for part in parts)
    canvas = _Canvas(plan, regions, sitters, reporter.in_stages(slow_parts), palette, steady)
    # A running mean, so that only two layers are in memory however many styles there are.
    painted, claimed = None, np.float32(0)
    for part, work_size in zip(parts, work_sizes, strict=True):
        under = guide if part.method.keeps_depth else guide.at_depth(np.uint8)
        seen = under if work_size == size else visible.resized(work_size).at_depth(under.rgb.dtype)
        layer = at_depth(canvas.paint(part, seen, under.rgb), guide.rgb.dtype)
        claim = canvas.claim(part, size)
        claimed = claimed + claim
        if painted is not None:
            layer = blend(painted, layer, resize(cv2.convertScaleAbs(claim / claimed, alpha=255), size))
        painted = layer
    assert painted is not None
    result = canvas.composite(painted, content)
    if not slow_parts:
        reporter(1, 1, lambda: result)
    return result


def _find(
    plan: Plan, photo: Picture, guide: Picture, odds: "Odds | None", reporter: Reporter
) -> tuple[dict[Name, Pixels], list[Sitter]]:
    from stylehub.regions import named

    odds = odds or named.see(photo, plan.sought, plan.common.device)
    found = named.masks(odds, guide, plan.names)
    for name in (name for name, mask in found.items() if not mask.any()):
        reporter.note(name.absence)
    return found, named.people(odds) if plan.has_portraits else []


@dataclass(frozen=True)
class _Canvas:
    """What the parts share while they paint one picture."""

    plan: Plan
    regions: Regions | None
    sitters: list[Sitter]
    report: Callable[..., None]
    palette: Palette | None
    steady: Steady | None

    def claim(self, part: Part, size: Size) -> NDArray[Any]:
        """How much a part's layer counts against the others, at each point of a picture of this shape."""
        if self.regions is None or len(self.plan.parts) == 1:
            return np.full((1, 1), part.weights[0] + 1e-9, np.float32)
        return self.regions.claim(part.indices[0], fit(size, 4096, enlarge=False)) + np.float32(1e-9)

    def paint(self, part: Part, seen: Picture, content: Pixels) -> Pixels:
        """Run one part on `seen`, and bring what it paints to the size of `content`."""
        method, common = part.method, self.plan.common
        strength = common.strength

        def toned(painted: Pixels) -> Pixels:
            if part.paints and common.preserve_color:
                painted = toning.in_colours_of(painted, seen.rgb)
            if part.paints and strength < 1 and not method.owns_strength:
                painted = toning.lighter(painted, seen.rgb, strength)
            return painted

        def faded(painted: Pixels, under: Pixels) -> Pixels:
            # A painting this faint is nearly the photo, and must not cost it its sharpness.
            share = min(strength / _FAINT, 1) if part.paints else 1 if method.owns_strength else strength
            return painted if share == 1 else cv2.addWeighted(painted, share, under, 1 - share, 0)

        def on_step(step: int, total: int, preview: Callable[[], Pixels]) -> None:
            self.report(step, total, lambda: self.composite(faded(toned(resize(preview(), seen.size)), seen.rgb), seen))

        regions = self.regions.shares(seen.size) if self.regions and method.mixes_styles else None
        job = Job(
            content=seen,
            weights=[weight / sum(part.weights) for weight in part.weights],
            regions=regions and [regions[index] for index in part.indices],
            strength=strength if method.owns_strength else 1.0,
            seed=common.seed,
            report=on_step,
            stroke_size=common.stroke_size if part.paints else 1.0,
        )

        def run() -> Pixels:
            return toned(self._run(part, job))

        painted = self.steady(seen.rgb, run) if self.steady else run()
        detail, amount = method.detail(part.setup), toning.brushwork(strength)
        if part.paints:
            detail += (1 - amount) * (1 - detail)
        finish, sitters = None, self.sitters if part.paints else []
        enlarged = max(size_of(content)) > max(seen.size)
        if not self.steady and part.paints and common.finish == "paint" and (enlarged or sitters):
            shares = job.regions or [np.full((1, 1), weight, np.float32) for weight in job.weights]
            finish = Finish(part.examples(not common.preserve_color), shares, detail, amount, common.seed)
        layer = (
            finish(painted, seen.rgb, content) if finish and enlarged else upsample(painted, seen.rgb, content, detail)
        )
        if sitters:
            outlines = part.setup.model.card.outlines if part.setup.model else 0
            portrait = Portrait(common.portrait, amount, common.stroke_size, common.seed, finish, outlines)
            layer = portrait(layer, content, sitters)
        return faded(layer, content)

    def _run(self, part: Part, job: Job) -> Pixels:
        seen, recolour = job.content, self.plan.common.preserve_color == "histogram"
        if part.setup.pictures:
            return (part.painter_in(self.palette or Palette.of(seen)) if recolour else part.painter)(job)
        painted = varied(part.painter, job) if part.paints else part.painter(job)
        return recoloured(Picture(painted, seen.alpha), Palette.of(seen), RECOLOUR_GAIN) if recolour else painted

    def composite(self, painted: Pixels, content: Picture) -> Picture:
        if self.plan.common.preserve_color == "luminance":
            painted = colour.with_luminance(content.rgb, painted)
        elif self.plan.grey_styles and colour.is_grey(content.rgb):
            painted = colour.to_grey(painted)
        if self.regions:
            painted = blend(content.rgb, painted, self.regions.coverage(content.size))
        return Picture(painted, content.alpha)
