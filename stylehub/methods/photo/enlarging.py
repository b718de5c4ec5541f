"""Carrying a grade from a small copy to the photo, as local affine maps of colour (He and Sun 2015)."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference
from stylehub.imaging.picture import Pixels, from_levels, strips, to_levels

NOISE = 4.0  # a variance, in levels: what varies less is grain, and is never amplified
_LUMA = 0.299, 0.587, 0.114


def _mean(planes: Tensor) -> Tensor:
    """Over 3x3 pixels, along the last two axes."""
    x = F.pad(planes.flatten(0, -3), (1, 1, 1, 1), mode="replicate")
    x = x[:, :-2] + x[:, 1:-1] + x[:, 2:]
    return ((x[..., :-2] + x[..., 1:-1] + x[..., 2:]) / 9).view(planes.shape)


def local_maps(before: Tensor, after: Tensor, saturation: float) -> Tensor:
    """Between two (height, width, 3) in levels: for each pixel the 4x3 matrix, (4, 3, height, width), on r, g, b, 1."""
    x, y = (levels.permute(2, 0, 1).contiguous() for levels in (before, after))
    mean_x, mean_y, eye = _mean(x), _mean(y), torch.eye(3, device=x.device)[..., None, None]
    xx, xy = (_mean(x[:, None] * other) - mean_x[:, None] * mean for other, mean in ((x, mean_x), (y, mean_y)))
    # Where the small copy is flat it says nothing of the slope. Fine detail is then kept, and darkens with its ground.
    gain = ((mean_y.mean(0) + 10) / (mean_x.mean(0) + 10)).clamp_max(1)
    usual = gain * torch.lerp(x.new_tensor(_LUMA)[:, None, None, None], eye, saturation)
    system, known = ((one + NOISE * prior).permute(2, 3, 0, 1) for one, prior in ((xx, eye), (xy, usual)))
    slopes = torch.linalg.solve_ex(system, known).result.permute(2, 3, 0, 1)
    return _mean(torch.cat([slopes, (mean_y - (mean_x[:, None] * slopes).sum(0))[None]]))


def apply(maps: Tensor, rgb: Pixels) -> Pixels:
    """Send each pixel through the maps, interpolated to its place."""
    (height, width), last = rgb.shape[:2], maps.shape[2] - 1
    result = np.empty(rgb.shape, rgb.dtype)
    places = ((np.arange(height) + 0.5) * (last + 1) / height - 0.5).clip(0, last)
    for strip in strips(rgb, 2**16 if maps.is_cpu else 2**22):
        rows = places[strip]
        top, bottom = int(rows[0]), min(int(rows[-1]) + 1, last) + 1
        wide = F.interpolate(maps[:, :, top:bottom], (bottom - top, width), mode="bilinear")
        tall = torch.from_numpy(1 - np.abs(rows[:, None] - np.arange(top, bottom))).clamp_min(0).to(maps) @ wide
        levels = tall[3]
        for channel, slopes in zip(inference.as_batch(to_levels(rgb[strip]))[0].to(maps), tall, strict=False):
            levels.addcmul_(channel.contiguous(), slopes)
        from_levels(cv2.merge(list(levels.cpu().numpy())), rgb.dtype, result[strip])
    return result
