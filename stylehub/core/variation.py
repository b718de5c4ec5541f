"""Making another seed give another picture, from a network that heeds its own noise little or has none."""

from dataclasses import replace

import cv2
import numpy as np

from stylehub.core.method import Job, Painter
from stylehub.imaging.picture import Picture, Pixels

_SHIFT = 32  # past any network's stride
_CLOUDS, _CLOUD_DEPTH = (7, 29), 3.0  # their sizes in pixels, and the depth of each in levels


def varied(paint: Painter, job: Job) -> Pixels:
    """The network sees the content shifted, faintly clouded and maybe mirrored, and so puts its marks elsewhere."""
    if job.seed == 0:  # as the model paints in PyTorch and in ONNX
        return paint(job)
    random = np.random.default_rng(job.seed)
    (top, left), mirror = random.integers(_SHIFT, size=2), np.s_[:, :: -1 if job.seed % 2 else 1]

    def moved(plane: Pixels) -> Pixels:
        return cv2.copyMakeBorder(plane[mirror], top, 0, left, 0, cv2.BORDER_REFLECT)

    rgb, alpha = moved(job.content.rgb), job.content.alpha
    for size in _CLOUDS:
        coarse = random.normal(128, _CLOUD_DEPTH, (len(rgb) // size + 1, rgb.shape[1] // size + 1, 1))
        clouds = cv2.resize(coarse.round().astype(np.uint8).repeat(3, 2), None, fx=size, fy=size)
        rgb = cv2.addWeighted(rgb, 1, clouds[: len(rgb), : rgb.shape[1]], 1, -128)
    painted = paint(replace(job, content=Picture(rgb, None if alpha is None else moved(alpha))))
    return np.ascontiguousarray(painted[top:, left:][mirror])
