"""Photorealistic transfer: each part of a photo takes the light and colour of its counterpart (Luan et al. 2017)."""

from pydantic import Field

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.hub.backbones import DINO
from stylehub.imaging.picture import Pixels
from stylehub.methods.colour import ColourOptions, heeding_exposure, scaled_style


class PhotoOptions(ColourOptions):
    max_gain: float = Field(4.0, ge=1, le=16, description="About the most that local contrast grows; lower is gentler")


def prepare(setup: Setup) -> Painter:
    from stylehub import inference
    from stylehub.methods.photo.transfer import Reference

    reference = Reference(scaled_style(setup), inference.choose_device(setup.device))

    def paint(job: Job) -> Pixels:
        return reference.transfer(job.content, setup.options.max_gain)

    return paint


METHOD = Method(
    name="photo",
    title="Photo to photo",
    summary="Borrows a photograph's light and colour, sky from sky and water from water, and keeps skin believable.",
    paper="Luan et al. 2017",
    category="colour",
    rank=35,
    options=PhotoOptions,
    prepare=heeding_exposure(prepare),
    keeps_depth=True,
    downloads=lambda setup: DINO.files,
    detail=lambda setup: 1.0,
    neural=True,
    cpu_seconds=lambda setup, megapixels: 0.5 + 0.03 * megapixels,
)
