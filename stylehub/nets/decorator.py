"""The style decorator of Sheng et al. 2018, made trainable: patches of features turn into the style's own.

A covariance says how often a kind of mark occurs, but not what it looks like. Its patches do.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.layers import Conv, pad
from stylehub.stats import rows

_MOST_PATCHES = 3600  # of a style, so that time grows with the photo alone


class Patches(NamedTuple):
    """A style's, each shaped (batch, patches, size)."""

    centre: Tensor
    keys: Tensor
    values: Tensor


class Decorator(nn.Module):
    """Overlapping 4x4 patches are matched by attention. Being soft, a match does not jump between a video's frames."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.key, self.value = Conv(width, size, 2, kernel=4), Conv(width, size, 2, kernel=4)
        self.gate = nn.Conv2d(2 * size, size, 1)
        self.paste = nn.ConvTranspose2d(size, width, 4, 2, 1, bias=False)
        self.sharpness = nn.Parameter(torch.ones(1))

    def patches(self, style: Tensor, opacity: Tensor | None = None) -> Patches:
        """From a style's features. `opacity`, on the same grid, leaves out what is more than half transparent."""
        stride = math.ceil((style.shape[2] * style.shape[3] / _MOST_PATCHES) ** 0.5)
        keys, values = (rows(F.conv2d(pad(style), conv.weight, conv.bias, stride)) for conv in (self.key, self.value))
        if opacity is not None:
            covered = F.avg_pool2d(pad(opacity), 4, stride).flatten()
            keys, values = (x[:, covered >= covered.max() / 2] for x in (keys, values))
        centre = keys.mean(1, keepdim=True)
        return Patches(centre, F.normalize(keys - centre, dim=2).to(values), values)

    def forward(self, x: Tensor, style: Patches) -> Tensor:
        """`x` has already been coloured with this style's statistics."""
        own = self.value(x)
        # So sharp a match gives too noisy a gradient to pass on.
        queries = F.normalize(rows(self.key(x.detach())) - style.centre, dim=2) * (50 * self.sharpness)
        asked, keys, values = (part.to(own).expand(len(x), -1, -1)[:, None] for part in (queries, *style[1:]))
        found = F.scaled_dot_product_attention(asked, keys, values, scale=1)
        found = found[:, 0].unflatten(1, own.shape[2:]).permute(0, 3, 1, 2)
        share = self.gate(torch.cat([own, found], 1)).sigmoid()
        return self.paste(share * (found - own)).add_(x)
