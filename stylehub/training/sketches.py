"""Loose line drawings derived from paintings: their few strongest contours, wobbled as a hand would."""

import cv2
import numpy as np

from stylehub.imaging.picture import Pixels
from stylehub.inference import to_pixels, to_tensor
from stylehub.nets.lines import clean_lines
from stylehub.training.sampling import Rng

_SMOOTHING = (2.0, 3.5, 5.5)


def rank_contours(painting: Pixels) -> Pixels:
    """A plane for each degree of smoothing, in which each contour is numbered by strength from 1; 255 is none."""
    lab = cv2.cvtColor(cv2.medianBlur(painting, 5), cv2.COLOR_RGB2LAB).astype(np.float32) * (1, 2, 2)
    planes = []
    for sigma in _SMOOTHING:
        smooth = cv2.GaussianBlur(lab, (0, 0), sigma)
        dx, dy = (cv2.Sobel(smooth, cv2.CV_64F, *order) * 16 for order in ((1, 0), (0, 1)))
        slope = np.hypot(dx, dy).max(2)
        low, high = np.percentile(slope, (62, 88))
        count, labels = cv2.connectedComponents(
            cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), low, high, None, True)
        )
        lines = labels.ravel().astype(np.intp)
        strength = np.bincount(lines, slope.ravel(), count) * (np.bincount(lines) >= 20)
        strength[0] = 0
        rank = np.where(strength > 0, np.argsort(np.argsort(-strength)) + 1, 255)
        planes.append(rank.clip(0, 255).astype(np.uint8)[labels.astype(int)])
    return np.dstack(planes)


def sketch(ranks: Pixels, rng: Rng) -> Pixels:
    kept = (ranks[..., rng.integers(len(_SMOOTHING))] <= 2 ** rng.uniform(1.6, 5)).astype(np.uint8)
    canvas = np.full(kept.shape, 255, np.uint8)
    size = kept.shape[::-1]
    wobble = cv2.resize(rng.normal(0, rng.uniform(0.5, 2.5), (9, 9, 2)), size, interpolation=cv2.INTER_CUBIC)
    looseness, pen = rng.uniform(0.5, 3), int(rng.choice([1, 1, 1, 2, 2, 3]))
    for contour in cv2.findContours(kept, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        points = cv2.approxPolyDP(contour, looseness, True)[:, 0].astype(int)
        moved = (points + wobble[points[:, 1], points[:, 0]]) * 16
        cv2.polylines(canvas, [moved.astype(np.int32)], True, 0, pen, cv2.LINE_AA, shift=4)
    return to_pixels(clean_lines(to_tensor(canvas)))
