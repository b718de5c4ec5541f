"""3x3 convolutions by Winograd's minimal filtering, F(6x6, 3x3) (Lavin and Gray 2016).

It takes a fifth of the multiplications, which is what a processor without bfloat16 is short of. Results agree with
the direct sum to about one part in 100,000.
"""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

_OUT, _IN = 6, 8  # the sides of a tile of results, and of the inputs that it sees
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity
_STRIP_TILES = 128  # enough to feed a matrix product, and few enough to stay in the cache
# Below these the transforms, or reading the seven times larger weights, cost more than is saved.
_LEAST_CHANNELS, _LEAST_PIXELS = 64, 500
_transformed = WeakTensorKeyDictionary()


def _evaluating(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


with torch.inference_mode(False):
    _A, _G, _B = (
        torch.tensor(matrix, dtype=torch.float32, device="cpu")
        for matrix in (_evaluating(_OUT).T, _evaluating(3), np.linalg.inv(_evaluating(_IN)).T)
    )


def allow(weights: Iterable[Tensor]) -> None:
    """For weights that will never change, since what is worked out from them is kept."""
    for weight in weights:
        if weight.is_cpu and weight.dtype == torch.float32 and weight.shape[2:] == (3, 3):
            _transformed[weight] = None


def pays(x: Tensor, weight: Tensor) -> bool:
    """Whether `convolve` suits this input and these weights, at a stride of 1."""
    return weight in _transformed and min(weight.shape[:2]) >= _LEAST_CHANNELS and x[:, 0].numel() >= _LEAST_PIXELS


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, padding: int = 0, turned: bool = False) -> Tensor:
    """As `F.conv2d`, with no gradient. `turned` takes the transposed, flipped kernel, which gives the gradient."""
    kernel = _kernel(weight).mT if turned else _kernel(weight)
    a, b = (_A.flip(0), _B.flip(1)) if turned else (_A, _B)
    x = x.permute(0, 2, 3, 1)
    count, (height, width), outputs = len(x), (side + 2 * padding - 2 for side in x.shape[1:3]), kernel.shape[2]
    result, across = x.new_empty(count, height, width, outputs), -(-width // _OUT)
    strips = max(1, round(count * across * -(-height // _OUT) / _STRIP_TILES))
    step = -(-height // (_OUT * strips)) * _OUT
    for top in range(0, height, step):
        rows, first = min(step, height - top), top - padding
        down = -(-rows // _OUT)
        strip = x[:, max(first, 0) : first + down * _OUT + 2]
        above, beside = max(-first, 0), across * _OUT + 2 - x.shape[2]
        strip = F.pad(strip, (0, 0, padding, beside - padding, above, down * _OUT + 2 - above - strip.shape[1]))
        tiles = strip.unfold(1, _IN, _OUT).unfold(2, _IN, _OUT).permute(4, 5, 0, 1, 2, 3)
        products = torch.bmm(_along_both(b, tiles).view(_IN * _IN, -1, x.shape[3]), kernel)
        if bias is not None:
            products[_IN + 1] += bias  # the point (1, 1) counts once in every result
        tiles = _along_both(a, products).view(_OUT, _OUT, count, down, across, outputs).permute(2, 3, 0, 4, 1, 5)
        result[:, top : top + rows] = tiles.reshape(count, down * _OUT, -1, outputs)[:, :rows, :width]
    return result.permute(0, 3, 1, 2)


def _along_both(matrix: Tensor, tiles: Tensor) -> Tensor:
    """The matrix applied to the rows and the columns of all tiles, which are the two leading axes."""
    outputs, inputs = matrix.shape
    halfway = matrix @ tiles.reshape(inputs, -1)
    return torch.bmm(matrix.expand(outputs, -1, -1), halfway.view(outputs, inputs, -1))


def _kernel(weight: Tensor) -> Tensor:
    """An (inputs, outputs) matrix for each point of a tile."""
    if _transformed[weight] is None:
        _transformed[weight] = _along_both(_G, weight.permute(2, 3, 1, 0)).view(_IN * _IN, weight.shape[1], -1)
    return _transformed[weight]
