"""The grain of a meadow. Smooth snow gives a generator nothing to make grass from, and no sense of distance."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.nets.base import Noise
from stylehub.nets.layers import NOISE_STRIDE

# The height and width in pixels of each octave's cells, then its contrast and its change of hue, near and far.
_PATCHES = (
    ((70, 240), (0.08, 0.04), (0.08, 0.05)),
    ((22, 90), (0.09, 0.07), (0.07, 0.07)),
    ((11, 26), (0.12, 0.04), (0.06, 0.05)),
    ((4, 13), (0.08, 0.08), (0.04, 0.04)),
    ((2, 5), (0.04, 0.07), (0.01, 0.02)),
    ((1, 1), (0.06, 0.04), (0.01, 0.0)),
)
_BLADES = (13, (0.2, -0.25), (0.04, -0.05)), (5, (0.11, 0.0), (0.02, 0.0))  # likewise, by their height
_LIGHTER, _DRIER = (1.05, 0.9, 1.0), (1.5, 0.35, 1.0)  # in red, green and blue
_PERIOD = 192  # cells after which an octave repeats, which the others hide
_ROOT = 3.5 * (248 / 256 - 0.5)  # the noise above which a blade grows. An exported file rounds it to 256 levels
_DEPTH = 130  # rows of ground from the horizon to where it seems near


def turf(ground: Tensor, noise: Noise) -> Tensor:
    """The share by which to change each pixel: blades nearby, and bands far off. `ground` is at the noise's size."""
    height, width = (NOISE_STRIDE * length for length in ground.shape[2:])
    rows = F.interpolate(ground.float().mean(3, keepdim=True), (height, 1), mode="bilinear")
    far = (-rows.cumsum(2) / _DEPTH).exp()
    field = noise(NOISE_STRIDE * _PERIOD, NOISE_STRIDE * _PERIOD).to(far).contiguous()
    grain = far.new_zeros(())
    for number, ((tall, wide), *depths) in enumerate(_PATCHES):
        cells = _repeated(field[:, number : number + 2], height // tall + 2, width // wide + 2)
        grain = grain + _by_distance(far, depths) * F.interpolate(cells, (height, width), mode="bilinear")
    for number, (tall, *depths) in enumerate(_BLADES):
        roots = _repeated((field[:, 4 * number : 4 * number + 4] > _ROOT).to(far), _PERIOD + tall - 1, _PERIOD + 6)
        grain = grain + _by_distance(far, depths) * _repeated(F.conv2d(roots, _blades(tall, far)), height, width)
    light, dry = grain.split(1, 1)
    change = torch.cat([a * light + b * dry for a, b in zip(_LIGHTER, _DRIER, strict=True)], 1)
    return 0.6 * (change / 0.6).tanh().to(ground)  # or blades that cross would sparkle


def _repeated(tile: Tensor, height: int, width: int) -> Tensor:
    for axis, length in ((2, height), (3, width)):
        tile = tile.index_select(axis, torch.arange(length, device=tile.device) % _PERIOD)
    return tile


def _by_distance(far: Tensor, depths: list[tuple[float, float]]) -> Tensor:
    return torch.cat([(near + (distant - near) * far).relu() for near, distant in depths], 1)


def _blades(tall: int, like: Tensor) -> Tensor:
    """A kernel of four blades that bend in different ways, each dark at its foot and light at its tip."""
    up = torch.linspace(0, 1, tall, device=like.device)[:, None]
    across = torch.linspace(-3, 3, 7, device=like.device)
    leans = torch.linspace(-0.4, 0.4, 4, device=like.device)[:, None, None] * tall * (up**1.5 - 0.5)
    blades = (-((across - leans) ** 2) / 0.4).exp() * (up * 3.5 - 1.75).tanh()
    return (blades * 7 / tall**0.5)[None]
