"""torchvision's VGG weights, from the Hub."""

import functools
from typing import TYPE_CHECKING, Literal

from stylehub.hub.download import HubFile

if TYPE_CHECKING:
    import torch

    from stylehub.nets.vgg import VGG

Variant = Literal["vgg16", "vgg19"]
FILES = {
    "vgg16": HubFile("timm/vgg16.tv_in1k", "model.safetensors", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"),
    "vgg19": HubFile("timm/vgg19.tv_in1k", "model.safetensors", "6ee3e2c532177d3b28c99c0eb12b069f160879c7"),
}


def read(variant: Variant = "vgg16") -> "VGG":
    """A fresh, frozen float32 copy. Only the convolutions are read: a tenth of the file."""
    from safetensors import safe_open

    from stylehub.nets.vgg import VGG, layer_names

    with safe_open(FILES[variant].fetch(), "pt") as file:
        indices = sorted({int(key.split(".")[1]) for key in file.keys() if key.startswith("features.")})  # noqa: SIM118
        layers = [(file.get_tensor(f"features.{n}.weight"), file.get_tensor(f"features.{n}.bias")) for n in indices]
    return VGG(dict(zip(layer_names(variant), layers, strict=True))).requires_grad_(False)


def load(device: "torch.device", variant: Variant = "vgg16") -> "VGG":
    """The shared network, in the device's precision."""
    import torch

    return _shared(torch.empty(0, device=device).device, variant)  # "cuda" and "cuda:0" are one copy


@functools.lru_cache(2)
def _shared(device: "torch.device", variant: Variant) -> "VGG":
    import torch

    from stylehub import inference
    from stylehub.nets import winograd

    with torch.inference_mode(False):
        network = inference.frozen(read(variant), device)
    winograd.allow(network.parameters())
    return network
