"""Resizing between a network's passes.

Bytes go to OpenCV, which is many times quicker. Floats take the same steps in tensors, which have a gradient and
can be exported, and so never branch on a size.
"""

import functools
from collections.abc import Callable
from typing import Any

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.imaging import colour, picture, upsampling
from stylehub.imaging.picture import Pixels, Size, fit_extent
from stylehub.inference import as_batch, size_of, to_pixels
from stylehub.nets.layers import luminance

Operation = Callable[..., Tensor]


def _for_bytes(on_pixels: Callable[..., Pixels]) -> Callable[[Operation], Operation]:
    def either(on_floats: Operation, *arguments: Any) -> Tensor:
        if arguments[0].is_floating_point():
            return on_floats(*arguments)
        return as_batch(on_pixels(*(to_pixels(one) if isinstance(one, Tensor) else one for one in arguments)))

    return lambda on_floats: functools.partial(either, on_floats)


def underpaint(paint: Operation, content: Tensor, extent: float, detail: float) -> Tensor:
    """A first pass at a small size, where strokes are bolder, brought back to the content's size."""
    small = shrink(content, fit_extent(size_of(content), extent))
    return upsample(paint(small), small, content, detail)


def resize(x: Tensor, size: Size) -> Tensor:
    return _enlarge(x, size) if x.is_floating_point() and size[0] > x.shape[3] else shrink(x, size)


@_for_bytes(picture.resize)
def shrink(x: Tensor, size: Size) -> Tensor:
    """The mean over each new pixel's area, from running sums."""
    for axis, count in ((3, size[0]), (2, size[1])):
        length, shape = x.shape[axis], (-1,) if axis == 3 else (-1, 1)
        edges = torch.arange(count + 1, device=x.device) * length
        cells = (edges // count).clamp_max(length - 1)
        beyond = ((cells + 1) * count - edges).view(shape) / count
        wide = x.float() - 0.5  # so that the sums stay small
        sums = wide.cumsum(axis).index_select(axis, cells) - beyond * wide.index_select(axis, cells)
        x = ((sums.narrow(axis, 1, count) - sums.narrow(axis, 0, count)) * count / length + 0.5).to(x.dtype)
    return x


@_for_bytes(lambda x, other, share: cv2.addWeighted(other, share, x, 1 - share, 0))
def mix(x: Tensor, other: Tensor, share: float) -> Tensor:
    return torch.lerp(x, other, share)


@_for_bytes(colour.with_broad_colours)
def with_broad_colours(x: Tensor, model: Tensor, size: Size) -> Tensor:
    return (x + F.interpolate(shrink(model - x + 0.5, size) - 0.5, x.shape[2:], mode="bilinear")).clamp(0, 1)


@_for_bytes(upsampling.upsample)
def upsample(painted: Tensor, seen: Tensor, content: Tensor, detail: float) -> Tensor:
    size, small = size_of(content), size_of(painted)
    middle = upsampling.middle_size(small, size)
    factor, middle_factor = (painted.new_full((), max(one)) / max(small) for one in (size, middle))
    denoised = _bilateral(painted, upsampling.DENOISING / 255 * (factor - 1).clamp(1e-3, 1.0))
    result = _enlarge(_steepen(_enlarge(denoised, middle), middle_factor), size)
    before, after = luminance(seen), luminance(painted)
    means = _blur(torch.cat([before, after, before * before, before * after], 1), painted.new_ones(5))
    mean_before, mean_after, square, product = means.split(1, 1)
    slope = (product - mean_before * mean_after) / (square - mean_before**2 + upsampling.FLAT_VARIANCE / 255**2)
    gain = F.interpolate(_blur(slope, painted.new_ones(3)).clamp(0.0, 1.5), size[::-1], mode="bilinear")
    return (result + detail * gain * (luminance(content) - _enlarge(before, size))).clamp(0, 1)


def _enlarge(x: Tensor, size: Size) -> Tensor:
    return F.interpolate(x, size[::-1], mode="bicubic").clamp(0, 1)


def _shifts(x: Tensor, axis: int, radius: int) -> list[Tensor]:
    """Copies moved along an axis, by each step from -radius to radius, with the edge mirrored."""
    places, last = torch.arange(x.shape[axis], device=x.device), x.shape[axis] - 1
    moved = ((last - (last - (places + step).abs()).abs()).clamp_min(0) for step in range(-radius, radius + 1))
    return [x.index_select(axis, one) for one in moved]


def _blur(x: Tensor, taps: Tensor) -> Tensor:
    for axis in (2, 3):
        x = torch.stack(_shifts(x, axis, len(taps) // 2), -1) @ (taps / taps.sum())
    return x


def _bilateral(x: Tensor, sigma: Tensor) -> Tensor:
    neighbours = torch.stack([one for axis in (2, 3) for one in _shifts(x, axis, 1)[::2]])
    weights = (-0.5 - 0.5 * ((neighbours - x).abs().sum(2, keepdim=True) / sigma).square()).exp()
    return (x + (weights * neighbours).sum(0)) / (1 + weights.sum(0))


def _steepen(x: Tensor, factor: Tensor) -> Tensor:
    bell = (-0.5 * (torch.arange(-2, 3).to(x) / (upsampling.BLUR * factor)).square()).exp()
    sharp = x + upsampling.STEEPENING * (factor - 1).clamp(0, 1) * (x - _blur(x, bell))
    return sharp.maximum(-F.max_pool2d(-x, 3, 1, 1)).minimum(F.max_pool2d(x, 3, 1, 1))
