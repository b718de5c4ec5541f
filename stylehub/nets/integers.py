"""Convolutions in 8-bit integers, which a processor without bfloat16 runs twice as fast as floats.

Each channel is spread over a byte anew for each input, so nothing is calibrated and any model can run this way.
"""

import functools

import torch
from torch import Tensor

_LEAST_CHANNELS, _LEAST_PRODUCTS = 32, 2e8  # below these, rounding the inputs and weights costs more than is saved
_STRIP_VALUES = 2**17  # rounded at a time, so that they stay in the cache
# Without VNNI, two neighbouring channels' products are summed in 16 bits, which holds 255 times 128.
_PAIR_LIMIT = 127  # rounding may add one


@functools.cache
def available() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))


def pays(x: Tensor, weight: Tensor) -> bool:
    channels, products = weight.shape[1], weight.numel() * x[:, 0].numel()
    return channels >= _LEAST_CHANNELS and channels % 4 == 0 and products >= _LEAST_PRODUCTS


def convolve(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """As a 3x3 convolution with the edge repeated, to about one part in a hundred. It has no gradient."""
    rows = x.permute(0, 2, 3, 1).flatten(0, 1).flatten(1)  # long rows reduce faster than single pixels
    low, high, mean = (
        reduce(reduce(part, 0).view(-1, x.shape[1]), 0)
        for reduce, part in ((torch.amin, rows), (torch.amax, rows), (torch.mean, rows[::7]))
    )
    step = (high - low).clamp_min(1e-6) / 255
    whole, scale = _rounded(weight * step[:, None, None])
    # Exact at the mean, so that the weights' rounding shifts no colour.
    bias = bias + weight.sum((2, 3)) @ mean - scale * (whole.sum((2, 3)) @ ((mean - low) / step))
    geometry = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation and groups
    packed = torch.ops.onednn.qconv_prepack(whole.to(torch.int8).contiguous(), scale, 1.0, 0, *geometry, None)
    zeros = torch.zeros_like(scale, dtype=torch.long)
    return torch.ops.onednn.qconv_pointwise(
        _padded_bytes(x, low, step), 1.0, 0, packed, scale, zeros, bias, *geometry, 1.0, 0, x.dtype, "none", [], ""
    )


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and what they stand for in each output channel."""
    first, second = weight[:, ::2], weight[:, 1::2]
    largest = torch.maximum((first + second).abs().amax((1, 2, 3)), weight.abs().amax((1, 2, 3)))
    scale = largest.clamp_min(1e-20) / _PAIR_LIMIT
    return (weight / scale[:, None, None, None]).round_(), scale


def _padded_bytes(x: Tensor, low: Tensor, step: Tensor) -> Tensor:
    batch, channels, height, width = x.shape
    padded = x.new_empty(batch, height + 2, width + 2, channels, dtype=torch.uint8)
    gain, offset = (1 / step).repeat(width), (0.5 - low / step).repeat(width)
    count = max(1, _STRIP_VALUES // (batch * width * channels))
    strips = (one.flatten(2).split(count, 1) for one in (x.permute(0, 2, 3, 1), padded[:, 1:-1, 1:-1]))
    for floats, target in zip(*strips, strict=True):
        target.copy_(torch.addcmul(offset, floats, gain))
    padded[:, :, 0], padded[:, :, -1] = padded[:, :, 1], padded[:, :, -2]
    padded[:, 0], padded[:, -1] = padded[:, 1], padded[:, -2]
    return padded.permute(0, 3, 1, 2)
