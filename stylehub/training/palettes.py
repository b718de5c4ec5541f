"""How two collections differ in colour. Only the lower half of a picture counts, since all have much the same skies."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.imaging.picture import Pixels

_LEVELS = 20  # of each channel in a histogram
_COLOURS = torch.cartesian_prod(*[torch.linspace(0, 1, _LEVELS)] * 3)
_BLUR, _ITERATIONS = 0.01, 300  # of the transport, by Sinkhorn's iteration
_EXAGGERATION = 5  # of the change in lightness, in logits. An average winter is grey, and people expect a white one


def _histograms(pictures: Sequence[Pixels]) -> Tensor:
    def one(picture: Pixels) -> Tensor:
        cells = (torch.tensor(picture[len(picture) // 2 :: 3, ::3]) / 255 * (_LEVELS - 1)).round().flatten(0, 1)
        indices = cells @ torch.tensor([_LEVELS**2, _LEVELS, 1.0])
        return indices.long().bincount(minlength=len(_COLOURS)) / len(indices)

    return torch.stack([one(picture) for picture in pictures])


def most_typical(sides: Sequence[Sequence[Pixels]], share: float) -> list[list[Pixels]]:
    """That share of each of two collections which looks least like the other. Many winter photos show no snow."""
    first, second = map(_histograms, sides)
    # By roots, so that a colour counts for being in many pictures, and not for filling one.
    towards_first = first.sqrt().mean(0) - second.sqrt().mean(0)
    orders = (first.sqrt() @ -towards_first).argsort(), (second.sqrt() @ towards_first).argsort()
    return [
        [side[index] for index in order[: max(1, round(share * len(side)))].tolist()]
        for side, order in zip(sides, orders, strict=True)
    ]


def exchange(source: Sequence[Pixels], target: Sequence[Pixels]) -> Tensor:
    """How far each colour moves, if those that the source has too much of go to those that it lacks: grass to snow."""
    own, wanted = (_histograms(side).mean(0) for side in (source, target))
    spare, lacking = own > wanted, wanted > own
    supply, demand = (own - wanted)[spare].double(), (wanted - own)[lacking].double()
    kernel = (-torch.cdist(_COLOURS[spare], _COLOURS[lacking]).double().square() / _BLUR).exp()
    appeal = torch.ones_like(demand)
    for _ in range(_ITERATIONS):
        appeal = demand / (supply / (kernel @ appeal) @ kernel)
    moves, plan = torch.zeros_like(_COLOURS), kernel * appeal
    ends = (plan / plan.sum(1, keepdim=True)).float() @ _COLOURS[lacking]
    ends = (ends.logit(0.01) + _EXAGGERATION * (ends - _COLOURS[spare]).mean(1, keepdim=True)).sigmoid()
    moves[spare] = supply[:, None].float() * (ends - _COLOURS[spare])
    return _smoothed(moves.T) / (_smoothed(own[None]) + 1e-6)


def _smoothed(histograms: Tensor) -> Tensor:
    taps = torch.tensor([0.15, 0.7, 0.15])
    cubes = F.pad(histograms.reshape(-1, 1, _LEVELS, _LEVELS, _LEVELS), (1,) * 6, mode="replicate")
    return F.conv3d(cubes, (taps[:, None, None] * taps[:, None] * taps)[None, None])[:, 0]


def exchanged(pictures: Tensor, moves: Tensor) -> Tensor:
    places = (2 * pictures.flip(1) - 1).permute(0, 2, 3, 1)[None]
    return (pictures + F.grid_sample(moves[None], places, align_corners=True)[0].transpose(0, 1)).clamp(0, 1)
