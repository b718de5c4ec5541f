"""Which places of two pictures are alike in meaning: sky and sky, or a face and a face."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, matching, stats
from stylehub.imaging.picture import Picture, Size
from stylehub.nets.segmenter import PLANES
from stylehub.regions import heads, patches
from stylehub.regions.finding import Odds, read_patches

PATCHES = 600
TEMPERATURE = 0.05
BALANCE = 0.3  # low, since a sky may fill half of one picture and a corner of the other
KINSHIP = 0.12  # the temperature at which the patches of one thing share their matches
STRANGE, FAMILIAR = 0.25, 0.5  # the best cosine of a patch that has no counterpart, and of one that has


def patch_count(size: Size) -> int:
    """Enlarging a thumbnail more than twice would show the network nothing new."""
    return min(max(4 * size[0] * size[1] // patches.PATCH**2, 4), PATCHES)


@dataclass(frozen=True, eq=False)
class Places:
    """A picture's patches, in reading order."""

    features: Tensor  # (patches, channels)
    weights: Tensor  # (patches,): how much each counts, above 0
    shape: tuple[int, int]  # rows and columns
    odds: Odds = field(default_factory=dict)  # what the region heads make of them, on a finer grid

    @classmethod
    @torch.no_grad()
    def of(cls, picture: Picture, device: torch.device) -> Self:
        small = inference.to_tensor(patches.on_grid(picture.rgb, patch_count(picture.size)), device)
        grid, planes = read_patches(heads().network(device), small)
        odds = dict(zip(PLANES, planes, strict=True))
        return replace(cls.on(grid[:, -patches.WIDTH :].float(), picture.opacity), odds=odds)

    @classmethod
    def on(cls, grid: Tensor, share: stats.Plane | None = None) -> Self:
        """From features, (1, channels, rows, columns), and how much each part of the picture counts."""
        weights = stats.weights_for(grid, share)
        weights = torch.ones_like(grid[0, 0]) if weights is None else weights + 1e-9
        return cls(stats.rows(grid)[0], weights.flatten(), (grid.shape[2], grid.shape[3]))

    def centred(self, amount: float = 1) -> Tensor:
        """Unit vectors, less this much of what all the picture's patches share: its medium, light and mood."""
        return F.normalize(self.features - amount * (self.weights @ self.features) / self.weights.sum(), eps=1e-3)

    def resampled(self, values: Tensor, shape: tuple[int, int]) -> Tensor:
        """From (patches, channels) to the same on a grid of so many rows and columns."""
        return stats.rows(F.interpolate(values.T.reshape(1, -1, *self.shape), shape, mode="bilinear"))[0]


class Correspondence(NamedTuple):
    plan: Tensor  # (own patches, other patches); each row sums to 1
    confidence: Tensor  # (own patches,): from 0, where the other picture has nothing of the kind, to 1


def correspond(own: Places, other: Places) -> Correspondence:
    """Spread each patch over its look-alikes in the other picture, by unbalanced optimal transport."""
    likeness = own.centred(0.8) @ other.centred(0.8).T
    cost = matching.prices(likeness, own.weights, other.weights, BALANCE, TEMPERATURE, 12)
    plan = shares(likeness - cost, TEMPERATURE)
    best = (own.centred(0) @ other.centred(0).T * other.weights / other.weights.max()).amax(1)
    # One patch is easily misled, so each also takes the matches of those like it in its own picture.
    kin = shares(own.centred() @ own.centred().T + KINSHIP * own.weights.log(), KINSHIP)
    return Correspondence(kin @ plan, ((kin @ best - STRANGE) / (FAMILIAR - STRANGE)).clamp(0, 1))


def shares(scores: Tensor, temperature: float = 1) -> Tensor:
    """The softmax of each row. The floor keeps denormal numbers out, which a CPU is slow on."""
    return (scores - scores.amax(-1, keepdim=True)).div_(temperature).clamp_min_(-30).softmax(-1)
