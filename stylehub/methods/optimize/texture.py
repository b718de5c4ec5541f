"""Style as statistics of features: Gram matrices, or the Wasserstein distance between means and covariances."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, stats
from stylehub.imaging.picture import Picture, Share
from stylehub.methods.optimize.options import Recipe
from stylehub.methods.optimize.scene import Features, Loss, Region, Scene, encode, layer_weights, sized_style
from stylehub.nets.vgg import VGG
from stylehub.stats import Moments

Distance = Callable[[Moments], Tensor]
Group = tuple[str, ...]  # the layers whose channels are correlated: one, or two neighbours
RIDGE = 1e-3


class Texture:
    """The style loss that compares statistics. Each style is analysed once for each scale."""

    def __init__(self, recipe: Recipe, network: VGG, styles: Sequence[Picture]) -> None:
        self.recipe, self.network, self.styles = recipe, network, styles
        layers = recipe.style_layers
        self.groups: list[Group] = list(pairwise(layers)) if recipe.chained else [(name,) for name in layers]
        self.analyse = functools.lru_cache(6)(self._analyse)

    def __call__(self, scene: Scene) -> Loss:
        shares = layer_weights(self.groups, 0.5 if self.recipe.geometric_weights else 1)
        terms = [
            self._term(group, share, targets, scene, region)
            for group, share, *targets in zip(self.groups, shares, *self.analyse(scene.side), strict=True)
            for region in scene.regions
        ]
        return lambda features: torch.cat([term(features) for term in terms]).sum()

    def _analyse(self, side: int) -> list[list[Moments]]:
        analysed = []
        for style in self.styles:
            sized = sized_style(style, side, self.recipe.style_scale)
            features = encode(self.network, sized.rgb, self.recipe.style_layers)
            joined = (_joined(features, group) for group in self.groups)
            analysed.append([stats.moments(one, stats.weights_for(one, sized.opacity)) for one in joined])
        return analysed

    def _term(self, group: Group, share: float, targets: Sequence[Moments], scene: Scene, region: Region) -> Loss:
        content = _joined(scene.content, group)
        weights = self._weights(content, region.share)
        start, target = stats.moments(content, weights), stats.pooled(targets, region.weights)
        if self.recipe.style_loss == "gram":
            distance = gram_distance(target, scene.content[group[0]].shape[1], self.recipe.activation_shift)
        else:
            distance = wasserstein_distance(target)
        # Measured against where the content starts, all layers and all styles weigh alike. The second part keeps
        # that sane for a content which has the style already.
        unit = distance(start) + 0.01 * distance(Moments(*map(torch.zeros_like, target))) + 1e-6
        share *= 1 if region.share is None else float(region.share.mean())

        def term(features: Features) -> Tensor:
            relative = distance(stats.moments(_joined(features, group), weights)) / unit
            return share * (relative if self.recipe.style_loss == "gram" else (relative + 1e-3).sqrt())

        return term

    def _weights(self, features: Tensor, share: Share | None) -> Tensor | None:
        weights = stats.weights_for(features, share)
        if weights is None or not self.recipe.shrink_masks:
            return weights
        # The remainder stands in where a region is too thin to have an inside.
        return 1e-4 * weights - F.max_pool2d(-weights, 3, stride=1, padding=1)


def _joined(features: Features, group: Group) -> Tensor:
    """The group's channels side by side, on the grid of its deeper layer.

    Averaging the finer layer down gives the same products between the two as repeating the coarser one up.
    """
    if len(group) == 1:
        return features[group[0]]
    fine, coarse = (features[name] for name in group)
    factor = fine.shape[2] // coarse.shape[2]
    return torch.cat([F.avg_pool2d(fine, factor) if factor > 1 else fine, coarse], 1)


def gram_distance(target: Moments, channels: int, shifted: bool) -> Distance:
    """The squared error of the Gram matrix; past the first `channels`, of its block between two layers.

    The shift is -1 in units of the layer's mean activation on the style, as in the papers' normalised networks.
    """
    layers = [part for part in target.mean.tensor_split([channels], 1) if part.numel()]
    shift = torch.cat([-part.mean().expand_as(part) for part in layers], 1) * shifted

    def gram(moments: Moments) -> Tensor:
        return Moments(moments.mean + shift, moments.covariance).gram()[:, :channels, -layers[-1].shape[1] :]

    wanted = gram(target)
    return lambda source: (gram(source) - wanted).square().sum((1, 2))


def wasserstein_distance(target: Moments) -> Distance:
    gaussian, rough = target.gaussian(RIDGE), inference.precision(target.mean.device)
    return lambda source: stats.wasserstein(source, gaussian, RIDGE, rough)
