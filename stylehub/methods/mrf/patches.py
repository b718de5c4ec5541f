"""Style as a Markov random field: each 3x3 patch of features should look like some patch of the style."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import stats
from stylehub.imaging.picture import Share
from stylehub.methods.optimize.scene import MIN_POWER, Features, Loss, Region, Scene, View

MAX_PATCHES = 2**15  # for each layer; more are thinned evenly
SCORES_AT_ONCE = 2**24
STEPS_PER_MATCH = 4  # matching costs as much as a step, and its result changes slowly
CONTRAST = 1.25  # a mean of overlapping patches is duller than any of them


class Bank:
    """One layer's style patches, (count, 3, 3, channels)."""

    def __init__(self, patches: Tensor) -> None:
        self.patches = patches
        norms = torch.linalg.vector_norm(patches.flatten(1), dim=1).float()
        self.scales = (1 / (norms + 1e-6)).to(patches.dtype)
        self.power = (norms.square().mean() / patches[0].numel()).clamp_min(MIN_POWER)

    def nearest(self, queries: Tensor) -> Tensor:
        """For a grid of patches, the indices of those with the highest normalised cross-correlation."""
        keys = self.patches.flatten(1)
        strips = queries.split(max(1, SCORES_AT_ONCE // (max(keys.shape) * queries.shape[1])))
        found = [(strip.reshape(-1, keys.shape[1]) @ keys.T).mul_(self.scales).max(1).indices for strip in strips]
        return torch.cat(found).view(queries.shape[:2])

    def rebuild(self, features: Tensor, stride: int) -> tuple[Tensor, Tensor]:
        """The mean of the nearest patches that cover each position, and how many do.

        The squared error from that mean, times that count, is the paper's sum over patches but for a constant.
        """
        padded = F.pad(features, (1, 1, 1, 1), mode="replicate")
        chosen = self.nearest(_windows(padded, stride))
        total = torch.zeros_like(padded[0].permute(1, 2, 0), dtype=torch.float32)
        count = torch.zeros_like(total[..., :1])
        for y, x in itertools.product(range(3), repeat=2):
            places = slice(y, y + stride * len(chosen), stride), slice(x, x + stride * chosen.shape[1], stride)
            total[places] += self.patches[:, y, x][chosen]
            count[places] += 1
        mean, count = (part[None, 1:-1, 1:-1].permute(0, 3, 1, 2) for part in (total / count, count))
        return mean, count


def _windows(features: Tensor, stride: int = 1) -> Tensor:
    """A view of the patches: (rows, columns, 3, 3, channels)."""
    return features[0].unfold(1, 3, stride).unfold(2, 3, stride).permute(1, 2, 3, 4, 0)


class Patches:
    """Li and Wand's style loss, at one scale, for a style that is seen in so many views."""

    def __init__(self, layers: Sequence[str], stride: int, views: int) -> None:
        self.stride, self.quota = stride, MAX_PATCHES // views
        self.found: dict[int, dict[str, list[Tensor]]] = defaultdict(lambda: {name: [] for name in layers})

    def add(self, view: View, style: int = 0) -> None:
        for name, parts in self.found[style].items():
            parts.append(sample(view.features[name], view.opacity, self.quota))

    def __call__(self, scene: Scene) -> Loss:
        terms = [self._term(scene, region) for region in scene.regions]
        return lambda features: torch.stack([term(features) for term in terms]).sum()

    def _term(self, scene: Scene, region: Region) -> Loss:
        found = self.found[region.weights.index(1)]  # `mrf` never blends styles in one region
        banks, calls = {name: Bank(torch.cat(parts)) for name, parts in found.items()}, itertools.count()
        shares = {name: stats.weights_for(scene.content[name], region.share) for name in banks}
        # Relative to the style's features alone, the error of a faint style would drown the content.
        powers = {name: (bank.power + scene.content[name].float().square().mean()) / 2 for name, bank in banks.items()}
        targets: dict[str, tuple[Tensor, Tensor]] = {}

        def loss(features: Features) -> Tensor:
            if next(calls) % STEPS_PER_MATCH == 0:
                for name, bank in banks.items():
                    mean, count = bank.rebuild(features[name].detach(), self.stride)
                    weight, share = count / (count.mean() * powers[name]), shares[name]
                    targets[name] = mean * CONTRAST, weight if share is None else weight * share
            errors = [((features[name] - mean).square() * weight).mean() for name, (mean, weight) in targets.items()]
            return torch.stack(errors).mean()

        return loss


def sample(features: Tensor, opacity: Share | None, quota: int) -> Tensor:
    """Up to `quota` patches, spread evenly over the visible part."""
    windows, weights = _windows(features), stats.weights_for(features, opacity)
    visible = np.ones(windows.shape[:2]) if weights is None else F.avg_pool2d(weights.cpu(), 3, 1)[0, 0].numpy()
    places = np.argwhere(visible >= 0.9 * visible.max())
    rows, columns = places[np.linspace(0, len(places) - 1, min(quota, len(places))).astype(int)].T
    return windows[rows, columns].contiguous()
