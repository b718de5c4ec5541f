"""The compact five-level autoencoder behind WCT.

The encoder is distilled from VGG-16: each level is a narrow code from which relu1_1 to relu5_1 can be read off.
The paper decodes to a picture and encodes again between levels. Here each decoder block returns to the level
below, so the picture is encoded once and decoded once.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from stylehub.nets.layers import NOISE_PLANES, NOISE_STRIDE, Conv, ToPicture, activate, double, residuals
from stylehub.nets.translator import Translator

Recolour = Callable[[int, Tensor, Tensor], Tensor]  # (level, features so far, the content's own) -> features
STRIDES = {1: 2, 2: 2, 3: 4, 4: 8, 5: 16}  # level 1 holds 2x2 pixels a position: full size would triple the time


class _Encode(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, blocks: int) -> None:
        super().__init__()
        self.entry, self.blocks = Conv(inputs, outputs, stride), residuals(outputs, blocks)

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(activate(self.entry(x)))


class _Decode(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, before: int, after: int) -> None:
        super().__init__()
        self.stride = stride
        self.before, self.after = residuals(inputs, before), residuals(outputs, after)
        self.narrow = nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.narrow(self.before(x))
        return self.after(double(x) if self.stride == 2 else x)


class Autoencoder(Translator):
    levels = 5
    multiple = 16
    ridge = 3e-3  # relative to the mean variance, on both sides of a transform; the decoder is trained with it

    def __init__(
        self, widths: Sequence[int], encode: Sequence[int], before: Sequence[int], after: Sequence[int]
    ) -> None:
        """The last three count residual blocks for levels 2 to 5: encoding, and on each side of the way back."""
        super().__init__()
        steps = [(a, b, STRIDES[level] // STRIDES[level - 1]) for level, (a, b) in enumerate(pairwise(widths), 2)]
        self.encoders = nn.ModuleList([_Stem(widths[0])])
        self.encoders.extend(_Encode(a, b, stride, n) for (a, b, stride), n in zip(steps, encode, strict=True))
        self.decoders = nn.ModuleList([_Picture(widths[0])])
        self.decoders.extend(_Decode(b, a, s, m, n) for (a, b, s), m, n in zip(steps, before, after, strict=True))
        # How much of the content's own features each channel takes back on the way down.
        self.keep = nn.ParameterList(torch.full((width,), 0.3) for width in widths[:-1])
        self.noise = nn.ModuleDict({str(level): nn.Conv2d(NOISE_PLANES, widths[level - 1], 1) for level in (4, 5)})

    def describe(self, x: Tensor, top: int = 5) -> dict[int, Tensor]:
        features = {}
        for level in range(1, top + 1):
            features[level] = x = self.encoders[level - 1](x)
        return features

    def restyle(self, x: Tensor, recolour: Recolour, levels: Collection[int], noise: Tensor) -> Tensor:
        return self.decode(self.describe(x, max(levels)), recolour, levels, noise)

    def decode(self, content: dict[int, Tensor], recolour: Recolour, levels: Collection[int], noise: Tensor) -> Tensor:
        top = max(levels)
        x = content[top]
        for level in range(top, 0, -1):
            if level < top:
                x = torch.lerp(x, content[level], self.keep[level - 1].to(x)[:, None, None])
            if level in levels:
                if str(level) in self.noise:
                    step = STRIDES[level] // NOISE_STRIDE
                    x = x + self.noise[str(level)](noise[:, :, ::step, ::step])
                x = recolour(level, x, content[level])
            x = self.decoders[level - 1](x)
        return x


class _Stem(Conv):
    def __init__(self, width: int) -> None:
        super().__init__(3, width, 2, kernel=4)

    def forward(self, x: Tensor) -> Tensor:
        return activate(super().forward((x - 0.45).mul_(4)))


class _Picture(ToPicture):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) + 0.45
