"""A woodcut's key block: a photo's contours, smoothed along their own direction as in Kang, Lee and Chui 2007."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.nets.layers import luminance, pad

INK = 0.08  # its lightness
REACH = 40  # pixels on which a place's line depends
_ALONG = {-6: 0.14, -3: 0.22, 3: 0.22, 6: 0.14}  # weights, by pixels along a contour
_FAINTEST = 0.008  # slope that gets a line


def outlines(picture: Tensor) -> Tensor:
    """From a batch in 0..1 to how much ink each place gets. No step depends on the size, for export."""
    # The root gives shadows their lines too. It starts above black, where its slope would draw every grain.
    light = pad(_blur(1.15 * (luminance(picture) + 0.15).sqrt(), 1.7))
    x, y = light[..., 1:-1, 2:] - light[..., 1:-1, :-2], light[..., 2:, 1:-1] - light[..., :-2, 1:-1]
    across = _direction(x, y)
    # Along a contour the slopes add up. In a texture or at a speck they cancel.
    slope = (_summed_along(torch.cat([x, y], 1), across) * across).sum(1, keepdim=True).abs()
    crest = ((slope / (_blur(slope, 1.3) + 1e-4) - 1.06) * 11).clamp(0, 1)
    busy = _wide_blur((x * x + y * y).sqrt(), 8)
    return _blur(crest, 0.55) * ((slope - 0.65 * busy - _FAINTEST) * 90).clamp(0, 1)


def _direction(x: Tensor, y: Tensor) -> Tensor:
    """The structure tensor's first eigenvector, by the formulas for half an angle."""
    cosine, sine = _wide_blur(x * x - y * y, 4), _wide_blur(2 * x * y, 4)
    half = (0.5 * cosine / (cosine * cosine + sine * sine + 1e-20).sqrt()).clamp(-0.5, 0.5)
    return torch.cat([(0.5 + half).sqrt(), (0.5 - half).sqrt() * torch.where(sine < 0, -1.0, 1.0)], 1)


def _summed_along(planes: Tensor, across: Tensor) -> Tensor:
    height, width = planes.shape[2:]
    rows, columns = ((2 * torch.arange(n, device=planes.device) + 1) / n - 1 for n in (height, width))
    here = torch.stack(torch.broadcast_tensors(columns, rows[:, None]), -1)
    along = torch.stack([-2 * across[:, 1] / width, 2 * across[:, 0] / height], -1)
    total = planes * (1 - sum(_ALONG.values()))
    for pixels, weight in _ALONG.items():
        total += weight * F.grid_sample(planes, here + pixels * along, padding_mode="border", align_corners=False)
    return total


def _blur(plane: Tensor, sigma: float) -> Tensor:
    radius = int(2.5 * sigma)
    steps = torch.arange(-radius, radius + 1, dtype=plane.dtype, device=plane.device)
    taps = (-0.5 * (steps / sigma).square()).softmax(0)[None, None, None]
    return F.conv2d(F.conv2d(F.pad(plane, (radius,) * 4, mode="replicate"), taps), taps.mT)


def _wide_blur(plane: Tensor, sigma: int) -> Tensor:
    cells = F.avg_pool2d(F.pad(plane, (0, sigma - 1, 0, sigma - 1), mode="replicate"), sigma)
    enlarged = F.interpolate(_blur(cells, 1), scale_factor=sigma, mode="bilinear")
    return enlarged.narrow(2, 0, plane.shape[2]).narrow(3, 0, plane.shape[3])
