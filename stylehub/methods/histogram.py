"""Matching each channel's histogram, or the colours' mean and covariance (Gatys et al. 2016)."""

from typing import Literal

import numpy as np
from pydantic import Field

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.imaging import grading
from stylehub.imaging.palette import Palette, recoloured
from stylehub.imaging.picture import Pixels
from stylehub.methods.colour import PaletteOptions, heeding_exposure, scaled_style


class HistogramOptions(PaletteOptions):
    match: Literal["channels", "linear"] = Field(
        "channels", description="Match the histograms of red, green and blue, or only the mean and covariance"
    )


def prepare(setup: Setup) -> Painter:
    style, max_gain = scaled_style(setup), setup.options.max_gain
    if setup.options.match == "linear":
        palette = Palette.of(style)
        return lambda job: recoloured(job.content, palette, max_gain)
    colours, weights = grading.sample(style)
    targets = [grading.histogram(channel, weights) for channel in colours.T]

    def paint(job: Job) -> Pixels:
        colours, weights = grading.sample(job.content)
        curves = [
            grading.matching_curve(grading.histogram(channel, weights), target, max_gain)
            for channel, target in zip(colours.T, targets, strict=True)
        ]
        return grading.apply_curves(job.content.rgb, np.stack(curves, 1))

    return paint


METHOD = Method(
    name="histogram",
    title="Histogram match",
    summary="Borrows the whole range of a picture's colours, from its shadows to its lights.",
    paper="Gatys et al. 2016",
    category="colour",
    rank=50,
    options=HistogramOptions,
    prepare=heeding_exposure(prepare),
    keeps_depth=True,
    cpu_seconds=lambda setup, megapixels: 0.01 * megapixels,
    detail=lambda setup: 1.0,
)
