"""The few layers that the bundled networks are made of.

None of them normalises. What a network needs to know of the whole picture is handed to it, so tiles join exactly.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import PictureError
from stylehub.nets import integers
from stylehub.nets.base import Noise

NOISE_PLANES, NOISE_STRIDE = 9, 8
_STRIP_PIXELS = 50_000


def check_batch(picture: Tensor) -> None:
    if picture.ndim != 4 or picture.shape[1] != 3:
        raise PictureError(f"The batch has shape {tuple(picture.shape)}. Give (batch, 3, height, width), from 0 to 1.")


def luminance(picture: Tensor) -> Tensor:
    red, green, blue = picture.split(1, 1)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def pad(x: Tensor) -> Tensor:
    """Repeat the edge by one pixel. Zeros there would show as a frame."""
    if x.is_cuda and x.requires_grad and len(x) == 1:
        # The padding kernel adds up its gradient in no fixed order, and an optimized picture must repeat exactly.
        x = torch.cat([x[:, :, :1], x, x[:, :, -1:]], 2)
        return torch.cat([x[..., :1], x, x[..., -1:]], 3).contiguous(memory_format=torch.channels_last)
    if x.is_cuda:
        # CUDA's 2-D padding leaves the channels-last layout; padding it as a volume keeps it.
        return F.pad(x.permute(0, 2, 3, 1)[:, None], (0, 0, 1, 1, 1, 1), mode="replicate")[:, 0].permute(0, 3, 1, 2)
    return F.pad(x, (1, 1, 1, 1), mode="replicate")


def activate(x: Tensor) -> Tensor:
    return F.leaky_relu_(x, 0.1)


def double(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # autocast would widen this to float32
        return F.interpolate(x, scale_factor=2, mode="bilinear")


def noise_field(height: int, width: int, batch: int = 1, **how: Any) -> Tensor:
    """What a network paints flat areas with. `how` goes to `torch.rand`."""
    return as_noise(torch.rand((batch, height // NOISE_STRIDE, width // NOISE_STRIDE, NOISE_PLANES), **how))


def as_noise(uniform: Tensor) -> Tensor:
    return uniform.sub_(0.5).mul_(3.5).permute(0, 3, 1, 2)


def seeded_noise(seed: int) -> Noise:
    """The same on every device."""
    generator = torch.Generator().manual_seed(seed)
    return lambda height, width: noise_field(height, width, generator=generator, device="cpu")


def with_currents(noise: Tensor) -> Tensor:
    """The field with four planes smoothed over a hundred pixels. Strokes can follow them where a photo is bare."""
    smooth = F.avg_pool2d(F.avg_pool2d(noise[:, :4].contiguous(), 7, 1, 3), 7, 1, 3)
    return torch.cat([10 * smooth, noise[:, 4:]], 1).contiguous(memory_format=torch.channels_last)


def spread(noise: Tensor) -> Tensor:
    """The field at twice the resolution: each position's planes are dealt to its four children in four orders."""
    return F.pixel_shuffle(noise.repeat(1, 4, 1, 1), 2).contiguous(memory_format=torch.channels_last)


class Conv(nn.Conv2d):
    """A 3x3 convolution, or a 4x4 one that halves the picture."""

    may_round = False  # to integers. One that halves never does: its errors would reach every level below

    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__(inputs, outputs, kernel, stride)

    def forward(self, x: Tensor) -> Tensor:
        if self.may_round and self.stride == (1, 1) and integers.pays(x, self.weight):
            return integers.convolve(x, self.weight, cast(Tensor, self.bias))
        return super().forward(pad(x))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Conv(width, width), Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(activate(self.first(x))).add_(x)


class Gated(Residual):
    """A residual block whose channels a guide turns up and down, place by place."""

    def __init__(self, width: int, guide: int) -> None:
        super().__init__(width)
        self.gate = nn.Conv2d(guide, width, 1)

    def forward(self, x: Tensor, guide: Tensor) -> Tensor:  # type: ignore[override]
        return self.second(activate(self.first(x)) * self.gate(guide)).add_(x)


class ToPicture(Conv):
    """From features at half size to RGB around 0: nothing wide is ever held at full size."""

    def __init__(self, width: int, planes: int = 3) -> None:
        super().__init__(width, 4 * planes)

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(super().forward(x), 2)


def spans(length: int, step: int, halo: int) -> list[tuple[slice, slice, slice]]:
    """Overlapping pieces of a side. For each: what it fills, what it reads, and the former within the latter."""
    pieces = []
    for start in range(0, length, step):
        stop, first = min(start + step, length), max(start - halo, 0)
        pieces.append((slice(start, stop), slice(first, min(stop + halo, length)), slice(start - first, stop - first)))
    return pieces


def strip_rows(x: Tensor, reach: int, pixels: int = _STRIP_PIXELS) -> int | None:
    """How many rows to take at a time, if not all: a multiple of 8, so that pooling keeps its grid.

    A CPU spends longer mapping fresh memory for a large tensor than filling it. Small strips reuse theirs.
    """
    if not x.is_cpu or torch.is_grad_enabled() or torch.compiler.is_exporting():
        return None
    count = x.shape[2] // max(8 * reach, 8, pixels // x.shape[3])
    return -(-x.shape[2] // (8 * count)) * 8 if count > 1 else None


def in_strips(
    block: Callable[..., Tensor], x: Tensor, reach: int, pixels: int = _STRIP_PIXELS, beside: Sequence[Tensor] = ()
) -> Tensor:
    """`block(x, *beside)`, for a block that sees at most `reach` rows (an even number) and may halve or double them."""
    if (rows := strip_rows(x, reach, pixels)) is None:
        return block(x, *beside)
    result = None
    for filled, read, kept in spans(x.shape[2], rows, reach):
        part = block(*(one[:, :, read] for one in (x, *beside)))
        start, stop, skip, total = (
            n * part.shape[2] // (read.stop - read.start) for n in (filled.start, filled.stop, kept.start, x.shape[2])
        )
        if result is None:
            result = part.new_empty(len(x), total, part.shape[3], part.shape[1]).permute(0, 3, 1, 2)
        result[:, :, start:stop] = part[:, :, skip : skip + stop - start]
    assert result is not None
    return result


def residuals(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width) for _ in range(count)))
