"""The statistics behind WCT and the style losses.

A set of features is summed up by its mean and a Cholesky factor L of its covariance. Every map that turns one
covariance into another is then Ls Q Lc^-1 for some rotation Q, and each rotation needed here is a polar factor.
That takes only matrix products, so it is batched, differentiable and cannot fail to converge.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

Transform = Literal["zca", "optimal"]
Plane = Tensor | NDArray[Any]  # (height, width)
_CPU_CHUNK = 2**19  # values widened to float32 at a time, so that they stay in the cache


class Moments(NamedTuple):
    mean: Tensor  # (batch, channels)
    covariance: Tensor  # (batch, channels, channels)

    def gram(self) -> Tensor:
        """The Gram matrix, divided by the number of positions."""
        return self.covariance + self.mean[:, :, None] * self.mean[:, None, :]

    def gaussian(self, ridge: float = 1e-4, floor: float = 1e-6) -> "Gaussian":
        """Factor the covariance. The ridge, relative to the mean variance, keeps flat pictures finite."""
        variance = self.covariance.diagonal(dim1=1, dim2=2)
        ridge = max(ridge, 4 * variance.shape[1] * torch.finfo(variance.dtype).eps)  # rounding must not outweigh it
        lift = (ridge * variance.mean(1, keepdim=True) + floor).expand_as(variance)
        return Gaussian(self.mean, torch.linalg.cholesky_ex(self.covariance + lift.diag_embed()).L)


class Gaussian(NamedTuple):
    mean: Tensor
    factor: Tensor  # lower triangular; times its transpose, the covariance


class Affine(NamedTuple):
    """x' = matrix x + offset, at every position."""

    matrix: Tensor
    offset: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        moved = torch.baddbmm(self.offset[:, None].to(features), rows(features), self.matrix.mT.to(features))
        return moved.view(batch, height, width, -1).permute(0, 3, 1, 2)


