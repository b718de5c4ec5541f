"""A picture's colours as a mean and a covariance, and the linear map between two such (Gatys et al. 2016)."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging import grading
from stylehub.imaging.picture import Picture, Pixels


class Palette(NamedTuple):
    mean: NDArray[Any]
    covariance: NDArray[Any]

    @classmethod
    def of_samples(cls, colours: NDArray[Any], weights: NDArray[Any]) -> Self:
        """From a row of colours in any space, as `grading.sample` gives it."""
        # No matrix products here: they would wake NumPy's BLAS threads, which then spin for longer than the whole call.
        values = np.atleast_3d(colours)[0].T.astype(float, order="C")
        mean = (values * weights).sum(1)
        values -= mean[:, None]
        return cls(mean, np.einsum("an,bn->ab", values * weights, values))

    @classmethod
    def of(cls, *pictures: Picture, shares: Sequence[float] = (1,)) -> Self:
        """Of the visible colours, in levels from 0 to 255. Several pictures are pooled."""
        colours, weights = zip(*(grading.sample(_thinned(picture)) for picture in pictures), strict=True)
        pooled = np.concatenate([part * share / sum(shares) for part, share in zip(weights, shares, strict=True)])
        return cls.of_samples(np.concatenate(colours, 1), pooled)

    def power(self, exponent: float) -> NDArray[Any]:
        # The floor is the variance of rounding to bytes: a grey picture's colour noise is never amplified past it.
        values, vectors = np.linalg.eigh(self.covariance + np.eye(3) / 12)
        return vectors * values**exponent @ vectors.T


def _thinned(picture: Picture) -> Picture:
    """Two moments need only a grid of the pixels, which also spares a pass over a large picture's opacity."""
    grid = (slice(None, None, int((picture.size[0] * picture.size[1] / 2**16) ** 0.5) + 1),) * 2
    return Picture(picture.rgb[grid], None if picture.alpha is None else picture.alpha[grid])


def linear_map(source: Palette, target: Palette, max_gain: float = np.inf) -> NDArray[Any]:
    """The 3x4 matrix [A b] of x' = Ax + b with A = St^(1/2) Ss^(-1/2), for `cv2.transform`."""
    left, gains, right = np.linalg.svd(target.power(0.5) @ source.power(-0.5))
    matrix = left * np.minimum(gains, max_gain) @ right
    return np.c_[matrix, target.mean - matrix @ source.mean]


def recoloured(picture: Picture, target: Palette, max_gain: float) -> Pixels:
    match, (colours, _) = linear_map(Palette.of(picture), target, max_gain), grading.sample(picture)
    return grading.apply_map(picture.rgb, lambda levels: cv2.transform(levels, match), colours)
