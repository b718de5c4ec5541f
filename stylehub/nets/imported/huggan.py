"""The two generators of Hugging Face's HugGAN sprint, which differ from the official ones in more than names."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.nets.imported import official
from stylehub.nets.imported.layout import ImportedGenerator, Tensors, check_channels, normalise, sides, signed, unsigned

DEPTH = 8


class ResNet(official.ResNet):
    title = "HugGAN CycleGAN generator"
    block = "block"
    transposes = False

    @staticmethod
    def tail(blocks: int) -> tuple[int, int, int]:
        return 11 + blocks, 15 + blocks, 19 + blocks


class UNet(ImportedGenerator):
    title = "HugGAN Pix2Pix generator"
    method = "pix2pix"
    detail = 0  # a drawing's lines must not come back
    multiple = work_size = 2**DEPTH
    needs_float32 = official.UNet.needs_float32

    def __init__(self, width: int, inputs: int = 3, outputs: int = 3) -> None:
        super().__init__()
        check_channels(inputs, outputs)
        self.inputs = inputs
        widths = [inputs, *(width * min(2**level, 8) for level in range(DEPTH))]
        for n in range(1, DEPTH + 1):
            self.declare_conv(f"down{n}.model.0", widths[n - 1], widths[n], 4, bias=False)
        for n in range(1, DEPTH):
            joined = widths[DEPTH - n + 1] * min(n, 2)
            self.declare_conv(f"up{n}.model.0", joined, widths[DEPTH - n], 4, bias=False, transposed=True)
        self.declare_conv("final.2", 2 * width, outputs, 4)

    @staticmethod
    def recognise(tensors: Tensors) -> dict[str, Any] | None:
        if "down1.model.0.weight" not in tensors:
            return None
        width, inputs = sides(tensors, "down1.model.0.weight")
        return {"width": width, "inputs": inputs, "outputs": sides(tensors, "final.2.weight")[0]}

    def forward(self, x: Tensor) -> Tensor:
        x, skips = signed(x, self.inputs), []
        for n in range(1, DEPTH + 1):
            x = F.conv2d(x, *self.weights(f"down{n}.model.0"), stride=2, padding=1)
            skips.append(x := F.leaky_relu_(normalise(x) if 1 < n < DEPTH else x, 0.2))
        x = skips.pop()
        for n in range(1, DEPTH):
            x = F.conv_transpose2d(x, *self.weights(f"up{n}.model.0"), stride=2, padding=1)
            x = torch.cat([normalise(x).relu_(), skips.pop()], 1)
        return unsigned(self.conv(x, "final.2", mode="constant", enlarge=True, pad=(2, 1)))
