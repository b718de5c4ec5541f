"""The compact five-level autoencoder behind WCT.

The encoder is VGG-16 up to relu5_1, pruned to about a quarter of its channels. The paper decodes to a picture and
encodes again between levels. Here each decoder block returns to the level below, so a picture is encoded once and
decoded once.

With `code`, the decoder also knows which style it paints, as in Ghiasi et al. 2017: a learned level 0, whose mean
over the style gates the blocks of levels 3 to 5. With `patches`, levels 3 and 4 each have a style decorator, which
describes a patch by that many numbers.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.base import EncoderDecoder, Recolour
from stylehub.nets.decorator import Decorator
from stylehub.nets.layers import (
    NOISE_PLANES,
    Conv,
    Gated,
    Residual,
    ToPicture,
    double,
    in_strips,
    residuals,
    spread,
    with_currents,
)


class _Encode(nn.Module):
    """From one level to the next, as in VGG: the rest of a block, a pool, and the first layer of the next."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.before = nn.ModuleList(Conv(inputs, inputs) for _ in range(depth))
        self.after = Conv(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        for convolution in self.before:
            x = convolution(x).relu_()
        return self.after(F.max_pool2d(x, 2) if self.before else x).relu_()


def encoders(widths: Sequence[int]) -> nn.ModuleList:
    steps = zip(pairwise([3, *widths]), (0, 1, 1, 2, 2), strict=True)
    return nn.ModuleList(_Encode(inputs, outputs, depth) for (inputs, outputs), depth in steps)


class _Blocks(nn.ModuleList):
    def __init__(self, width: int, count: int, guide: int) -> None:
        super().__init__(Gated(width, guide) if guide else Residual(width) for _ in range(count))

    def forward(self, x: Tensor, *guide: Tensor) -> Tensor:
        for block in self:
            x = block(x, *guide)
        return x


class _Decode(nn.Module):
    def __init__(self, inputs: int, outputs: int, before: _Blocks, after: int) -> None:
        super().__init__()
        self.before, self.after = before, residuals(outputs, after)
        self.narrow = nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor, *guide: Tensor) -> Tensor:
        return self.after(double(self.narrow(self.before(x, *guide))))


class _DecodeToFullSize(nn.Module):
    """Level 2 to level 1 by way of a picture: three channels at full size cost far less than sixteen."""

    def __init__(self, inputs: int, blocks: int) -> None:
        super().__init__()
        self.before, self.picture = residuals(inputs, blocks), ToPicture(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.picture(self.before(x)) + 0.5


class _Guide(nn.Module):
    """What gates one level's blocks: the style's code, and the content as it was before any whitening."""

    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        self.style, self.content = nn.Conv2d(code, width // 2, 1), nn.Conv2d(width, width // 2, 1)

    def forward(self, code: Tensor, own: Tensor) -> Tensor:
        style = self.style(code)
        if style.shape[2:] != (1, 1):
            style = F.interpolate(style, own.shape[2:])
        return F.hardtanh_(self.content(own).add_(style))  # bounded, or a bright edge is multiplied at every block


class Autoencoder(EncoderDecoder):
    levels = 5
    multiple = 16
    ridge = 2e-3  # the decoder is trained with it

    def __init__(
        self, widths: Sequence[int], before: Sequence[int], after: Sequence[int], code: int = 0, patches: int = 0
    ) -> None:
        """`before` counts the decoder's residual blocks at levels 2 to 5, and `after` on arrival at 2 to 4."""
        super().__init__()
        self.encoders = encoders(widths)
        self.decoders = nn.ModuleList([Conv(widths[0], 3), _DecodeToFullSize(widths[1], before[0])])
        for (outputs, inputs), first, second in zip(pairwise(widths[1:]), before[1:], after, strict=True):
            self.decoders.append(_Decode(inputs, outputs, _Blocks(inputs, first, code and inputs // 2), second))
        self._reach = [2, *(2 * (first + second + 1) for first, second in zip(before, [0, *after], strict=True))]
        # How much of the content's own features each channel takes back on the way down. The two finest levels take
        # none, or training copies the photo through them.
        self.keep = nn.ParameterDict({str(n): torch.full((widths[n - 1],), 0.3 * n - 0.8) for n in (3, 4)})
        self.noise = nn.Conv2d(NOISE_PLANES, widths[2], 1)
        if patches:
            self.decorators.update({str(n): Decorator(widths[n - 1], patches) for n in (3, 4)})
        self.code = code
        if code:
            self.coder = nn.Sequential(nn.Conv2d(sum(widths[:4]), 256, 1), nn.ReLU(), nn.Conv2d(256, code, 1))
            self.guides = nn.ModuleList(_Guide(code, width) for width in widths[2:])
            self.deep_noise = nn.Conv2d(NOISE_PLANES, widths[3], 1)

    def encode(self, picture: Tensor) -> dict[int, Tensor]:
        features = self.encode_to(self.levels, picture)
        if self.code:
            features[0] = self.coder(torch.cat([F.avg_pool2d(features[n], 2 ** (4 - n)) for n in range(1, 5)], 1))
        return features

    def encode_to(self, top: int, picture: Tensor) -> dict[int, Tensor]:
        features = {1: self.encoders[0](picture)}
        for level in range(2, top + 1):
            features[level] = in_strips(self.encoders[level - 1], features[level - 1], 4)
        return features

    def decode(self, level: int, x: Tensor, own: Tensor, code: Tensor | None = None) -> Tensor:
        """From a level's features to those of the level below, or from level 1 to the picture. No code, no style."""
        guide = []
        if self.code and level > 2:
            guide = [self.guides[level - 3](x.new_zeros(1, self.code, 1, 1) if code is None else code, own)]
        x = in_strips(self.decoders[level - 1], x, self._reach[level - 1], beside=guide)
        return self.encoders[0](x) if level == 2 else x

    def restyle(self, picture: Tensor, recolour: Recolour, levels: Collection[int], noise: Tensor) -> Tensor:
        """Every level on the way is recoloured, among `levels` or not: the decoder has seen nothing else."""
        top, code = max(levels), None
        content = self.encode_to(top, picture)
        x = content[top]
        if self.code:  # colouring a blank gives the mean of each place's style
            blank = x.new_zeros(len(x), *noise.shape[2:], self.code).permute(0, 3, 1, 2)
            code = recolour(0, blank, blank)
        for level in range(top, 0, -1):
            own, name = content.pop(level), str(level)
            if level < top and name in self.keep:
                x = torch.lerp(x, own, self.keep[name].to(x)[:, None, None])
            if level == 3 and level in levels:
                x = x + self.noise(spread(noise))
            if level == 4 and level in levels and self.code:
                x = x + self.deep_noise(with_currents(noise))
            x = self.decode(level, recolour(level, x, own), own, code if level in levels else None)
        return x
