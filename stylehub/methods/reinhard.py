"""Colour transfer by mean and deviation in Ruderman's l-alpha-beta space (Reinhard et al. 2001)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.imaging import grading
from stylehub.imaging.palette import Palette
from stylehub.imaging.picture import Pixels
from stylehub.methods.colour import PaletteOptions, heeding_exposure, scaled_style

_CONES = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]])
_OPPONENTS = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])
# Levels added before the logarithm. Without them black is minus infinity, and shadow noise rules the statistics.
_FLARE = 8.0
_TO_CONES = np.c_[_CONES, _CONES.sum(1) * _FLARE]
_FROM_CONES = np.c_[np.linalg.inv(_CONES), np.full(3, -_FLARE)]


def prepare(setup: Setup) -> Painter:
    style_mean, style_deviation = _moments(*grading.sample(scaled_style(setup)))

    def paint(job: Job) -> Pixels:
        colours, weights = grading.sample(job.content)
        mean, deviation = _moments(colours, weights)
        gain = np.minimum(style_deviation / deviation, setup.options.max_gain)
        # Into l-alpha-beta, scale and shift, and back, as one matrix on the logarithms.
        match = _OPPONENTS.T @ np.c_[gain[:, None] * _OPPONENTS, style_mean - gain * mean]

        def transfer(levels: grading.Levels) -> grading.Levels:
            matched = cv2.transform(_log_cones(levels), match)
            cv2.threshold(matched, 10, 0, cv2.THRESH_TRUNC, matched)  # far past white, and far from overflow
            return cv2.transform(np.exp(matched, out=matched), _FROM_CONES)

        return grading.apply_map(job.content.rgb, transfer, colours)

    return paint


def _log_cones(levels: grading.Levels) -> NDArray[Any]:
    cones = cv2.transform(levels, _TO_CONES)
    return np.log(cones, out=cones)


def _moments(colours: Pixels, weights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    found = Palette.of_samples(cv2.transform(_log_cones(colours.astype(np.float32)), _OPPONENTS), weights)
    return found.mean, np.sqrt(found.covariance.diagonal() + 1e-8)


METHOD = Method(
    name="reinhard",
    title="Colour transfer",
    summary="Borrows the overall colour cast and contrast of a picture.",
    paper="Reinhard et al. 2001",
    category="colour",
    rank=40,
    options=PaletteOptions,
    prepare=heeding_exposure(prepare),
    keeps_depth=True,
    cpu_seconds=lambda setup, megapixels: 0.01 * megapixels,
    detail=lambda setup: 1.0,
)
