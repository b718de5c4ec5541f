"""What other people's networks share: tensors under their authors' names, and layers that spare memory."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import ModelError, ResourceError
from stylehub.imaging.picture import Pixels
from stylehub.nets.translator import Translator

Tensors = Mapping[str, Tensor]
EPSILON = 1e-5
LUMA = (0.299, 0.587, 0.114)
# Layers work on bands of about this many values, so that padded, enlarged and float32 copies stay small.
BAND_VALUES = {"cpu": 1 << 19, "other": 1 << 27}


class Layout(Translator):
    """A subclass declares its tensors, and uses them by name in `forward`. It takes one picture at a time."""

    title: str
    method: str
    work_size: int | None = None
    # These networks normalise over the whole picture, so each layer must be held whole.
    max_pixels = 25_000_000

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

    def tensor(self, rgb: Pixels) -> Tensor:
        if rgb.shape[0] * rgb.shape[1] > self.max_pixels:
            raise ResourceError(
                f"A {self.title} runs on at most {self.max_pixels / 1e6:g} megapixels, not on "
                f"{rgb.shape[1]}x{rgb.shape[0]}. Use a smaller work_size; the result keeps its size."
            )
        return super().tensor(rgb)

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
        kernel, scale = weight.shape[-1], 1 + enlarge
        before, after = pad or (kernel // 2, kernel // 2)
        height, width = x.shape[2] * scale, x.shape[3] * scale
        if mode == "reflect" and min(height, width) <= before:
            mode = "replicate"  # there is nothing to mirror
        size = [(side + before + after - kernel) // stride + 1 for side in (height, width)]
        result = x.new_empty(1, *size, len(weight)).permute(0, 3, 1, 2)
        for rows in _bands(size[0], max(weight.shape[:2]) * width * stride, x.device):
            top, bottom = rows.start * stride - before, (rows.stop - 1) * stride + kernel - before
            # A mirror needs more rows than it adds, so a band at an edge takes a few spare ones.
            first, last = max(min(top, height - kernel), 0) // scale, -(-min(max(bottom, kernel), height) // scale)
            band = x[:, :, first:last].contiguous(memory_format=torch.channels_last)
            if enlarge:
                band = F.interpolate(band, scale_factor=2)
            above, below = max(-top, 0), max(bottom - height, 0)
            band = F.pad(band, (before, after, above, below), mode)
            start = top + above - first * scale
            result[:, :, rows] = F.conv2d(band[:, :, start : start + bottom - top], weight, bias, stride)
        return result


def _bands(rows: int, values_a_row: int, device: torch.device) -> Iterator[slice]:
    step = max(16, BAND_VALUES.get(device.type, BAND_VALUES["other"]) // values_a_row)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def normalise(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, stored: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """Instance norm in place, or batch norm by a `stored` mean and variance. The arithmetic is float32."""
    bands = [x[0, :, rows].permute(1, 2, 0) for rows in _bands(x.shape[2], x.shape[1] * x.shape[3], x.device)]
    if stored is None:
        count = x.shape[2] * x.shape[3]
        mean = torch.stack([band.sum((0, 1), dtype=torch.float32) for band in bands]).sum(0) / count
        variance = torch.stack([(band - mean).square_().sum((0, 1)) for band in bands]).sum(0) / count
    else:
        mean, variance = stored[0].float(), stored[1].float()
    gain = (variance + EPSILON).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * gain
    for band in bands:
        band.copy_(torch.addcmul(shift, band, gain))
    return x


def signed(x: Tensor, channels: int) -> Tensor:
    """RGB from 0 to 1 as the input of a GAN's generator: from -1 to 1, and grey if it has one channel."""
    if channels == 1:
        x = (x * x.new_tensor(LUMA)[:, None, None]).sum(1, keepdim=True)
    return x * 2 - 1


def unsigned(x: Tensor) -> Tensor:
    """A generator's last convolution as RGB from 0 to 1."""
    return x.float().tanh_().add_(1).div_(2).expand(-1, 3, -1, -1)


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
