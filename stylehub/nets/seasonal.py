"""A generator that changes the land and nothing else, by attention (Mejjati et al. 2018).

It paints the whole picture once for each kind of terrain, and shows each painting where it finds that kind.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.generator import Generator
from stylehub.nets.layers import NOISE_STRIDE, luminance, noise_field
from stylehub.nets.terrain import GLANCE, Finder, Matte, surroundings
from stylehub.nets.turf import turf

GROUND = 1  # among the kinds
_DECISIVENESS = 2.0  # of the logits. Half a season looks like haze


class Seasonal(PictureNetwork):
    """`finder` holds the widths of the pruned VGG-16, and `widths` and `blocks` shape the generator that paints.

    With `matte` the terrain follows outlines closely. With `grass`, ground that is painted anew gets a meadow's grain.
    """

    def __init__(
        self,
        kinds: int,
        finder: Sequence[int],
        widths: Sequence[int],
        blocks: Sequence[int],
        matte: bool = False,
        grass: bool = False,
    ) -> None:
        super().__init__()
        self.kinds, self.grass = kinds, grass
        self.finder = Finder(finder, 1 + kinds)
        self.painter = Generator(widths, blocks, guides=1 + kinds, planes=1 + 4 * kinds)
        self.chroma = nn.Parameter(torch.full((kinds, 1, 1, 1), 0.3))  # the share of the photo's that each kind keeps
        self.matte = Matte() if matte else None
        self.multiple = self.painter.multiple

    def forward(self, picture: Tensor, noise: Tensor, tone: Tensor, *found: Tensor) -> Tensor:
        """A tile needs its part of what was `found` in the whole picture."""
        coarse, nearby, grain = found or self._survey(picture, lambda *size: noise_field(*size, device=noise.device))
        logits, looks = self.paint(picture, noise, tone, coarse, self.outline(picture, coarse, nearby))
        return attended(picture, (_DECISIVENESS * logits).softmax(1)[:, 1:], self.sown(picture, looks, grain))

    def paint(
        self, picture: Tensor, noise: Tensor, tone: Tensor, coarse: Tensor, outline: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The terrain's logits for each pixel, and each kind's look, (batch, kinds, 3, height, width)."""
        planes = self.painter(picture, noise, tone, 4 * coarse.softmax(1)) - 0.5
        edges, changes = planes.split([1 + self.kinds, 3 * self.kinds], 1)
        logits = F.interpolate(coarse, scale_factor=NOISE_STRIDE, mode="bilinear") + 4 * edges
        light = luminance(picture)[:, None]
        looks = light + self.chroma * (picture[:, None] - light) + changes.unflatten(1, (self.kinds, 3))
        return torch.cat([logits[:, :1] + outline, logits[:, 1:]], 1), looks

    def sown(self, picture: Tensor, looks: Tensor, grain: Tensor) -> Tensor:
        """Ground that is much as it was, such as real grass, keeps its own grain."""
        if not self.grass:
            return looks
        parts = list(looks.unbind(1))
        anew = (5 * luminance((parts[GROUND].detach() - picture).abs())).clamp_max(1)
        parts[GROUND] = parts[GROUND] * (1 + anew * grain)
        return torch.stack(parts, 1)

    def glance(self, picture: Tensor) -> Tensor:
        """What the finder looks at."""
        for axis in (2, 3):  # four samples for each pixel are plenty
            places = torch.arange(2 * GLANCE, device=picture.device) * picture.shape[axis] // (2 * GLANCE)
            picture = picture.index_select(axis, places)
        return F.avg_pool2d(self.as_input(picture), 2).contiguous(memory_format=torch.channels_last)

    def outline(self, picture: Tensor, coarse: Tensor, nearby: Tensor) -> Tensor:
        return torch.zeros_like(picture[:, :1]) if self.matte is None else self.matte(picture, coarse, nearby)

    def _survey(self, picture: Tensor, noise: Noise) -> tuple[Tensor, Tensor, Tensor]:
        cells = self.finder(glance := self.glance(picture))
        coarse, nearby = (at_noise_size(x, picture) for x in (cells, surroundings(glance, cells)))
        ground = coarse.softmax(1)[:, 1 + GROUND, None]
        return coarse, nearby, turf(ground, noise) if self.grass else cells.new_zeros(())

    def conditions(self, picture: Tensor, noise: Noise, seed: int) -> tuple[Tensor, ...]:
        return *self.painter.conditions(picture, noise, seed), *self._survey(picture, noise)


def at_noise_size(cells: Tensor, picture: Tensor) -> Tensor:
    return F.interpolate(cells, (picture.shape[2] // NOISE_STRIDE, picture.shape[3] // NOISE_STRIDE), mode="bilinear")


def attended(picture: Tensor, terrain: Tensor, looks: Tensor) -> Tensor:
    """Each look where its kind of terrain is, and the picture elsewhere."""
    return picture + (terrain[:, :, None] * (looks - picture[:, None])).sum(1)
