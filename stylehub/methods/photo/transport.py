"""Sliced optimal transport (Pitié et al. 2007) of colours in Lab, for many soft zones at once."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

SAMPLES, QUANTILES = 3000, 64
PALEST_BLACK = 10.0  # a reference with no darker shadows is taken to have none, and not to be faded

_PHI = (1 + 5**0.5) / 2
# The axes of Lab, then those of an icosahedron: so evenly spread that the mean projection is a third of any vector.
_AXES = F.normalize(torch.cat([torch.tensor([[1, 0, 0], [0, 1, _PHI], [0, -1, _PHI]]).roll(n, 1) for n in range(3)]))
_AXES = _AXES.view(3, 3, 3).transpose(0, 1).flatten(0, 1)


def sample(weights: Tensor) -> Tensor:
    """Indices of pixels, spread evenly by their weights."""
    total = weights.flatten().cumsum(0)
    spread = torch.arange(SAMPLES) + torch.rand(SAMPLES, generator=torch.Generator().manual_seed(0))
    return torch.searchsorted(total, spread.to(total) * (total[-1] / SAMPLES)).clamp_max(len(total) - 1)


def _ranked(colours: Tensor, zones: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Along each axis: the sorted values, their order, and in that order each zone's shares and ranks from 0 to 1."""
    values, order = (_AXES.to(colours) @ colours.T).sort()
    weights = zones.T.contiguous().index_select(1, order.flatten()).view(-1, *order.shape) + 1e-9
    total = weights.cumsum(2)
    return values, order, weights, (total - weights / 2) / total[..., -1:]


class Target(NamedTuple):
    """The colours of a reference's zones."""

    quantiles: Tensor  # (zones, axes, QUANTILES)
    black: Tensor  # the lightness of its deepest shadows

    @classmethod
    def of(cls, colours: Tensor, zones: Tensor) -> Self:
        """From (samples, 3), and each sample's share in each zone."""
        values, _, _, ranks = _ranked(colours, zones)
        wanted = torch.linspace(0.003, 0.997, QUANTILES).to(ranks).repeat(*ranks.shape[:2], 1)
        found = torch.searchsorted(ranks, wanted).clamp_max(len(colours) - 1)
        return cls(values.expand_as(ranks).gather(2, found), values[0, len(colours) // 200].clamp_max(PALEST_BLACK))

    def pull(self, colours: Tensor, zones: Tensor) -> Tensor:
        """A step of each colour towards the place of the same rank in its zones."""
        values, order, weights, ranks = _ranked(colours, zones)
        place = ranks.mul_(QUANTILES - 1).clamp_(0, QUANTILES - 1.001)
        below = place.long()
        goals = self.quantiles.gather(2, below).addcmul_(self.quantiles.diff().gather(2, below), place.frac_())
        steps = torch.empty_like(values).scatter_(1, order, (goals * weights).sum(0) - values)
        return steps.T @ _AXES.to(colours) * (3 / len(_AXES))
