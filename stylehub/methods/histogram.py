"""Matching each channel's histogram, or the colours' mean and covariance (Gatys et al. 2016)."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from stylehub.imaging import grading
from stylehub.imaging.picture import Pixels
from stylehub.methods.base import Job, Method, Painter, Setup
from stylehub.methods.palette import PaletteOptions, palette


class HistogramOptions(PaletteOptions):
    match: Literal["channels", "linear"] = Field(
        "channels", description="Match the histograms of red, green and blue, or only the mean and covariance"
    )


def prepare(setup: Setup) -> Painter:
    return _linear(setup) if setup.options.match == "linear" else _channels(setup)


def _channels(setup: Setup) -> Painter:
    colours, weights = palette(setup)
    targets = [grading.histogram(channel, weights) for channel in colours.T]

    def paint(job: Job) -> Pixels:
        colours, weights = grading.sample(job.content)
        curves = [
            grading.matching_curve(grading.histogram(channel, weights), target, setup.options.max_gain)
            for channel, target in zip(colours.T, targets, strict=True)
        ]
        return grading.apply_curves(job.content.rgb, np.stack(curves, 1))

    return paint


def _linear(setup: Setup) -> Painter:
    from stylehub.stats import colour_map, colour_moments

    (style,) = setup.pictures
    target = colour_moments(style.fitted(max(style.size) * min(setup.options.style_scale, 1)))

    def paint(job: Job) -> Pixels:
        source = colour_moments(job.content)
        left, gains, right = np.linalg.svd(colour_map(source, target)[:, :3])
        matrix = left * np.minimum(gains, setup.options.max_gain) @ right
        match = np.c_[matrix, target.mean[0].numpy() - matrix @ source.mean[0].numpy()]
        colours, _ = grading.sample(job.content)
        return grading.apply_map(job.content.rgb, lambda levels: cv2.transform(levels, match), colours)

    return paint


METHOD = Method(
    name="histogram",
    title="Histogram match",
    summary="Takes the whole range of a picture's colours, from its shadows to its lights.",
    paper="Gatys et al. 2016",
    takes="picture",
    options=HistogramOptions,
    prepare=prepare,
    detail=lambda setup: 1.0,
)
