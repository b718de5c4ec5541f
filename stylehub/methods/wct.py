"""Whitening and colouring of deep features, coarse to fine (Li, Fang, Yang, Wang, Lu and Yang 2017)."""

import functools
from pathlib import Path
from typing import Literal

from pydantic import Field

from stylehub import hub
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Pixels
from stylehub.methods.base import Job, Method, Painter, Setup
from stylehub.params import PictureOptions

WORK_SIZE = 1024


class WctOptions(PictureOptions):
    levels: tuple[Literal[1, 2, 3, 4, 5], ...] | None = Field(
        None, min_length=1, description="Levels to transform, from 1 (colour) to 5 (large shapes); all by default"
    )
    transform: Literal["optimal", "zca"] = Field(
        "optimal", description="The optimal-transport map, which keeps more of the content, or the paper's ZCA"
    )
    model: str | Path = Field("wct", description="The autoencoder: a catalogue name, a folder or hf://owner/repo")


def prepare(setup: Setup) -> Painter:
    from stylehub import devices
    from stylehub.nets import whitening

    options: WctOptions = setup.options
    model = hub.resolve(options.model)
    if model.method != "wct":
        raise ParameterError(f"{model.name!r} is a {model.method} model. Give it as the style, not as `model`.")
    network = model.network(devices.choose(setup.device))
    levels = options.levels or range(1, network.levels + 1)
    if max(levels) > network.levels:
        raise ParameterError(f"The model {model.name!r} has levels 1 to {network.levels} only. Choose among those.")

    @functools.lru_cache(8)
    def looks(side: int) -> list[whitening.Look]:
        return [whitening.analyse(network, picture.fitted(side)) for picture in setup.pictures]

    def paint(job: Job) -> Pixels:
        side = round(_style_side(max(job.content.size)) * options.style_scale)
        transfer = whitening.Transfer(network, looks(side), levels, options.transform, job.strength)
        return transfer.paint(job.content, job.weights, job.regions, job.seed)

    return paint


def _style_side(work_side: int) -> float:
    """The style grows more slowly than the content: the decoder cannot draw shapes past its field of view."""
    return min(max(512 * (work_side / 512) ** 0.5, 256), 768)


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
