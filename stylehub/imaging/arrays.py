"""Arrays and tensors as pictures. Floats and wide integers do not say what white is, so their values decide."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stylehub.errors import PictureError

_STRAYS = 0.02  # the share of the values that may lie well outside the range
_GAP = 16  # how far above white a stray may lie, and how far below it a dark picture's brightest value


def channels_last(array: NDArray[Any], role: str, prefer_first: bool) -> NDArray[Any]:
    shape = array.shape
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and len(array) in (1, 3, 4) and (prefer_first or array.shape[2] > 4):
        array = array.transpose(1, 2, 0)
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.dtype.kind not in "buif":
        raise PictureError(
            f"The {role} is an array of {array.dtype} with shape {shape}. Give numbers shaped (height, width), "
            "(height, width, channels) or (channels, height, width), with 1 to 4 channels."
        )
    return array


def to_samples(array: NDArray[Any], role: str, white: float | None = None) -> NDArray[Any]:
    """As uint8 or uint16, with white at the top of the range."""
    if white is None and array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(f"u{array.itemsize}", copy=False)
    levels = np.multiply(array, 65535 / (white or _white(array, role)), dtype=np.float32)
    return np.rint(levels, out=levels).clip(0, 65535, out=levels).astype(np.uint16)


def _white(array: NDArray[Any], role: str) -> int:
    low, high = float(array.min()), float(array.max())

    def fits(white: int) -> bool:
        """Filters and networks overshoot a little everywhere, and further in a few places."""
        if low >= -white / 4 and high <= 1.5 * white:
            return True
        strays = int(np.count_nonzero((array < -white / 4) | (array > 1.5 * white)))
        return max(-low, high) <= _GAP * white and strays <= max(1, _STRAYS * array.size)

    if array.dtype.kind in "bf" and -0.25 <= low <= high <= 1.5:
        return 1
    fractional = array.dtype.kind == "f" and bool((array != np.rint(array)).any())
    if fractional and fits(1):
        return 1
    # Between the ranges lie normalised tensors and 12-bit data, which would come out nearly black.
    in_gap = high <= _GAP or (fractional and 0.02 < np.median(array) <= 1)
    if fits(255) and not (in_gap and (fractional or low < 0)):
        return 255
    if fits(65535) and high > _GAP * 256:
        return 65535
    raise PictureError(f"The {role} has values from {low:g} to {high:g}. Scale them to 0..1 or 0..255.")
