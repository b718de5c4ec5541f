"""What the two colour methods share: they see a style as a bag of colours."""

from collections.abc import Callable

import cv2
import numpy as np
from pydantic import Field

from stylehub.core.method import Setup
from stylehub.core.params import PictureOptions
from stylehub.imaging import grading
from stylehub.imaging.picture import Picture, Pixels


class PaletteOptions(PictureOptions):
    max_gain: float = Field(
        4.0, ge=1, le=255, description="The most that contrast, and noise with it, is multiplied; 255 matches exactly"
    )


def scaled_style(setup: Setup) -> Picture:
    """Below a `style_scale` of 1, neighbouring strokes mix. Enlarging would change no colours."""
    (style,) = setup.pictures
    return style.fitted(max(style.size) * min(setup.options.style_scale, 1))


def linear_match(model: Picture, max_gain: float) -> Callable[[Picture], Pixels]:
    """A function that gives a picture the mean and covariance of the model's colours (Gatys et al. 2016)."""
    from stylehub.stats import colour_map, colour_moments

    target = colour_moments(model)

    def recolour(picture: Picture) -> Pixels:
        source = colour_moments(picture)
        left, gains, right = np.linalg.svd(colour_map(source, target)[:, :3])
        matrix = left * np.minimum(gains, max_gain) @ right
        match = np.c_[matrix, target.mean[0].numpy() - matrix @ source.mean[0].numpy()]
        colours, _ = grading.sample(picture)
        return grading.apply_map(picture.rgb, lambda levels: cv2.transform(levels, match), colours)

    return recolour
