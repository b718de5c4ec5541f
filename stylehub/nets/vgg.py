"""The convolutions of torchvision's VGG, which every perceptual loss here is measured on."""

from collections.abc import Collection
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import ParameterError, suggest
from stylehub.nets import winograd
from stylehub.nets.layers import pad

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCKS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1")
CONTENT_LAYER = "relu4_2"
# Zero padding is an edge that a loss paints as a frame. These layers keep it: their maps are the costliest to copy.
_ZERO_PADDED = ("relu1_2", "relu2_1", "relu2_2")


def layer_names(variant: str = "vgg16") -> list[str]:
    return [f"relu{block}_{n + 1}" for block, count in enumerate(BLOCKS[variant], 1) for n in range(count)]


class _FastLayer(torch.autograd.Function):
    """Convolution, bias and ReLU by Winograd or as one cuDNN kernel, neither of which has a gradient of its own."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, padding: int) -> Tensor:
        if x.is_cpu:
            result = winograd.convolve(x, weight, bias, padding).relu_()
        elif x.shape[1] == 3 or torch.version.hip or not torch.backends.cudnn.enabled:
            result = F.conv2d(x, weight, bias, padding=padding).relu_()
        else:
            result = torch.cudnn_convolution_relu(x, weight, bias, (1, 1), (padding, padding), (1, 1), 1)
        context.save_for_backward(result)
        context.weight, context.padding = weight, padding  # which are frozen
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        passed = torch.ops.aten.threshold_backward(gradient, *context.saved_tensors, 0)
        if passed.is_cpu:
            return winograd.convolve(passed, context.weight, None, 2 - context.padding, turned=True), None, None, None
        return F.conv_transpose2d(passed, context.weight, padding=context.padding), None, None, None


class VGG(nn.Module):
    """Takes RGB from 0 to 1, at least 16 pixels a side, and returns the layers asked for by name."""

    def __init__(self, convolutions: dict[str, tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self.names = list(convolutions)
        self.weights = nn.ParameterList(weight for weight, _ in convolutions.values())
        self.biases = nn.ParameterList(bias for _, bias in convolutions.values())
        self.mean = nn.Buffer(torch.tensor(MEAN).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(DEVIATION).view(1, 3, 1, 1))

    def forward(self, picture: Tensor, layers: Collection[str], zero_padded: bool = False) -> dict[str, Tensor]:
        """With `zero_padded`, every layer is padded as in torchvision."""
        if unknown := set(layers) - set(self.names):
            raise ParameterError(f"This VGG has no layer {min(unknown)!r}. {suggest(min(unknown), self.names)}")
        x = ((picture - self.mean) / self.deviation).to(self.mean.dtype)
        x = x.contiguous(memory_format=torch.channels_last)
        found = {}
        for index, name in enumerate(self.names):
            if name in STYLE_LAYERS[1:]:
                x = F.max_pool2d(x, 2)
            zeros = zero_padded or name in _ZERO_PADDED
            layer = x if zeros else pad(x), self.weights[index], self.biases[index]
            fast = x.is_cuda or winograd.pays(x, layer[1])
            x = _FastLayer.apply(*layer, int(zeros)) if fast else F.conv2d(*layer, padding=int(zeros)).relu_()
            if name in layers:
                found[name] = x
                if len(found) == len(set(layers)):
                    break
        return found
