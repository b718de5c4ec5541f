"""Whitening and colouring of deep features, coarse to fine (Li, Fang, Yang, Wang, Lu and Yang 2017)."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, InstanceOf

from stylehub import hub
from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import PictureOptions
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Pixels, Share, Size, resize

if TYPE_CHECKING:
    from torch import nn

_OUTSIDE = 0.01  # how much the rest of the picture counts in a region's statistics: enough to carry a tiny region


class WctOptions(PictureOptions):
    levels: tuple[Literal[1, 2, 3, 4, 5], ...] | None = Field(
        None, min_length=1, description="Levels to transform, from 1 (colour) to 5 (coarse forms); all by default"
    )
    transform: Literal["optimal", "zca"] = Field(
        "optimal", description="The optimal-transport map, which keeps more of the content, or the paper's ZCA"
    )
    model: str | Path | InstanceOf[hub.Model] = Field(
        "catalogue:wct", description="The autoencoder: a catalogue name, a folder or hf://owner/repo"
    )


def prepare(setup: Setup) -> Painter:
    import torch

    from stylehub import inference
    from stylehub.methods.wct import transfer

    options, model = setup.options, setup.model
    assert model is not None
    network = model.network(inference.choose_device(setup.device))
    levels = options.levels or range(1, network.levels + 1)
    if max(levels) > network.levels:
        raise ParameterError(f"The model {model.name!r} has levels 1 to {network.levels} only. Choose among those.")

    @functools.lru_cache(8)
    def styles(side: int, decorates: bool) -> list[transfer.Statistics]:
        sized = (picture.fitted(side) for picture in setup.pictures)
        return [transfer.analyse(network, inference.as_batch(one.rgb), one.opacity, decorates) for one in sized]

    @torch.inference_mode()
    def paint(job: Job) -> Pixels:
        run = transfer.Transfer(
            network,
            lambda side, decorates: styles(round(side * options.style_scale), decorates),
            levels,
            options.transform,
            job.strength,
            job.seed,
            job.stroke_size,
            weights=job.weights if job.regions is None else None,
            masks=functools.partial(_masks, job),
        )
        return inference.to_pixels(run.paint(inference.as_batch(job.content.rgb)))

    return paint


def _masks(job: Job, size: Size) -> list[Share]:
    opacity = None if job.content.is_uniformly_opaque else job.content.resized(size).opacity
    if job.regions is None:
        return [] if opacity is None else [opacity + _OUTSIDE]
    return [resize(region, size) * (1 if opacity is None else opacity) + _OUTSIDE for region in job.regions]


def _module(model: hub.Model, network: Any) -> "nn.Module":
    from stylehub.methods.wct.transfer import WctModule

    return WctModule(network)


METHOD = Method(
    name="wct",
    title="Any style, fast",
    summary="The strokes and colours of any picture, in one pass.",
    paper="Li, Fang, Yang, Wang, Lu and Yang 2017",
    rank=10,
    options=WctOptions,
    prepare=prepare,
    network_kind="autoencoder",
    module=_module,
    work_size=lambda setup, size: min(size, setup.card.work_size or 1024),
    paints=lambda setup: True,
    mixes_styles=True,
    owns_strength=True,
    detail=lambda setup: setup.card.detail,
    neural=True,
)
