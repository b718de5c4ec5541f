"""The convolutions of torchvision's VGG, which every perceptual loss here is measured on."""

import functools
from collections.abc import Collection
from typing import Literal

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from stylehub import nets
from stylehub.hub.download import download
from stylehub.nets.layers import pad

Variant = Literal["vgg16", "vgg19"]
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCKS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
SOURCES = {
    "vgg16": ("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"),
    "vgg19": ("timm/vgg19.tv_in1k", "6ee3e2c532177d3b28c99c0eb12b069f160879c7"),
}
STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1")
CONTENT_LAYER = "relu4_2"
# Zero padding is an edge that a loss paints as a frame. These layers keep it: their maps are the costliest to copy.
_ZERO_PADDED = ("relu1_2", "relu2_1", "relu2_2")


def layer_names(variant: Variant = "vgg16") -> list[str]:
    return [f"relu{block}_{n + 1}" for block, count in enumerate(BLOCKS[variant], 1) for n in range(count)]


class VGG(nn.Module):
    """Takes RGB from 0 to 1, at least 16 pixels a side, and returns the layers asked for by name."""

    def __init__(self, convolutions: dict[str, tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self.names = list(convolutions)
        self.weights = nn.ParameterList(weight for weight, _ in convolutions.values())
        self.biases = nn.ParameterList(bias for _, bias in convolutions.values())
        self.mean = nn.Buffer(torch.tensor(MEAN).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(DEVIATION).view(1, 3, 1, 1))

    def forward(self, picture: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        x = ((picture - self.mean) / self.deviation).to(self.mean.dtype)
        x = x.contiguous(memory_format=torch.channels_last)
        found = {}
        for index, name in enumerate(self.names):
            if name in STYLE_LAYERS[1:]:
                x = F.max_pool2d(x, 2)
            zeros = name in _ZERO_PADDED
            x = F.conv2d(x if zeros else pad(x), self.weights[index], self.biases[index], padding=int(zeros)).relu_()
            if name in layers:
                found[name] = x
                if len(found) == len(set(layers)):
                    break
        return found


def read_convolutions(variant: Variant) -> dict[str, tuple[Tensor, Tensor]]:
    """Fetch the weights once, and read only the convolutions: a tenth of the file."""
    repo, revision = SOURCES[variant]
    with safe_open(download(repo, "model.safetensors", revision), "pt") as file:
        indices = sorted({int(key.split(".")[1]) for key in file.keys() if key.startswith("features.")})  # noqa: SIM118
        return {
            name: (file.get_tensor(f"features.{index}.weight"), file.get_tensor(f"features.{index}.bias"))
            for name, index in zip(layer_names(variant), indices, strict=True)
        }


@functools.lru_cache(2)
def load(device: torch.device, variant: Variant = "vgg16") -> VGG:
    """The shared, frozen network in the device's precision."""
    with torch.inference_mode(False):
        return nets.ready(VGG(read_convolutions(variant)), device)
