"""Whitening and colouring (Li et al. 2017) through any `EncoderDecoder`."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from stylehub import inference, resampling, stats
from stylehub.imaging.picture import Share, Size, extent, fit, resize
from stylehub.inference import size_of
from stylehub.nets.base import EncoderDecoder
from stylehub.nets.decorator import Patches
from stylehub.nets.layers import check_batch, seeded_noise

_SAMPLES = 30_000  # positions from which a level's statistics are taken
_ONE_PASS, _FINISHING_LEVEL = 600, 3


class Statistics(NamedTuple):
    """A style's, by level."""

    gaussians: dict[int, stats.Gaussian]
    patches: dict[int, Patches]


class WctModule(nn.Module):
    """From batches of contents and of styles, (batch, 3, height, width) in 0..1, to results of the contents' size."""

    def __init__(self, network: EncoderDecoder, seed: int = 0) -> None:
        super().__init__()
        self.network, self.seed = network, seed

    def forward(self, content: Tensor, style: Tensor, strength: float = 1.0) -> Tensor:
        """One style may serve the whole batch."""
        check_batch(content)
        check_batch(style)

        def styles(side: float, decorates: bool) -> list[Statistics]:
            sized = resampling.resize(style, fit(size_of(style), round(side)))
            return [analyse(self.network, sized, decorates=decorates)]

        levels = range(1, self.network.levels + 1)
        return Transfer(self.network, styles, levels, strength=strength, seed=self.seed).paint(content)


def analyse(network: EncoderDecoder, style: Tensor, opacity: Share | None = None, decorates: bool = True) -> Statistics:
    planes = [style] if opacity is None else [style, inference.as_batch(opacity)]
    style, *masks = (_padded(inference.mosaic(x) if inference.is_large(x) else x, network) for x in planes)
    found, patches = network.encode(network.as_input(style)), {}
    decorators: Any = network.decorators if decorates else {}
    for level in map(int, decorators):
        covered = (stats.weights_for(found[level], mask) for mask in masks)
        patches[level] = decorators[str(level)].patches(found[level], *covered)
    return Statistics({level: _gaussian(network, features, *masks) for level, features in found.items()}, patches)


def _gaussian(network: EncoderDecoder, features: Tensor, mask: Tensor | None = None) -> stats.Gaussian:
    step = int((features.shape[2] * features.shape[3] / _SAMPLES) ** 0.5) | 1  # odd, to see every phase of a grid
    features = features[:, :, ::step, ::step]
    return stats.moments(features, stats.weights_for(features, mask)).gaussian(network.ridge)


def _padded(x: Tensor, network: EncoderDecoder) -> Tensor:
    return inference.pad(x, network.multiple, least=2 * network.multiple)  # two positions at the deepest level


@dataclass(frozen=True)
class Transfer:
    network: EncoderDecoder
    styles: Callable[[float, bool], Sequence[Statistics]]  # given the long side at which to see them, and `decorates`
    levels: Collection[int]
    transform: stats.Transform = "optimal"
    strength: float = 1.0
    seed: int = 0
    stroke_size: float = 1.0
    decorates: bool = True  # a finishing pass would take far longer for it, and look the same
    weights: Sequence[float] | None = (1.0,)  # of a blend; None if each style has a region
    # At a given size, how much each pixel counts: a plane for each region, or one for a blend, or none.
    masks: Callable[[Size], list[Share]] = lambda size: []

    def paint(self, content: Tensor) -> Tensor:
        side, fine = extent(size_of(content)), [level for level in self.levels if level <= _FINISHING_LEVEL]
        if side * self.stroke_size <= _ONE_PASS or len(fine) in (0, len(self.levels)):
            return self._pass(content)
        # The decoder's strokes are a few pixels wide. Laid at half size and then finished, they are twice as bold.
        under = resampling.underpaint(self._pass, content, min(max(side // 2, 448 / self.stroke_size**0.75), side), 0.6)
        if (share := 3 * self.strength) < 1:  # a faint style must not cost the photo its sharpness
            under = resampling.mix(content, under, share)
        return replace(self, levels=fine, strength=self.strength**2, decorates=False)._pass(under)

    def _pass(self, content: Tensor) -> Tensor:
        network, size, noise = self.network, size_of(content), seeded_noise(self.seed)
        # The style grows more slowly than the content: the decoder cannot draw shapes past its field of view.
        styles = self.styles(min(max(512 * (extent(size) / 512) ** 0.6, 256), 800), self.decorates)
        maps: dict[int, list[stats.Affine]] = {}  # fitted on first sight, so that all tiles share them

        def restyle(x: Tensor, field: Tensor, *masks: Tensor) -> Tensor:
            def recolour(level: int, features: Tensor, own: Tensor) -> Tensor:
                if level not in maps:
                    maps[level] = self._fit(styles, level, features, own, masks)
                each = (self._decorated(affine(features), level, styles, n) for n, affine in enumerate(maps[level]))
                moved = _by_region(each, masks)
                return moved if self.strength == 1 else torch.lerp(own, moved, self.strength)

            return network.restyle(x, recolour, self.levels, field.to(x))

        planes = [_padded(x, network) for x in (content, *map(inference.as_batch, self.masks(size)))]
        if inference.is_large(planes[0]):
            sample, *sampled = (_padded(inference.mosaic(x), network) for x in planes)
            restyle(network.as_input(sample), noise(*sample.shape[2:]), *sampled)
        picture, *masks = planes
        return inference.crop(inference.run(network, restyle, picture, noise(*picture.shape[2:]), *masks), size)

    def _fit(
        self, styles: Sequence[Statistics], level: int, features: Tensor, own: Tensor, masks: Sequence[Tensor]
    ) -> list[stats.Affine]:
        """A map for each region; or, for a blend, the weighted mean of the styles' maps."""
        if level and level not in self.levels:  # a decoder goes astray on features that no transform has put in order
            return [stats.transport(_gaussian(self.network, features), _gaussian(self.network, own), "optimal")]
        sources = [_gaussian(self.network, features, mask) for mask in masks] or [_gaussian(self.network, features)]
        maps = [
            stats.transport(sources[0 if self.weights else n], style.gaussians[level], self.transform)
            for n, style in enumerate(styles)
        ]
        if self.weights is None:
            return maps
        weighted = ([w * t for w, t in zip(self.weights, part, strict=True)] for part in zip(*maps, strict=True))
        return [stats.Affine(*(torch.stack(part).sum(0) for part in weighted))]

    def _decorated(self, moved: Tensor, level: int, styles: Sequence[Statistics], region: int) -> Tensor:
        if self.transform == "zca" or level not in self.levels or level not in styles[0].patches:
            return moved
        decorate = self.network.decorators[str(level)]
        if self.weights is None:
            return decorate(moved, styles[region].patches[level])
        each = (w * decorate(moved, style.patches[level]) for w, style in zip(self.weights, styles, strict=True))
        return functools.reduce(Tensor.add_, each)


def _by_region(each: Iterator[Tensor], masks: Sequence[Tensor]) -> Tensor:
    moved = next(each)
    if len(masks) > 1:
        so_far, *shares = (resize(mask[0, 0].numpy(), size_of(moved)) for mask in masks)
        for share, other in zip(shares, each, strict=True):
            so_far = so_far + share
            moved = moved.lerp_(other, torch.from_numpy(share / so_far).to(moved))
    return moved
