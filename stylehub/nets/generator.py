"""The U-Net that Johnson, CycleGAN and Pix2Pix models share, in different widths."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.layers import (
    NOISE_PLANES,
    Conv,
    ToPicture,
    activate,
    double,
    in_strips,
    residuals,
    spread,
    with_currents,
)

TONE_VALUES = 7
_NOISE_LEVEL = 2


def tone_of(picture: Tensor) -> Tensor:
    """All that a generator knows of the whole picture: the mean colour of each half, and the contrast."""
    middle = (picture.shape[2] + 1) // 2
    top, bottom = picture[:, :, :middle].float(), picture[:, :, middle:].float()
    return torch.cat([top.mean((2, 3)), bottom.mean((2, 3)), picture.float().mean(1).std((1, 2))[:, None]], 1)


class Generator(PictureNetwork):
    """Level n has `widths[n]` channels and `blocks[n]` residual blocks, at 1/2^(n+1) of the picture's size.

    Levels below `first_skip` get nothing across, so fine detail is painted anew and not copied from the photo.
    With `motifs`, noise reaches the deep levels, where whole shapes can grow from it; without, it only adds grain.
    With `currents`, some of that noise is smooth.
    With `residual` the network adds to its input. With `palettes` the input is a drawing, which says nothing of
    colour: the tone is then the target's in training, and afterwards one of that many stored, chosen by the seed.
    Inside another network, it may be given more planes beside the noise, `guides`, and paint more `planes` than three.
    """

    def __init__(
        self,
        widths: Sequence[int],
        blocks: Sequence[int],
        first_skip: int = 0,
        motifs: bool = True,
        residual: bool = False,
        palettes: int = 0,
        currents: bool = False,
        guides: int = 0,
        planes: int = 3,
    ) -> None:
        super().__init__()
        self.multiple = 2 ** len(widths)
        self.first_skip, self.motifs, self.residual, self.currents = first_skip, motifs, residual, currents
        self.down = nn.ModuleList([Conv(3, widths[0], 2, kernel=4), *(Conv(a, b, 2) for a, b in pairwise(widths))])
        self.hints = nn.Conv2d(NOISE_PLANES + TONE_VALUES + guides, widths[_NOISE_LEVEL], 1)
        self.grain = nn.Conv2d(NOISE_PLANES, widths[1], 1)
        self.blocks = nn.ModuleList(residuals(width, count) for width, count in zip(widths, blocks, strict=True))
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.picture, self._last_reach = ToPicture(widths[0], planes), 2 * blocks[0] + 2
        self.palettes = nn.Buffer(torch.zeros(palettes, TONE_VALUES)) if palettes else None

    def forward(self, picture: Tensor, noise: Tensor, tone: Tensor, *guides: Tensor) -> Tensor:
        tone = tone[:, :, None, None]
        if self.palettes is None:
            mean, gain = (tone[:, :3] + tone[:, 3:6]) / 2, 1 / (tone[:, 6:] + 0.1)
            # Spelled out along the width: broadcasting over three interleaved channels is many times slower.
            mean = mean.expand(-1, -1, 1, picture.shape[3]).contiguous(memory_format=torch.channels_last)
            x = (picture - mean.to(picture)).mul_(gain.to(picture))
        else:
            x = (picture - 0.5) * 2
        skips = []
        for level, down in enumerate(self.down):
            x = down(x)
            if level == _NOISE_LEVEL:
                planes = ((tone - 0.4) * 4).to(noise).expand(-1, -1, *noise.shape[2:])
                deep = with_currents(noise) if self.currents else noise
                x = x + self.hints(torch.cat([deep * float(self.motifs), planes, *guides], 1))
            x = activate(x)
            skips.append(x)
        x = self.blocks[-1](skips.pop())
        for level in reversed(range(len(self.up))):
            x = double(self.up[level](x))
            if level == 1:
                x = x.add_(self.grain(spread(noise)))
            if level >= self.first_skip:
                x = x.add_(skips[level])
            if level:
                x = self.blocks[level](x)
        x = in_strips(lambda strip: self.picture(self.blocks[0](strip)), x, self._last_reach)
        return x + (picture if self.residual else 0.5)

    def conditions(self, picture: Tensor, noise: Noise, seed: int) -> tuple[Tensor, Tensor]:
        field = noise(picture.shape[2], picture.shape[3]).to(self.hints.weight).expand(picture.shape[0], -1, -1, -1)
        if self.palettes is not None:
            return field, self.palettes[seed % len(self.palettes)].expand(picture.shape[0], -1)
        for axis in (2, 3):  # an even sample is plenty
            length = picture.shape[axis]
            picture = picture.index_select(axis, torch.arange(0, length, max(1, length // 128), device=picture.device))
        return field, tone_of(self.as_input(picture))
