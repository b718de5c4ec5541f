"""Where each kind of land is in a picture: roughly by what the scene shows, then to the pixel by its colours."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.autoencoder import encoders
from stylehub.nets.layers import NOISE_STRIDE, Conv, ToPicture, activate, double, luminance, residuals

GLANCE = 256  # the side of the square in which terrain is found, whatever the picture's size and shape
_CELLS = GLANCE // 8


class Finder(nn.Module):
    """Logits at an eighth of the size, from the features of a pruned VGG-16. The first plane is all but land."""

    def __init__(self, widths: Sequence[int], planes: int) -> None:
        super().__init__()
        self.encoders = encoders(widths).requires_grad_(False)
        self.deep = nn.Conv2d(sum(widths[2:]) + 4, 96, 1)
        self.local, self.wide, self.merged = residuals(96, 1), residuals(96, 2), residuals(96, 1)
        self.whole = nn.Conv2d(96, 96, 1)
        self.narrow, self.skip = nn.Conv2d(96, 48, 1), nn.Conv2d(widths[3] + 4, 48, 1)
        self.edges, self.logits = residuals(48, 1), nn.Conv2d(48, planes, 1)

    def forward(self, picture: Tensor) -> Tensor:
        x, levels = picture, []
        for encoder in self.encoders:
            levels.append(x := encoder(x))
        # Height is what tells snow from a white sky.
        heights = torch.linspace(-2, 2, _CELLS, device=x.device).to(x)[:, None]
        colours = 4 * F.avg_pool2d(picture, 8).to(x) - 2
        near = torch.cat([levels[3], colours, heights.expand_as(colours[:, :1])], 1)
        x = self.local(activate(self.deep(torch.cat([F.avg_pool2d(levels[2], 4), F.avg_pool2d(near, 2), x], 1))))
        wide = self.wide(F.avg_pool2d(x, 2))
        x = self.merged((x + double(wide + self.whole(wide.mean((2, 3), keepdim=True)))) / 2)
        return self.logits(self.edges(activate(double(self.narrow(x)) + self.skip(near))))


class Matte(nn.Module):
    """What to add to a finder's first plane so that it follows a figure's outline.

    It is told how far each pixel's colour is from the land nearby and from the rest, and learns when to trust that.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([Conv(6, 16, 2, kernel=4), Conv(16, 24, 2), Conv(24, 32, 2)])
        self.blocks = nn.ModuleList([residuals(32, 1), residuals(24, 1)])
        self.up = nn.ModuleList([nn.Conv2d(32, 24, 1), nn.Conv2d(24, 16, 1)])
        self.trust = ToPicture(16)

    def forward(self, picture: Tensor, logits: Tensor, nearby: Tensor) -> Tensor:
        """`logits` and `nearby`, their `surroundings`, are at the noise's resolution."""
        maps = torch.cat([odds_against_land(logits.float()), nearby], 1).contiguous()
        odds, *sides = F.interpolate(maps, scale_factor=NOISE_STRIDE, mode="bilinear").split([1, 6, 6], 1)
        colours = _colours(picture)
        distances = [_distance(colours, *side.chunk(2, 1)) for side in sides]
        x = torch.cat([3 * colours, 2 * (odds / 4).tanh(), *distances], 1).to(self.trust.weight)
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for down in self.down:
            skips.append(x := activate(down(x)))
        for blocks, up, skip in zip(self.blocks, self.up, skips[-2::-1], strict=True):
            x = double(up(blocks(x))) + skip
        bias, rest, land = self.trust(activate(x)).split(1, 1)
        return 4 * (bias + land * distances[1] - rest * distances[0]).to(logits)


def odds_against_land(logits: Tensor) -> Tensor:
    return logits[:, :1] - logits[:, 1:].logsumexp(1, keepdim=True)


def surroundings(glance: Tensor, logits: Tensor) -> Tensor:
    """For each cell, the mean and the spread of the colours nearby: first of all but land, and then of land."""
    colours, odds = _colours(glance), odds_against_land(logits.float())
    moments, planes = F.avg_pool2d(torch.cat([colours, colours**2], 1), GLANCE // _CELLS), []
    for side in (odds, -odds):
        sure = (-F.max_pool2d(-side, 3, 1, 1)).sigmoid() ** 2 + 1e-4  # cells on an outline hold some of each
        sums = torch.cat([sure * moments, sure], 1)
        sums = F.avg_pool2d(F.avg_pool2d(sums, 5, 1, 2), 5, 1, 2) + 0.01 * sums.mean((2, 3), keepdim=True)
        mean, square = (sums[:, :6] / sums[:, 6:]).chunk(2, 1)
        planes += [mean, (square - mean**2 + 0.04**2).sqrt()]
    return torch.cat(planes, 1)


def _colours(picture: Tensor) -> Tensor:
    light = luminance(picture := picture.float().contiguous())
    return torch.cat([light - 0.4, 3 * (picture[:, ::2] - light)], 1)


def _distance(colours: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    """The logarithm of the Mahalanobis distance, around 0."""
    return (((colours - mean) / spread).square().mean(1, keepdim=True) + 1).log() - 1
