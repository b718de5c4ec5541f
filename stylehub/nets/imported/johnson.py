"""The TransformerNet of pytorch/examples, which the ONNX zoo's five styles also are."""

from typing import Any

from torch import Tensor

from stylehub.nets.imported.layout import ImportedGenerator, Tensors, normalise

BLOCKS = range(1, 6)
# In the order in which they run: convolution, the norm after it, inputs, outputs, kernel.
LAYERS: list[tuple[str, str | None, int, int, int]] = [
    ("conv1.conv2d", "in1", 3, 32, 9),
    ("conv2.conv2d", "in2", 32, 64, 3),
    ("conv3.conv2d", "in3", 64, 128, 3),
    *((f"res{block}.conv{n}.conv2d", f"res{block}.in{n}", 128, 128, 3) for block in BLOCKS for n in (1, 2)),
    ("deconv1.conv2d", "in4", 128, 64, 3),
    ("deconv2.conv2d", "in5", 64, 32, 3),
    ("deconv3.conv2d", None, 32, 3, 9),
]


class TransformerNet(ImportedGenerator):
    title = "pytorch/examples Johnson network"
    method = "johnson"
    multiple = 4
    work_size = 1080

    def __init__(self) -> None:
        super().__init__()
        for conv, norm, inputs, outputs, kernel in LAYERS:
            self.declare_conv(conv, inputs, outputs, kernel)
            if norm:
                self.declare(norm, weight=(outputs,), bias=(outputs,))

    @staticmethod
    def recognise(tensors: Tensors) -> dict[str, Any] | None:
        return {} if "conv1.conv2d.weight" in tensors else None

    def forward(self, x: Tensor) -> Tensor:
        def layer(x: Tensor, conv: str, norm: str, stride: int = 1, enlarge: bool = False) -> Tensor:
            return normalise(self.conv(x, f"{conv}.conv2d", stride, enlarge=enlarge), *self.weights(norm))

        x = layer(x * 255, "conv1", "in1").relu_()
        x = layer(x, "conv2", "in2", 2).relu_()
        x = layer(x, "conv3", "in3", 2).relu_()
        for block in (f"res{n}" for n in BLOCKS):
            x = layer(layer(x, f"{block}.conv1", f"{block}.in1").relu_(), f"{block}.conv2", f"{block}.in2").add_(x)
        x = layer(x, "deconv1", "in4", enlarge=True).relu_()
        x = layer(x, "deconv2", "in5", enlarge=True).relu_()
        return self.conv(x, "deconv3.conv2d").float().div_(255)
