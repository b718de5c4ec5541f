"""DINOv2's description of each patch of a picture (Oquab et al. 2023), from which all meaning is read."""

from collections.abc import Sequence

import torch
from torch import Tensor

from stylehub.hub.backbones import DINO
from stylehub.imaging.picture import Pixels, Size, resize, size_of
from stylehub.nets.vgg import DEVIATION, MEAN

PATCH, WIDTH = 14, 384


def grid(size: Size, count: int) -> Size:
    """The columns and rows of about `count` patches that are as square as a picture of this size allows."""
    rows = min(max(1, round((count * size[1] / size[0]) ** 0.5)), count)
    return max(1, round(count / rows)), rows


def on_grid(rgb: Pixels, count: int) -> Pixels:
    """The picture at the size of about `count` whole patches."""
    columns, rows = grid(size_of(rgb), count)
    return resize(rgb, (columns * PATCH, rows * PATCH))


def standardised(pictures: Tensor) -> Tensor:
    mean, deviation = (pictures.new_tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
    return (pictures - mean) / deviation


@torch.no_grad()
def encode(pictures: Tensor, layers: Sequence[int]) -> Tensor:
    """From a batch in 0..1 whose sides divide by `PATCH`: the outputs of these layers, side by side."""
    network = DINO.load(pictures.device)
    states = network(standardised(pictures).to(network.dtype), output_hidden_states=True).hidden_states
    tokens = torch.cat([network.layernorm(states[layer][:, 1:]) for layer in layers], 2)
    return tokens.unflatten(1, (pictures.shape[2] // PATCH, -1)).permute(0, 3, 1, 2)
