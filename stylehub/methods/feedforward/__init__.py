"""What the three trained-generator methods share: running a model's network as its card says."""

from functools import partial
from typing import TYPE_CHECKING, Any

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.hub import Model
from stylehub.imaging.picture import Pixels

if TYPE_CHECKING:
    from torch import nn


def module(model: Model, network: Any, seed: int = 0, stroke_size: float = 1) -> "nn.Module":
    from stylehub.methods.feedforward.passes import GeneratorModule

    return GeneratorModule(model.card, network, seed, stroke_size)


def prepare(setup: Setup) -> Painter:
    import torch

    from stylehub import inference

    assert setup.model is not None
    model = setup.model.fetch()
    network = model.network(inference.choose_device(setup.device))

    @torch.inference_mode()
    def paint(job: Job) -> Pixels:
        content = job.content.on("white") if model.card.input == "sketch" else job.content
        run = module(model, network, job.seed, job.stroke_size)
        return inference.to_pixels(run(inference.as_batch(content.rgb)))

    return paint


generator_method = partial(
    Method,
    network_kind="generator",
    prepare=prepare,
    module=module,
    work_size=lambda setup, size: min(size, setup.card.work_size or 1024),
    paints=lambda setup: setup.card.paints,
    detail=lambda setup: setup.card.detail,
    neural=True,
)
