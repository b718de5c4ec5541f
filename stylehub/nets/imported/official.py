"""The two generators of the official CycleGAN and Pix2Pix code (junyanz/pytorch-CycleGAN-and-pix2pix)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.nets.imported.layout import (
    ImportedGenerator,
    Tensors,
    check_channels,
    normalise,
    numbers_in,
    sides,
    signed,
    unsigned,
)

NORMS = ("instance", "affine", "batch")


class _Generator(ImportedGenerator):
    """Upstream tests without `eval()`, so even batch norm goes by the picture unless `stored_statistics` is set."""

    def __init__(self, inputs: int, outputs: int, norm: str, stored_statistics: bool) -> None:
        super().__init__()
        check_channels(inputs, outputs)
        if norm not in NORMS:
            raise ValueError(f"norm must be one of {', '.join(NORMS)}")
        if stored_statistics and norm != "batch":
            raise ValueError("only batch norm has stored statistics")
        self.inputs, self.kind, self.stored_statistics = inputs, norm, stored_statistics

    def declare_norm(self, layer: str, width: int) -> None:
        if self.kind != "instance":
            self.declare(layer, weight=(width,), bias=(width,))
        if self.kind == "batch":
            self.declare(layer, running_mean=(width,), running_var=(width,))

    def norm(self, x: Tensor, layer: str) -> Tensor:
        if self.kind == "instance":
            return normalise(x)
        owner: Any = self.get_submodule(layer)
        stored = (owner.running_mean, owner.running_var) if self.stored_statistics else None
        return normalise(x, owner.weight, owner.bias, stored)


def _norm_of(tensors: Tensors, layer: str) -> str:
    # Old files hold running statistics for instance norm too. Only a learned scale tells batch norm.
    if f"{layer}.weight" not in tensors:
        return "instance"
    return "batch" if f"{layer}.running_mean" in tensors else "affine"


class ResNet(_Generator):
    title = "CycleGAN ResNet generator"
    method = "cyclegan"
    multiple = 4
    work_size = 512
    max_pixels = 13_000_000  # it holds twice as many channels at full size as the Johnson network
    block = "conv_block"
    transposes = True

    def __init__(
        self,
        width: int,
        blocks: int,
        inputs: int = 3,
        outputs: int = 3,
        norm: str = "instance",
        bias: bool = True,
        dropout: bool = False,
        stored_statistics: bool = False,
    ) -> None:
        super().__init__(inputs, outputs, norm, stored_statistics)
        second = 6 if dropout else 5  # dropout has no tensors, but takes a number
        self.pairs = [(f"model.{n}.{self.block}.1", f"model.{n}.{self.block}.{second}") for n in range(10, 10 + blocks)]
        *self.ups, self.last = (f"model.{n}" for n in self.tail(blocks))
        layers = [("model.1", inputs, width, 7), ("model.4", width, 2 * width, 3), ("model.7", 2 * width, 4 * width, 3)]
        layers += [(layer, 4 * width, 4 * width, 3) for pair in self.pairs for layer in pair]
        layers += [(self.ups[0], 4 * width, 2 * width, 3), (self.ups[1], 2 * width, width, 3)]
        for layer, a, b, kernel in layers:
            self.declare_conv(layer, a, b, kernel, bias, transposed=self.transposes and layer in self.ups)
            self.declare_norm(_next(layer), b)
        self.declare_conv(self.last, width, outputs, 7)

    @staticmethod
    def tail(blocks: int) -> tuple[int, int, int]:
        """The positions of the two enlarging layers and of the last."""
        return 10 + blocks, 13 + blocks, 17 + blocks

    @classmethod
    def recognise(cls, tensors: Tensors) -> dict[str, Any] | None:
        if not (positions := numbers_in(tensors, rf"model\.(\d{{2,3}})\.{cls.block}\.")):
            return None
        blocks = max(positions) - 9
        width, inputs = sides(tensors, "model.1.weight")
        second = f"model.10.{cls.block}.6.weight"
        return {
            "width": width,
            "blocks": blocks,
            "inputs": inputs,
            "outputs": sides(tensors, f"model.{cls.tail(blocks)[-1]}.weight")[0],
            "norm": _norm_of(tensors, "model.2"),
            "bias": "model.4.bias" in tensors,
            "dropout": second in tensors and tensors[second].ndim == 4,
        }

    def forward(self, x: Tensor) -> Tensor:
        def layer(x: Tensor, name: str, stride: int = 1) -> Tensor:
            return self.norm(self.conv(x, name, stride, mode="reflect" if stride == 1 else "constant"), _next(name))

        x = layer(signed(x, self.inputs), "model.1").relu_()
        for name in ("model.4", "model.7"):
            x = layer(x, name, 2).relu_()
        for first, second in self.pairs:
            x = layer(layer(x, first).relu_(), second).add_(x)
        for name in self.ups:
            if self.transposes:
                x = F.conv_transpose2d(x, *self.weights(name), stride=2, padding=1, output_padding=1)
            else:
                x = self.conv(x, name, mode="constant", enlarge=True)
            x = self.norm(x, _next(name)).relu_()
        return unsigned(self.conv(x, self.last))


class UNet(_Generator):
    title = "Pix2Pix U-Net generator"
    method = "pix2pix"
    detail = 0  # a drawing's lines must not come back
    needs_float32 = True  # its inner norms see four values a channel, which magnifies rounding

    def __init__(
        self,
        width: int,
        depth: int,
        inputs: int = 3,
        outputs: int = 3,
        norm: str = "batch",
        bias: bool = False,
        stored_statistics: bool = False,
    ) -> None:
        super().__init__(inputs, outputs, norm, stored_statistics)
        if not 5 <= depth <= 10:
            raise ValueError(f"it has {depth} levels, not 5 to 10")
        self.multiple = self.work_size = 2**depth
        self.steps = _unet_layers(depth)
        widths = [inputs, *(width * min(2**level, 8) for level in range(depth))]
        for level, (down, up) in enumerate(self.steps):
            outer, inner, innermost = widths[level], widths[level + 1], level == depth - 1
            self.declare_conv(down, outer, inner, 4, bias)
            self.declare_conv(up, inner * (2 - innermost), outer if level else outputs, 4, bias or not level, True)
            if level:
                self.declare_norm(_next(up), outer)
            if level and not innermost:
                self.declare_norm(_next(down), inner)

    @staticmethod
    def recognise(tensors: Tensors) -> dict[str, Any] | None:
        if "model.model.0.weight" not in tensors:
            return None
        width, inputs = sides(tensors, "model.model.0.weight")
        return {
            "width": width,
            "depth": max(key.count("model.") for key in tensors) - 1,
            "inputs": inputs,
            "outputs": sides(tensors, "model.model.3.weight")[1],
            "norm": _norm_of(tensors, "model.model.1.model.2"),
            "bias": "model.model.0.bias" in tensors,
        }

    def forward(self, x: Tensor) -> Tensor:
        x, skips = signed(x, self.inputs), []
        for level, (down, _) in enumerate(self.steps):
            x = F.conv2d(F.leaky_relu(x, 0.2) if level else x, *self.weights(down), stride=2, padding=1)
            if level < len(self.steps) - 1:
                skips.append(x := self.norm(x, _next(down)) if level else x)
        for _, up in reversed(self.steps):
            x = F.conv_transpose2d(x.relu_(), *self.weights(up), stride=2, padding=1)
            if skips:
                x = torch.cat([skips.pop(), self.norm(x, _next(up))], 1)
        return unsigned(x)


def _unet_layers(depth: int) -> list[tuple[str, str]]:
    """Each level's convolutions, down and up. Upstream nests every level inside the one before."""
    layers = [("model.model.0", "model.model.3")]
    for level in range(1, depth):
        prefix = "model.model.1.model" + ".3.model" * (level - 1)
        layers.append((f"{prefix}.1", f"{prefix}.{3 if level == depth - 1 else 5}"))
    return layers


def _next(layer: str) -> str:
    """The norm that follows a convolution."""
    prefix, position = layer.rsplit(".", 1)
    return f"{prefix}.{int(position) + 1}"
