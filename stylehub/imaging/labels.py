"""Label pictures: a few flat colours, blurred at their borders by brushes and by compression."""

from collections.abc import Sequence

import cv2
import numpy as np

from stylehub.imaging.picture import Pixels, fit, size_of, strips

Colour = tuple[int, ...]
DISTANCE = 40  # colours closer than this are one label


def _flat(rgb: Pixels, tolerance: int) -> np.ndarray:
    return cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) <= tolerance


def is_label_map(rgb: Pixels) -> bool:
    """Whether a few perfectly flat colours fill most of a picture."""
    counts = cv2.calcHist([rgb], [0, 1, 2], _flat(rgb, 4).view(np.uint8), [64] * 3, [0, 256] * 3)
    return bool(np.sort(counts, axis=None)[-16:].sum() > 0.5 * rgb.size / 3)


def colours_of(rgb: Pixels, side: int = 512) -> list[Colour]:
    """The labels, most frequent first. Borders invent colours, so only flat areas vote."""
    small = cv2.resize(rgb, fit(size_of(rgb), side, enlarge=False), interpolation=cv2.INTER_NEAREST)
    colours, counts = np.unique(small[_flat(small, 7)], axis=0, return_counts=True)
    labels: list[Colour] = []
    for index in np.argsort(-counts)[: np.count_nonzero(counts >= counts.sum() / 2000)]:
        if all(np.abs(colours[index].astype(int) - label).max() > DISTANCE for label in labels):
            labels.append(tuple(colours[index].tolist()))
    return labels


def nearest(rgb: Pixels, labels: Sequence[Colour]) -> Pixels:
    """The index of each pixel's label."""
    colours = np.array(labels, np.float32)
    half_squares = np.square(colours).sum(1) / 2
    indices = np.empty(rgb.shape[:2], np.uint8)
    for strip in strips(rgb, 2**16):
        indices[strip] = (rgb[strip] @ colours.T - half_squares).argmax(2)
    return indices
