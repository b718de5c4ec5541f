"""What a loss may know about one scale of one job."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from stylehub import inference
from stylehub.imaging.picture import Picture, Pixels, Share, Size, fit
from stylehub.nets.vgg import VGG

STRIDE = 16  # of the deepest layer: pooling drops what lies past a multiple of it
MIN_SIDE = 48  # the deepest layer still holds a 3x3 patch
RIM = 0.02
MIN_POWER = 0.1  # errors are relative to the mean square of features, which a flat picture would bring near 0

Features = dict[str, Tensor]
Loss = Callable[[Features], Tensor]


@dataclass(frozen=True)
class Region:
    """A part of the picture, and the mixture of styles that it should take."""

    share: Share | None  # None for everywhere
    weights: Sequence[float]  # one for each style


@dataclass(frozen=True)
class Scene:
    content: Features
    regions: Sequence[Region]
    seed: int = 0


Term = tuple[float, Callable[[Scene], Loss]]  # a style loss at one scale, and its weight


class View(NamedTuple):
    """A style as the network sees it."""

    features: Features
    opacity: Share | None


@torch.no_grad()
def encode(network: VGG, rgb: Pixels, layers: Collection[str]) -> Features:
    return network(inference.to_tensor(rgb, network.mean.device), layers)


def views(network: VGG, styles: Iterable[Picture], layers: Collection[str]) -> Iterator[View]:
    """Parts of one picture, which differ only in opacity, are encoded once."""
    last = np.empty(0)
    for style in styles:
        if not np.array_equal(style.rgb, last):
            last, features = style.rgb, encode(network, style.rgb, layers)
        yield View(features, style.opacity)


def sized_style(picture: Picture, side: int, style_scale: float) -> Picture:
    """The style as it should appear in a picture of this long side, in bounded memory."""
    # A scan's rim often holds a sliver of frame or wall, which would be painted along the result's edges.
    left, top = (int(length * RIM) for length in picture.size)
    zoomed = style_scale * (1 - 2 * max(left, top) / max(picture.size))
    picture = _part(picture, np.s_[top : -top or None, left : -left or None])
    width, height = fit(picture.size, side * zoomed)
    # A narrow strip is enlarged, not distorted, until the network can see it.
    zoom = max(1, MIN_SIDE / min(width, height))
    wanted = [round(length * zoom) for length in (width, height)]
    kept = [min(length, max(MIN_SIDE, side * 3 // 2)) for length in wanted]
    if kept != wanted:
        rows = _bands(picture.size[1], kept[1] / wanted[1])[:, None]
        columns = _bands(picture.size[0], kept[0] / wanted[0])
        picture = _part(picture, (rows, columns))
    return picture.resized((kept[0], kept[1]))


def _part(picture: Picture, index: Any) -> Picture:
    return Picture(picture.rgb[index], None if picture.alpha is None else picture.alpha[index])


def _bands(length: int, share: float) -> np.ndarray:
    """The indices of three evenly spread runs that together hold this share of the length."""
    offset = np.abs(np.arange(0.5, length) * 3 / length % 1 - 0.5)
    return np.flatnonzero(offset <= max(share / 2, offset.min()))


def encodable(size: Size) -> Size:
    """The least size, no smaller than this, of which the network sees every pixel."""
    width, height = (max(MIN_SIDE, -(-length // STRIDE) * STRIDE) for length in size)
    return width, height


def layer_weights(layers: Sequence[object], ratio: float) -> list[float]:
    """Shares that sum to 1, each `ratio` times the one before."""
    weights = [ratio**depth for depth in range(len(layers))]
    return [weight / sum(weights) for weight in weights]
