"""Style as statistics of features: Gram matrices, or the Wasserstein distance between means and covariances."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, matching, stats
from stylehub.imaging.picture import Share
from stylehub.losses import StyleLoss
from stylehub.methods.optimize.options import TextureOptions
from stylehub.methods.optimize.scene import Features, Loss, Region, Scene, View, layer_weights
from stylehub.stats import Moments

SAMPLES = 12_000  # positions, which is plenty to steer by
Group = tuple[str, ...]  # the layers whose channels are correlated: one, or two neighbours


class Texture:
    """The style loss that compares statistics, at one scale."""

    def __init__(self, options: TextureOptions) -> None:
        self.options, layers = options, options.style_layers
        self.groups: list[Group] = list(pairwise(layers)) if options.chained else [(name,) for name in layers]
        self.targets: list[list[Moments]] = []

    def add(self, view: View) -> None:
        """Analyse the next style."""
        joined = (_joined(view.features, group) for group in self.groups)
        self.targets.append([stats.moments(one, stats.weights_for(one, view.opacity)) for one in joined])

    def __call__(self, scene: Scene) -> Loss:
        shares = layer_weights(self.groups, 1 / self.options.depth_ratio)
        terms = [
            self._term(group, share, targets, scene, region)
            for group, share, *targets in zip(self.groups, shares, *self.targets, strict=True)
            for region in scene.regions
        ]
        return lambda features: torch.stack([term(features) for term in terms]).sum()

    def _term(self, group: Group, share: float, targets: Sequence[Moments], scene: Scene, region: Region) -> Loss:
        content = _joined(scene.content, group)
        loss = StyleLoss(
            stats.pooled(targets, region.weights),
            self.options.style_loss,
            start=content,  # measured against where the content starts, all layers and all styles weigh alike
            mask=self._weights(content, region.share),
            shift=self.options.activation_shift,
            split=scene.content[group[0]].shape[1],
            rough=inference.precision(content.device),
            samples=None if self.options.style_loss == "gram" else SAMPLES,
        )
        share *= 1 if region.share is None else float(region.share.mean())
        return lambda features: share * loss(_joined(features, group))

    def _weights(self, features: Tensor, share: Share | None) -> Tensor | None:
        weights = stats.weights_for(features, share)
        if weights is None or not self.options.shrink_masks:
            return weights
        # The remainder stands in where a region is too thin to have an inside.
        return 1e-4 * weights - F.max_pool2d(-weights, 3, stride=1, padding=1)


def _joined(features: Features, group: Group) -> Tensor:
    """The group's channels side by side, on the grid of its deeper layer.

    Averaging the finer layer down gives the same products between the two as repeating the coarser one up.
    """
    if len(group) == 1:
        return features[group[0]]
    return matching.hypercolumns([features[name] for name in group])
