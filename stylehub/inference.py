"""Running a network: on which device, in which precision, and the one place that pads, tiles and crops.

A picture here is a batch shaped (batch, channels, height, width), of bytes or of floats from 0 to 1, and comes back
as it came. `stylize` sends bytes, which spare memory and a GPU's bus. Floats keep their gradient.
"""

import functools
import itertools
import os
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from stylehub import heap
from stylehub.errors import ParameterError, ResourceError
from stylehub.imaging.picture import Pixels, Size
from stylehub.nets import integers
from stylehub.nets.base import Network, Noise, PictureNetwork
from stylehub.nets.layers import Conv, spans

WHOLE_PIXELS = 2_400_000  # up to here a picture runs in one piece
SIDE, HALO = 1536, 128  # of a tile
_PATCH, _GRID = 192, 64  # tiles start on multiples of the grid, which every network's stride divides

heap.keep_freed()
if hasattr(os, "register_at_fork"):
    # A forked process has none of OpenMP's threads, and would wait for them for ever. DataLoader does the same.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or the best that works: CUDA, then MPS, then the CPU."""
    if name == "cpu":
        return torch.device("cpu")
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    known = [kind for kind, there in present.items() if there]
    if name and name.startswith("cuda:"):
        known += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name is not None and name not in known:
        raise ParameterError(f"The device {name!r} is not on this machine. Choose from: {', '.join(known)}.")
    for device in map(torch.device, [name] if name else known):
        if device.type != "cuda" or _has_kernels(device):
            return device
    raise ParameterError(f"The GPU {name!r} is older than this PyTorch supports. Use the CPU, or an older PyTorch.")


def _has_kernels(device: torch.device) -> bool:
    built = [int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    major, minor = torch.cuda.get_device_capability(device)
    return 10 * major + minor >= min(built, default=0)


@functools.cache
def precision(device: torch.device) -> torch.dtype:
    """The type for convolutions: bfloat16 where the hardware has it. Half precision would overflow in VGG."""
    if device.type == "cuda":
        fast = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
        fast = onednn and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if fast else torch.float32


def frozen[AnyModule: nn.Module](network: AnyModule, device: torch.device) -> AnyModule:
    """On the device, in the layout and precision that run fastest there."""
    dtype = torch.float32 if isinstance(network, Network) and network.needs_float32 else precision(device)
    # Generators alone: whitening would amplify the rounding.
    if device.type == "cpu" and dtype == torch.float32 and isinstance(network, PictureNetwork):
        for layer in (one for one in network.modules() if isinstance(one, Conv)):
            layer.may_round = integers.available()
    return network.requires_grad_(False).eval().to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def as_batch(pixels: Pixels) -> Tensor:
    """A channels-last batch of one, on the same memory."""
    return torch.from_numpy(np.require(np.atleast_3d(pixels), requirements=("C", "W")))[None].permute(0, 3, 1, 2)


def to_tensor(pixels: Pixels, device: torch.device | str = "cpu") -> Tensor:
    return as_batch(pixels).to(device).float().div_(255)


def to_pixels(batch: Tensor) -> Pixels:
    return _to_bytes(batch.detach())[0].permute(1, 2, 0).contiguous().cpu().numpy()


def _to_bytes(x: Tensor) -> Tensor:
    if x.dtype == torch.uint8:
        return x
    return x.to(torch.float32, copy=True).mul_(255).add_(0.5).clamp_(0, 255).to(torch.uint8)


def like(picture: Tensor, result: Tensor) -> Tensor:
    """A result in floats, as a picture of this kind and on this device."""
    return (result.clamp(0, 1) if picture.is_floating_point() else _to_bytes(result)).to(picture)


def size_of(picture: Tensor) -> Size:
    return picture.shape[3], picture.shape[2]


def generate(network: PictureNetwork, picture: Tensor, noise: Noise, seed: int) -> Tensor:
    """One pass of a generator over a picture of any size."""
    (width, height), whole = size_of(picture), network.max_pixels is not None
    if network.max_pixels and not torch.compiler.is_exporting() and width * height > network.max_pixels:
        raise ResourceError(
            f"This network runs on at most {network.max_pixels / 1e6:g} megapixels, not on {width}x{height}. "
            "Use a smaller work_size; the result keeps its size."
        )
    padded = pad(picture, network.multiple)
    return crop(run(network, network, padded, *network.conditions(padded, noise, seed), whole=whole), (width, height))


def pad(x: Tensor, multiple: int, least: int = 1) -> Tensor:
    """Mirror the bottom and the right until the sides divide by `multiple`."""
    x = x.permute(0, 2, 3, 1)
    for axis in (1, 2):
        length = x.shape[axis]
        places = torch.arange((max(length, least) + multiple - 1) // multiple * multiple, device=x.device)
        places = places - places // (2 * length) * (2 * length)
        mirrored = torch.minimum(places, 2 * length - 1 - places)
        if torch.compiler.is_exporting():
            x = x.index_select(axis, mirrored)
        elif len(mirrored) > length:
            x = torch.cat([x, x.index_select(axis, mirrored[length:])], axis)
    return x.permute(0, 3, 1, 2)


def crop(x: Tensor, size: Size) -> Tensor:
    return x[:, :, : size[1], : size[0]]


def is_large(picture: Tensor) -> bool:
    return not torch.compiler.is_exporting() and picture.shape[2] * picture.shape[3] > WHOLE_PIXELS


def run(
    network: Network, forward: Callable[..., Tensor], picture: Tensor, *others: Tensor, whole: bool = False
) -> Tensor:
    """`forward` of a padded picture, in overlapping tiles if it is large. Maps among `others` are cut to match."""

    def one(tile: Tensor, *parts: Tensor) -> Tensor:
        return like(tile, forward(network.as_input(tile), *parts))

    def window(x: Tensor, rows: slice, columns: slice) -> Tensor:
        if x.ndim < 4:
            return x
        stride = picture.shape[2] // x.shape[2]
        return x[:, :, rows.start // stride : rows.stop // stride, columns.start // stride : columns.stop // stride]

    if whole or not is_large(picture):
        return one(picture, *others)
    result = torch.empty_like(picture)
    for rows, columns in itertools.product(_spans(picture.shape[2]), _spans(picture.shape[3])):
        tile = one(*(window(x, rows[1], columns[1]) for x in (picture, *others)))
        result[:, :, rows[0], columns[0]] = tile[:, :, rows[2], columns[2]]
    return result


def _spans(length: int) -> list[tuple[slice, slice, slice]]:
    count = -(-length // SIDE)
    return spans(length, -(-length // (count * _GRID)) * _GRID, HALO)


def mosaic(x: Tensor, pixels: int = 2_000_000) -> Tensor:
    """Patches from all over a large picture, unscaled and side by side, to take its statistics from."""
    share = (pixels / (x.shape[2] * x.shape[3])) ** 0.5
    for axis, length in enumerate(x.shape[2:], 2):
        count, patch = max(1, round(length * share / _PATCH)), min(_PATCH, length)
        starts = np.clip((np.arange(count) + 0.5) * length / count - patch / 2, 0, length - patch).astype(int)
        x = torch.cat([x.narrow(axis, start, patch) for start in starts], axis)
    return x
