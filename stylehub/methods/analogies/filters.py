"""The part of the change from A to A' that is a plain filter: a convolution, then a mapping of colours.

Copying pixels cannot give a colour or an edge that the example lacks. A fitted filter can, and at any resolution.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from stylehub.imaging import colour
from stylehub.imaging.picture import Pixels

_KERNEL, _SAMPLES = 13, 8000
_TABLE, _BUMPS = 33, 7  # a side of the colour cube: the table's entries, and the bumps from which its curves are made
_KNOTS = np.arange(0, 257, 32)
_NOISE = 3.0  # levels by which compression alone sets two pictures apart


@dataclass(frozen=True)
class Filter:
    kernel: NDArray[Any] | None
    offset: float
    table: ImageFilter.Color3DLUT
    error: float  # in levels, between A' and the filtered A
    change: float  # the same for A itself

    def __call__(self, rgb: Pixels) -> Pixels:
        return np.asarray(Image.fromarray(_convolved(rgb, self.kernel, self.offset)).filter(self.table))

    @property
    def explained(self) -> float:
        return 1 - (self.error / (self.change + 1e-6)) ** 2

    @property
    def is_everything(self) -> bool:
        """Whether nothing is left for a search to find."""
        noise = _NOISE * (1.5 if self.explained > 0.9 else self.explained > 0.5)
        # Sharpening brings out the compression too.
        return self.error < noise or (self.kernel is not None and self.explained > 0.95)


def fit(before: Pixels, after: Pixels, usable: NDArray[Any]) -> Filter | None:
    """None if the example is too small to learn from, or if its colours follow no rule, as a painter's do not."""
    margin = _KERNEL // 2
    rows, columns = np.nonzero(usable[margin:-margin, margin:-margin])
    if len(rows) < 8 * _KERNEL**2:
        return None
    some = np.random.default_rng(0).integers(len(rows), size=_SAMPLES)
    windows = sliding_window_view(before, (_KERNEL, _KERNEL), (0, 1))[rows[some], columns[some]].astype(np.float32)
    windows, wanted = windows.reshape(_SAMPLES, 3, -1), after[rows[some] + margin, columns[some] + margin].astype(float)
    middles = windows[..., _KERNEL**2 // 2]

    def with_colours(kernel: NDArray[Any] | None, offset: float = 0) -> Filter:
        given = middles if kernel is None else (windows @ kernel.ravel() + offset).clip(0, 255)
        table, predicted = _colour_table(given, wanted)
        return Filter(kernel, offset, table, _error(predicted, wanted), _error(middles, wanted))

    plain, convolving = with_colours(None), with_colours(*_kernel(windows, wanted))
    assert convolving.kernel is not None
    # A strong kernel that leaves much unexplained is only undoing the blur by which someone made A from a painting.
    trusted = convolving.is_everything or (convolving.explained > 0.9 and np.square(convolving.kernel).sum() < 6)
    best = convolving if trusted and convolving.error < 0.8 * plain.error - 0.1 else plain
    left, change = (cv2.blur(one.astype(np.float32) - after, (9, 9))[usable] for one in (best(before), before))
    follows_a_rule = best.explained > 0.6 and np.abs(left).mean() < 0.2 * np.abs(change).mean()
    return best if best.is_everything or follows_a_rule else None


def _error(one: NDArray[Any], other: NDArray[Any]) -> float:
    """The deviation, were the difference Gaussian. A few clipped edges count for little in it."""
    return 1.25 * float(np.abs(one - other).mean())


def _convolved(rgb: Pixels, kernel: NDArray[Any] | None, offset: float) -> Pixels:
    return rgb if kernel is None else cv2.filter2D(rgb, -1, kernel, delta=offset, borderType=cv2.BORDER_REPLICATE)


def _kernel(windows: NDArray[Any], wanted: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """By least squares on luminance. The middle's colour is allowed for, and clipped samples hardly count."""
    ycc = colour.to_ycc(windows.transpose(0, 2, 1))
    inputs = np.c_[ycc[..., 0], ycc[:, _KERNEL**2 // 2, 1:], np.full(len(ycc), 128)].astype(float)
    weighted = inputs.T * np.where(((wanted > 0) & (wanted < 255)).all(1), 1, 0.01)
    normal = weighted @ inputs + 0.1 * len(inputs) * np.eye(inputs.shape[1])
    solution = np.linalg.solve(normal, weighted @ colour.to_ycc(wanted[None])[0, :, 0])
    kernel = solution[: _KERNEL**2].reshape(_KERNEL, _KERNEL)
    # Brightness is the table's to change, but a relief has none to keep.
    return (kernel / kernel.sum(), 0) if abs(kernel.sum()) > 0.3 else (kernel, 128 * float(solution[-1]))


def _colour_table(given: NDArray[Any], wanted: NDArray[Any]) -> tuple[ImageFilter.Color3DLUT, NDArray[Any]]:
    """The table, and what it makes of `given`. A matrix and a curve for each channel rule unseen colours too.

    Smooth bumps then correct them near the colours that the example has.
    """
    step = 255 / (_BUMPS - 1)
    centres = np.unique(np.rint(given / step), axis=0) * step
    lattice = np.indices((_TABLE,) * 3).reshape(3, -1)[::-1].T * (255 / (_TABLE - 1))
    colours = np.concatenate([given, lattice])
    squares = np.square(colours).sum(1)[:, None] - 2 * colours @ centres.T + np.square(centres).sum(1)
    bumps = np.exp(squares * (-0.5 / step**2), dtype=np.float32)
    affine, mapped, known = (
        np.c_[colours - given.mean(0), np.full(len(colours), 128)],
        colours.copy(),
        slice(len(given)),
    )
    for channel, target in zip(mapped.T, wanted.T, strict=True):
        curve = 40 * (1 - np.abs(channel[:, None] - _KNOTS) / 32).clip(0)
        for basis, ridge in ((np.c_[affine, curve], 0.2), (bumps, 2e-4)):
            # A clipped value only bounds the truth, so it counts only where the map so far falls short of it.
            short = (basis is bumps) & (np.abs(channel[known].clip(0, 255) - target) > 1)
            weighted = basis[known].T * np.where((target > 0) & (target < 255) | short, 1, 0.01)
            normal = weighted @ basis[known] + ridge * len(given) * np.eye(basis.shape[1])
            channel += basis @ np.linalg.solve(normal, weighted @ (target - channel[known]))
    table = (mapped[len(given) :] / 255).clip(-0.5, 1.5).astype(np.float32)
    return ImageFilter.Color3DLUT(_TABLE, table.ravel()), mapped[known].clip(0, 255)  # type: ignore[arg-type]
