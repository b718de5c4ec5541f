"""Matching a picture's hypercolumns to a painting's (Kolkin et al. 2022), for optimizing and for training.

A hypercolumn is all that several layers say of one place. Plain nearest neighbours would fall on the painting's calmest
places and paint fog, or on one bold shape and stamp it. So the matches are balanced, as in optimal transport.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def hypercolumns(layers: Sequence[Tensor], cell: int = 1) -> Tensor:
    """The layers' channels side by side, averaged down to the last one's grid, and then in squares of `cell`."""
    factors = [2 ** int(math.log2(layer.shape[2] / layers[-1].shape[2])) for layer in layers]
    joined = torch.cat([F.avg_pool2d(x, n) if n > 1 else x for x, n in zip(layers, factors, strict=True)], 1)
    return F.avg_pool2d(joined, cell, ceil_mode=True) if cell > 1 else joined


def with_neighbours(likeness: Tensor, widths: tuple[int, int], share: float) -> Tensor:
    """Mix into each pair's likeness that of the pairs beside it, in place, so that neighbours match neighbours.

    `likeness` is (queries, keys), each in the reading order of a grid of these widths. A row's end counts as beside the
    next one's start, which does no harm.
    """
    for down, across in (1, 1), widths:
        beside = likeness[: -2 * down, : -2 * across] + likeness[2 * down :, 2 * across :]
        likeness[down:-down, across:-across].mul_(1 - share).add_(beside, alpha=share / 2)
    return likeness


def balanced_matches(
    likeness: Tensor,
    demand: Tensor | None = None,
    supply: Tensor | None = None,
    *,
    balance: float = 0.95,
    temperature: float = 0.03,
    iterations: int = 8,
    samples: int = 1000,
) -> Tensor:
    """For each query, the best key at its price. The prices are found on about `samples` queries."""
    sample = slice(None, None, likeness.shape[-2] // samples | 1)  # odd, to see every column of a grid
    wanted = None if demand is None else demand[sample]
    cost = prices(likeness[..., sample, :], wanted, supply, balance, temperature, iterations)
    return (likeness - cost.to(likeness)).max(-1).indices


def prices(
    likeness: Tensor, demand: Tensor | None, supply: Tensor | None, balance: float, temperature: float, iterations: int
) -> Tensor:
    """What to take off each key's likeness so that the popular ones are not overused, by Sinkhorn's iteration.

    `likeness`, (..., queries, keys), holds cosines. `demand` says how much each query counts, and `supply` each key.
    At a `balance` of 0 the matches are nearest neighbours, and at 1 each key is used as far as its supply.
    """
    kernel = likeness.to(torch.float32, copy=True)
    # The floor keeps denormal numbers out, which a CPU is slow on, and no price then forces a hopeless match.
    kernel.sub_(kernel.amax(-1, keepdim=True)).div_(temperature).clamp_min_(-30).exp_()
    wanted = 1.0 if demand is None else demand + 1e-6
    appeal = supply = torch.ones_like(kernel[..., :1, :]) if supply is None else supply
    for _ in range(iterations):
        appeal = supply * ((wanted / (appeal @ kernel.mT)) @ kernel) ** -balance
        appeal = appeal / appeal.mean(-1, keepdim=True)
    return -temperature * appeal.log()
