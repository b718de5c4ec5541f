"""Image Analogies (Hertzmann et al. 2001): A is to A' as B is to the result."""

import functools
from dataclasses import replace
from typing import Literal

from pydantic import Field

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import PictureOptions, PictureParam
from stylehub.errors import ParameterError
from stylehub.imaging import colour
from stylehub.imaging.labels import is_label_map
from stylehub.imaging.picture import Pixels, Size, extent, fit, resize
from stylehub.methods.analogies import filters, relation

_SIDE = 1024  # strokes keep their size in pixels, so beyond this they grow too fine to see
_MAX_PIXELS = 9_000_000


class AnalogyOptions(PictureOptions):
    source: PictureParam | None = Field(
        None, description="A: the picture or label map that the style was made from; a smoothed style by default"
    )
    transfer: Literal["auto", "luminance", "color"] = Field(
        "auto", description="Copy the style's luminance only, or its colours too; auto decides from the pictures"
    )
    kappa: float = Field(
        3.0,
        ge=0,
        le=25,
        description="Coherence: higher copies larger pieces of the style, and follows the content less",
    )
    fidelity: float = Field(
        3.0, ge=0.1, le=25, description="Weight of matching the content, against matching what is already painted"
    )
    remap: bool = Field(True, description="Give the source the content's brightness and contrast before matching")
    correct: bool = Field(
        True, description="Put back the shapes and tones that the example has no match for; the paper only copies"
    )
    passes: int = Field(3, ge=1, le=6, description="Sweeps at each level; the paper makes one, and more hide seams")


def specialise(setup: Setup) -> Method | None:
    """A pair that differs by a filter alone needs no search, and so runs at the photo's own resolution."""
    (style,), source = setup.pictures, setup.options.source
    if source is not None and source.size != style.size:
        raise ParameterError(
            f"The source is {source.size[0]}x{source.size[1]} and the style is {style.size[0]}x{style.size[1]}. "
            "They must be one scene before and after, aligned and of the same size."
        )
    if source is None or setup.options.transfer != "auto":
        return None
    learned = _filter(setup, _scaled(style.size, max(style.size) * setup.options.style_scale))
    if learned is None or not learned.is_everything:
        return None
    return replace(
        METHOD,
        prepare=lambda setup: lambda job: learned(job.content.rgb),
        work_size=lambda setup, size: size,
        max_work_pixels=None,
        detail=lambda setup: 1.0,
        paints=lambda setup: False,
        slow=False,
        cpu_seconds=lambda setup, megapixels: 0.1 * megapixels,
    )


def _filter(setup: Setup, size: Size) -> filters.Filter | None:
    if setup.options.source is None or not setup.options.correct:
        return None
    before, after = resize(setup.options.source.filled().rgb, size), setup.pictures[0].resized(size)
    usable = relation.usable(after)
    learned = None if is_label_map(before) else filters.fit(before, after.rgb, usable)
    if learned is None or learned.is_everything:
        return learned
    # Ink makes greys of black and white, which no mapping of colours stands for.
    return None if relation.is_ink(colour.luminance(before), colour.luminance(after.rgb), usable) else learned


def prepare(setup: Setup) -> Painter:
    (style,), options, source = setup.pictures, setup.options, setup.options.source
    from stylehub.methods.analogies.channels import Channels
    from stylehub.methods.analogies.synthesis import synthesize

    filter_at = functools.lru_cache(1)(functools.partial(_filter, setup))

    def paint(job: Job) -> Pixels:
        side = min(max(style.size), max(_SIDE, extent(job.content.size)))
        after = style.resized(_scaled(style.size, side * options.style_scale))
        before = None if source is None else resize(source.filled().rgb, after.size)
        channels = Channels(
            before, after, job.content, options.transfer, options.remap, options.correct, filter_at(after.size)
        )
        for step, total, field in synthesize(
            channels.analogy, options.kappa, options.fidelity, options.passes, job.seed
        ):
            job.report(step, total, lambda: channels.pixels(field(), blend=False))  # noqa: B023 (called at once)
        return channels.pixels(field(), blend=options.passes > 1)

    return paint


def _scaled(style: Size, wanted: float) -> Size:
    return fit(style, min(wanted, max(style) * (_MAX_PIXELS / style[0] / style[1]) ** 0.5))


METHOD = Method(
    name="analogies",
    title="Image analogies",
    summary="Learns a filter, a medium or a texture from one picture before and after, and applies it to another.",
    paper="Hertzmann et al. 2001",
    category="analogy",
    rank=70,
    options=AnalogyOptions,
    prepare=prepare,
    specialise=specialise,
    work_size=lambda setup, size: min(size, _SIDE if setup.options.source else 768),
    max_work_pixels=_MAX_PIXELS,
    detail=lambda setup: 0.0,
    paints=lambda setup: True,
    stroke_powers=(0.5, 0.5),
    slow=True,
    cpu_seconds=lambda setup, megapixels: 0.5 + 1.5 * megapixels,
)
