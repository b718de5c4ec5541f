"""What kind of example A and A' are: a label map, an ink drawing, a plain filter or a painting."""

from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stylehub.imaging import grading
from stylehub.imaging.picture import Picture, Pixels
from stylehub.methods.analogies.synthesis import Planes

_KERNEL = 13


def blurred(planes: Planes, sigma: float) -> Planes:
    return cv2.GaussianBlur(planes, (0, 0), sigma).reshape(planes.shape)


def is_label_map(rgb: Pixels) -> bool:
    """Whether a few perfectly flat colours fill most of a picture."""
    spread = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    flat = (spread.max(2) <= 4).view(np.uint8)
    counts = cv2.calcHist([rgb], [0, 1, 2], flat, [64] * 3, [0, 256] * 3)
    return bool(np.sort(counts, axis=None)[-16:].sum() > 0.5 * flat.size)


def covers(example: Picture, content: Picture) -> bool:
    """Whether nearly every colour of the content has a near one in the example."""
    (known, _), (wanted, weights) = grading.sample(example), grading.sample(content)
    present = np.zeros((32, 32, 32), bool)
    present[tuple(known[0].T >> 3)] = True
    return bool(present[tuple(wanted[0].T >> 3)] @ weights > 0.97)


def is_ink(before: Planes, after: Planes, usable: NDArray[Any]) -> bool:
    """Whether A' makes the greys of A out of black and white."""
    extreme_before, extreme_after = (np.mean(np.abs(light[usable] - 127.5) > 96) for light in (before, after))
    return bool(extreme_after > extreme_before + 0.3)


def slope(before: Planes, after: Planes, usable: NDArray[Any], prior: float) -> float:
    """How far a broad area of A' moves when that of A moves by one. Where A hardly varies, the prior stands."""
    before, after = (blurred(planes, 6)[usable].astype(float) for planes in (before, after))
    centred = before - before.mean(0)
    return float(((centred * after).mean() + 10 * prior) / (np.square(centred).mean() + 10))


def linear_filter(before: Planes, after: Planes, usable: NDArray[Any]) -> NDArray[Any] | None:
    """The convolution kernel that turns A into A', if one accounts for nearly all the change."""
    margin = _KERNEL // 2
    inner = np.s_[margin:-margin, margin:-margin]
    rows, columns = np.nonzero(usable[inner])
    if len(rows) < 8 * _KERNEL**2:
        return None
    some = np.random.default_rng(0).integers(len(rows), size=6000)
    places = rows[some], columns[some]
    windows = sliding_window_view(before, (_KERNEL, _KERNEL))[places].reshape(len(some), -1).astype(float)
    wanted = after[inner][places].astype(float)
    windows, wanted = windows - windows.mean(0), wanted - wanted.mean()
    kernel = np.linalg.solve(windows.T @ windows + 0.5 * len(some) * np.eye(_KERNEL**2), windows.T @ wanted)
    change = min(np.var(wanted - windows[:, _KERNEL**2 // 2]), np.var(wanted))
    # A kernel that is too strong is only undoing the blur by which someone made A from a painting.
    fits = np.var(wanted - windows @ kernel) < 0.1 * change and np.square(kernel).sum() < 6
    return kernel.reshape(_KERNEL, _KERNEL) if fits else None