def rows(features: Tensor) -> Tensor:
    """(batch, channels, height, width) as (batch, positions, channels); free for channels-last features."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


class _Moments(torch.autograd.Function):
    """Sums in float32 whatever the features' type; the gradient is one product in the features' own type."""

    @staticmethod
    def forward(context: Any, values: Tensor, weights: Tensor | None, stride: int) -> tuple[Tensor, Tensor]:
        everywhere, values = values, values[:, ::stride]
        _, count, channels = values.shape
        wide = torch.promote_types(values.dtype, torch.float32)
        step = max(1024, _CPU_CHUNK // channels) if values.is_cpu else count
        # Sums are taken around a rough mean, or a flat picture's variance would drown in rounding.
        centre = values[:, :: count // 509 + 1].mean(1, keepdim=True, dtype=wide)
        if weights is not None:
            centre = values.gather(1, weights.argmax(1, keepdim=True).expand(-1, 1, channels)).to(wide)
        first, second = torch.zeros_like(centre), centre.new_zeros(len(values), channels, channels)
        for start in range(0, count, step):
            part = values[:, start : start + step] - centre
            weighted = part if weights is None else part * weights[:, start : start + step]
            first += weighted.sum(1, keepdim=True)
            # A GPU sums many short products faster and more exactly than one long one.
            pieces = 1 if values.is_cpu or channels > 128 else math.gcd(count, 16)
            products = weighted.unflatten(1, (pieces, -1)).mT @ part.unflatten(1, (pieces, -1))
            second += products.sum(1)
        if weights is None:
            first, second = first / count, second / count
        context.save_for_backward(everywhere, weights, centre + first)
        return (centre + first)[:, 0], second - first.mT * first

    @staticmethod
    def backward(context: Any, to_mean: Tensor, to_covariance: Tensor) -> tuple[Tensor, None, None]:
        values, weights, mean = context.saved_tensors
        share = 1 / values.shape[1] if weights is None else 1
        slope = ((to_covariance + to_covariance.mT) * share).to(values.dtype)
        offset = to_mean[:, None] * share - mean @ slope.to(mean.dtype)
        gradient = torch.baddbmm(offset.to(values.dtype), values, slope)
        return (gradient if weights is None else gradient.mul_(weights)), None, None


def moments(features: Tensor, weights: Tensor | None = None, samples: int | None = None) -> Moments:
    """Mean and covariance over positions. `weights`, (batch, 1, height, width), says how much each one counts.

    Without weights, they may be estimated from so many `samples` or more. The gradient still reaches every position.
    """
    stride = 1 if samples is None or weights is not None else max(features[0, 0].numel() // samples - 1, 0) | 1
    if weights is not None:
        weights = rows(weights).float() + 1e-12  # an empty region falls back to the whole picture
        weights = weights / weights.sum(1, keepdim=True)
    with torch.autocast(features.device.type, enabled=False):
        return Moments(*_Moments.apply(rows(features), weights, stride))


def weights_for(features: Tensor, share: Plane | None) -> Tensor | None:
    """One region or opacity, rescaled to a layer."""
    if share is None:
        return None
    plane = torch.as_tensor(share).reshape(1, 1, *share.shape[-2:])
    return F.interpolate(plane, features.shape[2:], mode="area").to(features.device)


def pooled(parts: Sequence[Moments], weights: Sequence[float]) -> Moments:
    """The moments of a population drawn from each part in proportion to its weight."""
    shares = [weight / sum(weights) for weight in weights]
    mean = torch.stack([share * part.mean for share, part in zip(shares, parts, strict=True)]).sum(0)
    spreads = [share * Moments(m - mean, c).gram() for share, (m, c) in zip(shares, parts, strict=True)]
    return Moments(mean, torch.stack(spreads).sum(0))


def polar(matrix: Tensor, steps: int = 11, polish: int = 4) -> Tensor:
    """U V^T for a batch of matrices U S V^T that are no taller than wide, by Newton-Schulz iteration.

    Each of `steps` lifts small singular values threefold; `polish` steps then settle them all at 1.
    """
    x = matrix / (matrix.norm(dim=(1, 2), keepdim=True) * 1.01 + 1e-30)
    for a, b, c in [(3.2, -4.2, 1.8)] * steps + [(15 / 8, -10 / 8, 3 / 8)] * polish:
        square = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x


def transport(source: Gaussian, target: Gaussian, transform: Transform, steps: int = 11) -> Affine:
    """The map that gives `source` the mean and covariance of `target`.

    "zca" whitens and colours with symmetric roots, St^(1/2) Ss^(-1/2). "optimal" moves the features least.
    """
    if transform == "zca":
        rotation = polar(target.factor, steps).mT @ polar(source.factor, steps)
    else:
        rotation = polar(target.factor.mT @ source.factor, steps)
    matrix = torch.linalg.solve_triangular(source.factor, target.factor @ rotation, upper=False, left=False)
    return Affine(matrix, target.mean - (matrix @ source.mean[:, :, None])[:, :, 0])


def wasserstein(source: Moments, target: Gaussian, ridge: float = 1e-3, rough: torch.dtype | None = None) -> Tensor:
    """The squared Wasserstein distance between two Gaussians, one value for each item of the batch.

    Descent needs only a rough rotation: with `rough`, it is found in that precision and in fewer iterations.
    """
    with torch.no_grad():
        own = source.gaussian(ridge).factor.mT  # as LAPACK stores it, which saves slow transposing copies
        product = own @ target.factor
        rotation = polar(product, 8) if rough is None else polar(product.to(rough), 5, 2).to(own.dtype)
        error = own - rotation @ target.factor.mT
        slope = torch.linalg.solve_triangular(own, error, upper=True)
    # The gradient by the covariance is I minus the optimal map, so nothing is differentiated through the iteration.
    change = (slope * (source.covariance - source.covariance.detach())).sum((1, 2))
    return (source.mean - target.mean).square().sum(1) + error.square().sum((1, 2)) + change
