"""Pictures from their gradients."""

from collections.abc import Callable

import cv2
import numpy as np

from stylehub.imaging.picture import strips
from stylehub.methods.two_scale.bilateral import Plane

Gradient = tuple[Plane, Plane]  # differences down, (height - 1, width), and across, (height, width - 1)


def gradient(plane: Plane) -> Gradient:
    return plane[1:] - plane[:-1], plane[:, 1:] - plane[:, :-1]


def with_gradient_between(
    plane: Plane, reference: Gradient, limits: Callable[[Plane], tuple[Plane, Plane]], reach: float
) -> Plane:
    """`plane`, with each slope held between the two `limits` of the reference's slope at that place."""
    changes = gradient(plane)
    for slopes, guide in zip(changes, reference, strict=True):
        for strip in strips(plane, 2**15):
            one, other = limits(guide[strip])
            held = np.minimum(np.maximum(slopes[strip], np.minimum(one, other)), np.maximum(one, other))
            np.subtract(held, slopes[strip], out=slopes[strip])
    return with_gradient(plane, changes, reach)


def with_gradient(plane: Plane, changes: Gradient, reach: float) -> Plane:
    """The picture whose gradient is nearest to that of `plane` plus `changes`, by the screened Poisson equation.

    A change is felt for about `reach` pixels; further off, `plane` keeps its tones.
    """
    height, width = plane.shape
    down, across = changes
    # The cosine transform solves it exactly, with mirrored borders, and is quick only at some even sizes.
    padded = np.zeros([2 * cv2.getOptimalDFTSize((length + 1) // 2) for length in plane.shape], np.float32)
    convergence = padded[:height, :width]
    convergence[1:] += down
    convergence[:-1] -= down
    convergence[:, 1:] += across
    convergence[:, :-1] -= across
    rows, columns = ((2 - 2 * np.cos(np.pi * np.arange(n) / n)).astype(np.float32) for n in padded.shape)
    spectrum: Plane = cv2.dct(padded, padded)
    spectrum[0, 0] = 0  # differences sum to nothing, and what rounding leaves would be multiplied most
    spectrum /= rows[:, None] + (columns + np.float32(reach**-2))
    return plane + cv2.idct(spectrum, spectrum)[:height, :width]
