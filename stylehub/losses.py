"""The perceptual losses, which `gatys`, `mrf` and training all use.

Features are one layer's, shaped (batch, channels, height, width). Each loss is a scalar, relative to the size of its
target, so that one weight suits every layer.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import stats
from stylehub.stats import Moments

RIDGE = 1e-3
LEAK = 0.2  # how much an excess counts in the one-sided loss, beside a shortfall


class ContentLoss(nn.Module):
    """The squared error (Gatys et al. 2016), over the content's mean square, or over `floor` if that is more.

    `one_sided` counts what falls short of the content's features twice, and what exceeds them hardly at all. Edges and
    eyes must then stay, while a flat sky is free to take strokes.
    """

    def __init__(self, content: Tensor, floor: float = 0.1, one_sided: bool = False) -> None:
        super().__init__()
        self.one_sided, self.target = one_sided, nn.Buffer(content.float())
        self.unit = nn.Buffer(self.target.square().mean().clamp_min(floor))

    def forward(self, features: Tensor) -> Tensor:
        if self.one_sided:
            return 2 * F.leaky_relu(self.target - features, LEAK).square().mean() / self.unit
        return F.mse_loss(features.float(), self.target) / self.unit


def content_loss(features: Tensor, content: Tensor, floor: float = 0.1) -> Tensor:
    """`ContentLoss`, for a content that is compared once."""
    return ContentLoss(content, floor)(features)


def layout_loss(features: Tensor, content: Tensor) -> Tensor:
    """One minus the correlation with the content: a content loss that leaves contrast and colour free."""
    first, second = (f.float() - f.float().mean((2, 3), keepdim=True) for f in (features, content))
    return 1 - F.cosine_similarity(stats.rows(first).flatten(1), stats.rows(second).flatten(1)).mean()


def total_variation(picture: Tensor) -> Tensor:
    """The mean squared difference between neighbouring pixels."""
    return (picture.diff(dim=2).square().sum() + picture.diff(dim=3).square().sum()) / picture.numel()


class StyleLoss(nn.Module):
    """How far the statistics of features are from a style's: 0 when they match, and 1 for features that are all 0.

    `kind` is the Wasserstein distance between Gaussians, or the squared error of the Gram matrix (Gatys et al. 2016).
    With `start`, it is those features that score about 1. `mask`, (batch, 1, height, width), weighs the positions.
    `shift` and `split` are Novak and Nikulin's, for Gram matrices: activations less their mean on the style, and
    only the products of the channels before `split` with those after. `rough` is as for `stats.wasserstein`,
    and `samples` as for `stats.moments`.
    """

    def __init__(
        self,
        style: Tensor | Moments,
        kind: Literal["wasserstein", "gram"] = "wasserstein",
        *,
        start: Tensor | None = None,
        mask: Tensor | None = None,
        shift: bool = False,
        split: int | None = None,
        rough: torch.dtype | None = None,
        samples: int | None = None,
    ) -> None:
        super().__init__()
        if kind not in ("wasserstein", "gram"):
            raise ValueError(f"kind must be 'wasserstein' or 'gram', not {kind!r}")
        target = style if isinstance(style, Moments) else stats.moments(style.detach())
        self.kind, self.rough, self.split = kind, rough, split or target.mean.shape[1]
        self.samples = samples
        self.mean, self.mask = nn.Buffer(target.mean), None if mask is None else nn.Buffer(mask)
        layers = [part for part in target.mean.tensor_split([self.split], 1) if part.numel()]
        self.shift = nn.Buffer(torch.cat([-part.mean().expand_as(part) for part in layers], 1) * shift)
        self.matrix = nn.Buffer(self._gram(target) if kind == "gram" else target.gaussian(RIDGE).factor)
        if start is None:
            unit = self.matrix.square().sum((1, 2)) + (kind != "gram") * self.mean.square().sum(1)
        else:  # the second part keeps this sane for a start that has the style already
            blank = Moments(*map(torch.zeros_like, target))
            unit = self.distance(self._moments(start.detach())) + 0.01 * self.distance(blank)
        self.unit = nn.Buffer(unit + 1e-6)
        self.softness = 1e-4 if start is None else 1e-3  # or the root's slope would be endless at 0

    def forward(self, features: Tensor) -> Tensor:
        relative = self.distance(self._moments(features)) / self.unit
        return (relative if self.kind == "gram" else (relative + self.softness).sqrt()).mean()

    def distance(self, source: Moments) -> Tensor:
        """Squared, for each item of the batch."""
        if self.kind == "gram":
            return (self._gram(source) - self.matrix).square().sum((1, 2))
        return stats.wasserstein(source, stats.Gaussian(self.mean, self.matrix), RIDGE, self.rough)

    def _moments(self, features: Tensor) -> Moments:
        return stats.moments(features, self.mask, self.samples)

    def _gram(self, moments: Moments) -> Tensor:
        gram = Moments(moments.mean + self.shift, moments.covariance).gram()
        return gram[:, : self.split, self.split % gram.shape[2] :]
