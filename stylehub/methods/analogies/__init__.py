"""Image Analogies (Hertzmann et al. 2001): A is to A' as B is to the result."""

from typing import Literal

from pydantic import Field

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import PictureOptions, PictureParam
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Pixels, Size, fit, resize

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


def prepare(setup: Setup) -> Painter:
    (style,), options, source = setup.pictures, setup.options, setup.options.source
    if source is not None and source.size != style.size:
        raise ParameterError(
            f"The source is {source.size[0]}x{source.size[1]} and the style is {style.size[0]}x{style.size[1]}. "
            "They must be one scene before and after, aligned and of the same size."
        )
    from stylehub.methods.analogies.features import Features
    from stylehub.methods.analogies.synthesis import synthesize

    def paint(job: Job) -> Pixels:
        after = style.resized(_example_size(style.size, job.content.size, options.style_scale))
        before = None if source is None else resize(source.filled().rgb, after.size)
        features = Features(before, after, job.content, options.transfer, options.remap, options.correct)
        for step, total, field in synthesize(
            features.analogy, options.kappa, options.fidelity, options.passes, job.seed
        ):
            job.report(step, total, lambda: features.pixels(field(), blend=False))  # noqa: B023 (called at once)
        return features.pixels(field(), blend=options.passes > 1)

    return paint


def _example_size(style: Size, content: Size, scale: float) -> Size:
    wanted = min(max(style), max(_SIDE, *content)) * scale
    return fit(style, min(wanted, max(style) * (_MAX_PIXELS / style[0] / style[1]) ** 0.5))


METHOD = Method(
    name="analogies",
    title="Image analogies",
    summary="Learns a filter, a medium or a texture from one picture before and after, and applies it to another.",
    paper="Hertzmann et al. 2001",
    takes="picture",
    options=AnalogyOptions,
    prepare=prepare,
    work_size=lambda setup, size: min(size, _SIDE if setup.options.source else 768),
    max_work_pixels=_MAX_PIXELS,
    detail=lambda setup: 0.0,
    slow=True,
)
