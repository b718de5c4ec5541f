"""Where a network runs, in which precision, and how pixels get there and back."""

import functools

import numpy as np
import torch
from torch import Tensor

from stylehub.errors import ParameterError
from stylehub.imaging.picture import Pixels


def choose(name: str | None = None) -> torch.device:
    """The named device, or the best present: CUDA, then MPS, then the CPU."""
    if name == "cpu":
        return torch.device("cpu")
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    known = [kind for kind, there in present.items() if there]
    if name and name.startswith("cuda:"):
        known += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name is not None and name not in known:
        raise ParameterError(f"The device {name!r} is not on this machine. Choose from: {', '.join(known)}.")
    return torch.device(name or known[0])


@functools.cache
def precision(device: torch.device) -> torch.dtype:
    """The type for convolutions: bfloat16 where the hardware has it. Half precision would overflow in VGG."""
    if device.type == "cuda":
        fast = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        fast = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if fast else torch.float32


def to_tensor(pixels: Pixels, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """Bytes (height, width, 3) as a channels-last batch of one, from 0 to 1."""
    batch = torch.from_numpy(np.require(pixels, requirements=("C", "W")))[None].to(device)
    return batch.permute(0, 3, 1, 2).to(dtype).div_(255)


def to_pixels(batch: Tensor) -> Pixels:
    """The inverse of `to_tensor`, clamping and rounding."""
    levels = batch.detach()[0].permute(1, 2, 0).to(torch.float32, copy=True).mul_(255).add_(0.5).clamp_(0, 255)
    return levels.to(torch.uint8).contiguous().cpu().numpy()
