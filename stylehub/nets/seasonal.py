"""A generator that changes the land and nothing else, by attention (Mejjati et al. 2018).

It paints the whole picture once for each kind of terrain, and shows each painting where it finds that kind.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.autoencoder import encoders
from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.generator import Generator
from stylehub.nets.layers import NOISE_STRIDE, activate, double, luminance, residuals

GLANCE = 256  # the side of the square in which terrain is found, whatever the picture's size and shape
_DECISIVENESS = 2.0  # of the logits. Half a season looks like haze


class _Finder(nn.Module):
    """Logits at an eighth of the size, from the features of a pruned VGG-16."""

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
        heights = torch.linspace(-2, 2, GLANCE // 8, device=x.device).to(x)[:, None]
        colours = 4 * F.avg_pool2d(picture, 8).to(x) - 2
        near = torch.cat([levels[3], colours, heights.expand_as(colours[:, :1])], 1)
        x = self.local(activate(self.deep(torch.cat([F.avg_pool2d(levels[2], 4), F.avg_pool2d(near, 2), x], 1))))
        wide = self.wide(F.avg_pool2d(x, 2))
        x = self.merged((x + double(wide + self.whole(wide.mean((2, 3), keepdim=True)))) / 2)
        return self.logits(self.edges(activate(double(self.narrow(x)) + self.skip(near))))


class Seasonal(PictureNetwork):
    """`finder` holds the widths of the pruned VGG-16, and `widths` and `blocks` shape the generator that paints."""

    def __init__(self, kinds: int, finder: Sequence[int], widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.kinds = kinds
        self.finder = _Finder(finder, 1 + kinds)  # the first plane is all that no season changes
        self.painter = Generator(widths, blocks, guides=1 + kinds, planes=1 + 4 * kinds)
        self.chroma = nn.Parameter(torch.full((kinds, 1, 1, 1), 0.3))  # the share of the photo's that each kind keeps
        self.multiple = self.painter.multiple

    def forward(self, picture: Tensor, noise: Tensor, tone: Tensor, coarse: Tensor | None = None) -> Tensor:
        """A tile needs `coarse`, its part of what was found in the whole picture."""
        logits, looks = self.paint(picture, noise, tone, self.find(picture) if coarse is None else coarse)
        return attended(picture, (_DECISIVENESS * logits).softmax(1)[:, 1:], looks)

    def paint(self, picture: Tensor, noise: Tensor, tone: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """The terrain's logits for each pixel, and each kind's look, (batch, kinds, 3, height, width)."""
        planes = self.painter(picture, noise, tone, 4 * coarse.softmax(1)) - 0.5
        edges, changes = planes.split([1 + self.kinds, 3 * self.kinds], 1)
        logits = F.interpolate(coarse, scale_factor=NOISE_STRIDE, mode="bilinear") + 4 * edges
        light = luminance(picture)[:, None]
        return logits, light + self.chroma * (picture[:, None] - light) + changes.unflatten(1, (self.kinds, 3))

    def find(self, picture: Tensor) -> Tensor:
        """The terrain's logits, at the noise's resolution."""
        size = picture.shape[2] // NOISE_STRIDE, picture.shape[3] // NOISE_STRIDE
        for axis in (2, 3):  # four samples for each pixel are plenty
            places = torch.arange(2 * GLANCE, device=picture.device) * picture.shape[axis] // (2 * GLANCE)
            picture = picture.index_select(axis, places)
        glance = F.avg_pool2d(self.as_input(picture), 2).contiguous(memory_format=torch.channels_last)
        return F.interpolate(self.finder(glance), size, mode="bilinear")

    def conditions(self, picture: Tensor, noise: Noise, seed: int) -> tuple[Tensor, ...]:
        return *self.painter.conditions(picture, noise, seed), self.find(picture)


def attended(picture: Tensor, terrain: Tensor, looks: Tensor) -> Tensor:
    """Each look where its kind of terrain is, and the picture elsewhere."""
    return picture + (terrain[:, :, None] * (looks - picture[:, None])).sum(1)
