"""A drawing as black lines on white, whether it came from a mouse, a scanner or a phone."""

import cv2
import numpy as np

from stylehub.imaging.picture import Picture, Pixels


def clean_lines(drawing: Picture) -> Pixels:
    grey = drawing.rgb.min(2).astype(np.float32)
    if drawing.alpha is not None:
        grey = 255 - (255 - grey) * drawing.alpha / 255
    if np.median(grey) < 64:  # chalk on a blackboard
        grey = 255 - drawing.rgb.max(2).astype(np.float32)
    reach = max(grey.shape) // 24 * 2 + 1
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    darkness = 1 - (grey + 1) / (paper + 1)
    # Faint pencil counts as much as ink, but the grain of empty paper never does.
    full = max(float(np.percentile(darkness, 99.7)), 0.2)
    ink = ((darkness / full - 0.2) / 0.4).clip(0, 1)
    return cv2.cvtColor(cv2.convertScaleAbs(1 - ink, alpha=255), cv2.COLOR_GRAY2RGB)
