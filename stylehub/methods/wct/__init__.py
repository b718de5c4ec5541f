"""Whitening and colouring of deep features, coarse to fine (Li, Fang, Yang, Wang, Lu and Yang 2017)."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import cv2
from pydantic import Field, InstanceOf

from stylehub import hub
from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import PictureOptions
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Picture, Pixels, resize
from stylehub.imaging.upsampling import upsample

WORK_SIZE = 1024
_ONE_COAT, _FINISHING_LEVEL = 600, 3


class WctOptions(PictureOptions):
    levels: tuple[Literal[1, 2, 3, 4, 5], ...] | None = Field(
        None, min_length=1, description="Levels to transform, from 1 (colour) to 5 (large shapes); all by default"
    )
    transform: Literal["optimal", "zca"] = Field(
        "optimal", description="The optimal-transport map, which keeps more of the content, or the paper's ZCA"
    )
    model: str | Path | InstanceOf[hub.Model] = Field(
        "catalogue:wct", description="The autoencoder: a catalogue name, a folder or hf://owner/repo"
    )


def prepare(setup: Setup) -> Painter:
    from stylehub import inference
    from stylehub.methods.wct import whitening

    options: WctOptions = setup.options
    model = options.model if isinstance(options.model, hub.Model) else hub.resolve(options.model)
    if model.method != "wct":
        raise ParameterError(f"{model.name!r} is a {model.method} model. Give it as the style, not as `model`.")
    network = model.network(inference.choose(setup.device))
    levels = options.levels or range(1, network.levels + 1)
    if max(levels) > network.levels:
        raise ParameterError(f"The model {model.name!r} has levels 1 to {network.levels} only. Choose among those.")

    @functools.lru_cache(8)
    def looks(side: int) -> list[whitening.Look]:
        return [whitening.analyse(network, picture.fitted(side)) for picture in setup.pictures]

    def coat(job: Job, content: Picture, levels: Collection[int], strength: float) -> Pixels:
        side = round(_style_side(max(content.size)) * options.style_scale)
        regions = job.regions and [resize(region, content.size) for region in job.regions]
        transfer = whitening.Transfer(network, looks(side), levels, options.transform, strength)
        return transfer.paint(content, job.weights, regions, job.seed)

    def paint(job: Job) -> Pixels:
        content, fine = job.content, [level for level in levels if level <= _FINISHING_LEVEL]
        if max(content.size) <= _ONE_COAT or len(fine) in (0, len(levels)):
            return coat(job, content, levels, job.strength)
        # The decoder's strokes are a few pixels wide. Laid at half size and then finished, they are twice as bold.
        small = content.fitted(max(max(content.size) // 2, 448))
        under = upsample(coat(job, small, levels, job.strength), small.rgb, content.rgb, 0.6)
        if (share := 3 * job.strength) < 1:  # a faint style must not cost the photo its sharpness
            under = cv2.addWeighted(under, share, content.rgb, 1 - share, 0)
        return coat(job, Picture(under, content.alpha), fine, job.strength**2)

    return paint


def _style_side(work_side: int) -> float:
    """The style grows more slowly than the content: the decoder cannot draw shapes past its field of view."""
    return min(max(512 * (work_side / 512) ** 0.6, 256), 800)


METHOD = Method(
    name="wct",
    title="Any style, fast",
    summary="The strokes and colours of any picture, in one pass.",
    paper="Li, Fang, Yang, Wang, Lu and Yang 2017",
    takes="picture",
    options=WctOptions,
    prepare=prepare,
    work_size=lambda setup, size: min(size, WORK_SIZE),
    mixes_styles=True,
    owns_strength=True,
    detail=lambda setup: 0.4,
    neural=True,
)
