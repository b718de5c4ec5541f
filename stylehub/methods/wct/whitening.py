"""Whitening and colouring (Li et al. 2017) through any autoencoder with `describe` and `restyle`."""

from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from stylehub import stats
from stylehub.imaging import tiles
from stylehub.imaging.picture import Picture, Pixels, Share, resize
from stylehub.inference import to_pixels
from stylehub.nets.layers import NOISE_STRIDE, noise_field
from stylehub.nets.translator import padded

Look = dict[int, stats.Gaussian]  # a style's statistics at each level
_SAMPLES = 30_000  # positions from which a level's statistics are taken
_OUTSIDE = 0.01  # how much the rest of the picture counts in a region's statistics: enough to carry a tiny region


def _gaussian(network: Any, features: Tensor, share: Share | None) -> stats.Gaussian:
    step = int((features.shape[2] * features.shape[3] / _SAMPLES) ** 0.5) | 1  # odd, to see every phase of a grid
    features = features[:, :, ::step, ::step]
    return stats.moments(features, stats.weights_for(features, share)).gaussian(getattr(network, "ridge", 1e-5))


def _fill_out(array: np.ndarray, network: Any) -> np.ndarray:
    """Pad to the network's multiple, and to two positions at its deepest level."""
    below, right = (max(0, 2 * network.multiple - side) for side in array.shape[:2])
    return padded(cv2.copyMakeBorder(array, 0, below, 0, right, cv2.BORDER_REFLECT), 0, network.multiple)


@torch.inference_mode()
def analyse(network: Any, style: Picture) -> Look:
    rgb, opacity = style.rgb, style.opacity
    if tiles.is_large(rgb):
        rgb, opacity = tiles.mosaic(rgb), None if opacity is None else tiles.mosaic(opacity)
    opacity = None if opacity is None else _fill_out(opacity, network)
    features = network.describe(network.tensor(_fill_out(rgb, network)))
    return {level: _gaussian(network, found, opacity) for level, found in features.items()}


class Transfer:
    """One picture's transforms. They are fitted on the first pass, and every later pass, or tile, reuses them."""

    def __init__(
        self, network: Any, looks: Sequence[Look], levels: Collection[int], transform: stats.Transform, strength: float
    ) -> None:
        self.network, self.looks, self.levels, self.strength = network, looks, levels, strength
        self.transform: stats.Transform = transform
        self._maps: dict[int, list[stats.Affine]] = {}

    @torch.inference_mode()
    def paint(self, content: Picture, weights: Sequence[float], regions: Sequence[Share] | None, seed: int) -> Pixels:
        rng, rgb = torch.Generator().manual_seed(seed), _fill_out(content.rgb, self.network)
        counted = _counted(content, regions)
        planes = [_fill_out(plane, self.network) for plane in counted]
        shares = weights if regions is None else None
        if tiles.is_large(rgb):
            sample, *sampled = (_fill_out(tiles.mosaic(array), self.network) for array in (rgb, *planes))
            self._pass(sample, sampled, shares, noise_field(*sample.shape[:2], generator=rng))
        noise = noise_field(*rgb.shape[:2], generator=rng)

        def run(window: tiles.Window) -> Pixels:
            part = noise[:, :, *tiles.scaled(window, NOISE_STRIDE)]
            return self._pass(rgb[window], [plane[window] for plane in planes], shares, part)

        width, height = content.size
        return np.ascontiguousarray(tiles.map_tiles(rgb, run)[:height, :width])

    def _pass(self, rgb: Pixels, planes: list[Share], weights: Sequence[float] | None, noise: Tensor) -> Pixels:
        def recolour(level: int, features: Tensor, content: Tensor) -> Tensor:
            if level not in self._maps:
                self._maps[level] = self._fit(level, features, planes, weights)
            first, *others = self._maps[level]
            moved, size = first(features), (features.shape[3], features.shape[2])
            so_far = resize(planes[0], size) if others else None
            for plane, affine in zip(planes[1:], others, strict=True):
                share = resize(plane, size)
                so_far = so_far + share
                moved = moved.lerp_(affine(features), torch.from_numpy(share / so_far).to(features))
            return moved if self.strength == 1 else torch.lerp(content, moved, self.strength)

        x = self.network.tensor(rgb)
        return to_pixels(self.network.restyle(x, recolour, self.levels, noise.to(x)))

    def _fit(
        self, level: int, features: Tensor, planes: list[Share], weights: Sequence[float] | None
    ) -> list[stats.Affine]:
        """A map for each region; or, for a blend, the weighted mean of the styles' maps."""
        sources = [_gaussian(self.network, features, plane) for plane in planes or [None]]  # type: ignore[list-item]
        maps = [
            stats.transport(sources[n if weights is None else 0], look[level], self.transform)
            for n, look in enumerate(self.looks)
        ]
        if weights is None:
            return maps
        parts = zip(*maps, strict=True)
        return [stats.Affine(*(torch.stack([w * t for w, t in zip(weights, p, strict=True)]).sum(0) for p in parts))]


def _counted(content: Picture, regions: Sequence[Share] | None) -> list[Share]:
    """How much each pixel counts in each transform's statistics; empty when all count alike."""
    opacity = content.opacity
    if regions is None:
        return [] if opacity is None else [opacity + _OUTSIDE]
    return [(region if opacity is None else region * opacity) + _OUTSIDE for region in regions]
