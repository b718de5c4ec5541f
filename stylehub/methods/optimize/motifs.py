"""Style as motifs: each hypercolumn should look like one of the style's, and its neighbours like that one's."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import matching, stats
from stylehub.imaging.picture import Share
from stylehub.methods.optimize.scene import Features, Loss, Region, Scene, View

MAX_PAIRS = 2**26  # of places compared; past it, a place grows to several positions
STEPS_PER_MATCH = 3  # matches change slowly
COHERENCE = 0.6  # how much of a match is decided by its neighbours, which is what draws a stroke to its end
GUIDANCE = 0.7  # the photo's say in a match, beside the canvas's, on which any chance likeness would grow
HEIGHT_COST = 0.3  # of a match between the top and the bottom: stars belong in the sky, and not in the grass
SEED_COST = 0.03  # each seed but 0 draws the style's parts to other columns


class _Sheet(NamedTuple):
    """The hypercolumns of one view of one style."""

    columns: Tensor
    opacity: Tensor
    style: int


class Motifs:
    """The style loss that matches hypercolumns, at one scale. Without `placed`, a motif may go anywhere."""

    def __init__(self, layers: Sequence[str], placed: bool) -> None:
        self.layers, self.placed = layers, placed
        self.sheets: list[_Sheet] = []

    def add(self, view: View, style: int = 0) -> None:
        columns = self.columns(view.features)
        if self.sheets and torch.equal(columns, self.sheets[-1].columns):
            columns = self.sheets[-1].columns  # parts of one picture are kept, and counted, once
        self.sheets.append(_Sheet(columns, _weights(columns, view.opacity), style))

    def columns(self, features: Features, cell: int = 1) -> Tensor:
        return matching.hypercolumns([features[name] for name in self.layers], cell)

    def __call__(self, scene: Scene) -> Loss:
        used = {one.columns for one in self.sheets if any(region.weights[one.style] for region in scene.regions)}
        pairs = scene.content[self.layers[-1]][0, 0].numel() * sum(columns[0, 0].numel() for columns in used)
        cell = math.ceil((pairs / MAX_PAIRS) ** 0.25)
        terms = [_Matches(self, scene, region, cell) for region in scene.regions]

        def loss(features: Features) -> Tensor:
            columns = _rows(self.columns(features, cell))
            return torch.stack([term(columns) for term in terms]).sum()

        return loss


class _Matches:
    """One region's mean cosine distance from its matches."""

    def __init__(self, motifs: Motifs, scene: Scene, region: Region, cell: int) -> None:
        content, grids, supplies = scene.content, [], []
        for columns, opacity, style in motifs.sheets:
            if weight := region.weights[style]:
                grids.append(matching.hypercolumns([columns], cell))
                seen = matching.hypercolumns([opacity], cell).flatten()
                supplies.append(weight * F.normalize(seen * (seen >= 0.9 * seen.max()) + 1e-20, 1, 0, 1e-30))
        own, bank = motifs.columns(content, cell), torch.cat([_rows(grid) for grid in grids])
        self.supply, self.demand = F.normalize(torch.cat(supplies), 1, 0), _weights(own, region.share).flatten()
        self.width, self.shapes = own.shape[3], [grid.shape[2:] for grid in grids]
        self.centre = self.supply @ bank
        variances = self.supply @ bank.sub_(self.centre).square()
        layers = variances.split([content[name].shape[1] for name in motifs.layers])
        # Every layer counts alike. The floor is for a flat style, whose only variance is rounding.
        self.scale = torch.cat([(layer.sum() + 1).rsqrt().expand_as(layer) for layer in layers])
        self.keys, self.calls = self._unit(bank).to(own), itertools.count()
        self.guide = GUIDANCE * motifs.placed * self._unit(_rows(own) - _rows(own).mean(0))
        self.costs = [cost.to(own) for cost in _costs(own, grids, HEIGHT_COST * motifs.placed, scene.seed)]

    def _unit(self, centred: Tensor) -> Tensor:
        return F.normalize(centred * self.scale, eps=0.1)

    def __call__(self, columns: Tensor) -> Tensor:
        queries = self._unit(columns - self.centre)
        if next(self.calls) % STEPS_PER_MATCH == 0:
            self.targets = self.keys[self._match(queries.detach())].float()
        return ((queries - self.targets).square().sum(1) * self.demand).mean() / 2

    def _match(self, queries: Tensor) -> Tensor:
        likeness = F.normalize(queries + self.guide).to(self.keys) @ self.keys.T
        for part, shape in zip(likeness.split([one.numel() for one in self.shapes], 1), self.shapes, strict=True):
            matching.with_neighbours(part, (self.width, shape[1]), COHERENCE)
        for cost in self.costs:
            likeness.unflatten(0, (-1, self.width)).sub_(cost)
        return matching.balanced_matches(likeness, self.demand, self.supply)


def _weights(grid: Tensor, share: Share | None) -> Tensor:
    weights = stats.weights_for(grid, share)
    return torch.ones_like(grid[:, :1], dtype=torch.float32) if weights is None else weights


def _costs(own: Tensor, grids: Sequence[Tensor], height_cost: float, seed: int) -> tuple[Tensor, Tensor]:
    """What each key costs each row, (rows, 1, keys), and each column, (columns, keys)."""

    def axes(grid: Tensor) -> list[Tensor]:
        return [torch.linspace(0, 1, length, device=grid.device) for length in grid.shape[2:]]

    (y, x), (key_y, key_x) = axes(own), torch.cat([torch.cartesian_prod(*axes(grid)) for grid in grids]).T
    # Steps of the golden section keep neighbouring seeds far apart. A wave that followed the style's own
    # arrangement would copy it whole, faces and all.
    sideways = SEED_COST * bool(seed) * torch.cos(math.tau * (2 * x[:, None] + 2 * key_y + key_x + seed * 0.382 % 1))
    return height_cost * (y[:, None, None] - key_y).square(), sideways


def _rows(grid: Tensor) -> Tensor:
    return stats.rows(grid)[0].float()
