"""What other people's networks share: tensors under their authors' names, and layers that spare memory."""

import re
from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import ModelError
from stylehub.nets.base import Network, PictureNetwork
from stylehub.nets.layers import in_strips, luminance, strip_rows

Tensors = Mapping[str, Tensor]
EPSILON = 1e-5
# Layers work on strips of about this many values, so that padded, enlarged and float32 copies stay small.
STRIP_VALUES = 1 << 20


class Layout(Network):
    """A subclass declares its tensors, and uses them by name. The class's attributes go into its card."""

    title: str
    method: str
    work_size: int | None = None
    detail = 0.4

    def declare(self, layer: str, **shapes: tuple[int, ...]) -> None:
        owner: nn.Module = self
        for part in layer.split("."):
            if not hasattr(owner, part):
                owner.add_module(part, nn.Module())
            owner = owner.get_submodule(part)
        for name, shape in shapes.items():
            owner.register_parameter(name, nn.Parameter(torch.empty(shape)))

    def declare_conv(
        self, layer: str, inputs: int, outputs: int, kernel: int, bias: bool = True, transposed: bool = False
    ) -> None:
        self.declare(layer, weight=(*((inputs, outputs) if transposed else (outputs, inputs)), kernel, kernel))
        if bias:
            self.declare(layer, bias=(outputs,))

    def weights(self, layer: str) -> tuple[Any, Any]:
        owner = self.get_submodule(layer)
        return owner.weight, getattr(owner, "bias", None)

    def conv(
        self,
        x: Tensor,
        layer: str,
        stride: int = 1,
        *,
        mode: str = "reflect",
        enlarge: bool = False,
        pad: tuple[int, int] | None = None,
    ) -> Tensor:
        """Enlarge twice by repetition if asked, pad by (before, after) on both axes, and convolve."""
        weight, bias = self.weights(layer)
        before, after = pad or (weight.shape[-1] // 2,) * 2
        if mode == "reflect" and min(x.shape[2], x.shape[3]) * (1 + enlarge) <= before:
            mode = "replicate"  # there is nothing to mirror

        def convolve(strip: Tensor) -> Tensor:
            strip = strip.contiguous(memory_format=torch.channels_last)
            strip = F.interpolate(strip, scale_factor=2) if enlarge else strip
            return F.conv2d(F.pad(strip, (before, after) * 2, mode), weight, bias, stride)

        return in_strips(convolve, x, before + before % 2, STRIP_VALUES // max(weight.shape[:2]))


class ImportedGenerator(Layout, PictureNetwork):
    max_pixels = 25_000_000


def normalise(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, stored: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """Instance norm, or batch norm by a `stored` mean and variance. The arithmetic is float32."""
    pixels = STRIP_VALUES // x.shape[1]
    if stored is None:
        strips, count = x.split(rows, 2) if (rows := strip_rows(x, 0, pixels)) else [x], x.shape[2] * x.shape[3]
        mean = sum(strip.sum((2, 3), keepdim=True, dtype=torch.float32) for strip in strips) / count
        variance = sum((strip - mean).square().sum((2, 3), keepdim=True) for strip in strips) / count
    else:
        mean, variance = (part.float()[:, None, None] for part in stored)
    gain = torch.as_tensor(variance + EPSILON).rsqrt() * (1 if weight is None else weight[:, None, None])
    shift = (0 if bias is None else bias[:, None, None]) - mean * gain
    return in_strips(lambda strip: torch.addcmul(shift, strip, gain).to(x.dtype), x, 0, pixels)


def signed(x: Tensor, channels: int) -> Tensor:
    """RGB from 0 to 1 as the input of a GAN's generator: from -1 to 1, and grey if it has one channel."""
    return (luminance(x) if channels == 1 else x) * 2 - 1


def unsigned(x: Tensor) -> Tensor:
    """A generator's last convolution as RGB from 0 to 1."""
    return (x.float().tanh() + 1).div_(2).expand(-1, 3, -1, -1)


def check_channels(inputs: int, outputs: int) -> None:
    if not {inputs, outputs} <= {1, 3}:
        raise ValueError(f"it maps {inputs} channels to {outputs}, and only grey and RGB pictures can be run")


def sides(tensors: Tensors, key: str) -> tuple[int, int]:
    """The first two sides of a convolution's weight."""
    if key not in tensors:
        raise ModelError(f"the tensor {key!r} is missing.")
    if tensors[key].ndim != 4:
        raise ModelError(f"the tensor {key!r} has shape {tuple(tensors[key].shape)}, unlike a convolution's weight.")
    return tensors[key].shape[0], tensors[key].shape[1]


def numbers_in(tensors: Tensors, pattern: str) -> set[int]:
    """The numbers that the pattern's one group captures at the start of the keys."""
    return {int(found[1]) for key in tensors if (found := re.match(pattern, key))}
