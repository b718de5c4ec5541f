"""Two-scale tone management for photographic look (Bae, Paris and Durand 2006)."""

from typing import Literal

from pydantic import Field

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.imaging.picture import Pixels
from stylehub.methods.colour import ColourOptions

_MODEL_SIDE = 1024


class TwoScaleOptions(ColourOptions):
    toning: Literal["content", "style"] = Field(
        "content", description="Keep the photo's colours, or take the style's toning, such as sepia or black and white"
    )
    texture: float = Field(1.0, ge=0, le=3, description="Local contrast, as a multiple of the style's")


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.two_scale.transfer import ToneModel, transfer

    (model,), options = setup.pictures, setup.options
    tones = ToneModel.of(model.fitted(_MODEL_SIDE, enlarge=False), options.style_scale)

    def paint(job: Job) -> Pixels:
        return transfer(job.content, tones, options.texture, options.toning == "style", options.keep_exposure)

    return paint


METHOD = Method(
    name="two-scale",
    title="Photographic tone",
    summary="Gives a snapshot the depth of tone and the local contrast of a fine print.",
    paper="Bae, Paris and Durand 2006",
    category="colour",
    rank=60,
    options=TwoScaleOptions,
    prepare=prepare,
    keeps_depth=True,
    work_size=lambda setup, size: min(size, 4096),
    max_work_pixels=50_000_000,
    max_work_side=32_000,  # OpenCV's remap counts in 16 bits
    detail=lambda setup: 1.0,
)
