"""What the two colour methods share: they see a style as a bag of colours."""

from typing import Any

from numpy.typing import NDArray
from pydantic import Field

from stylehub.imaging import grading
from stylehub.imaging.picture import Pixels
from stylehub.methods.base import Setup
from stylehub.params import PictureOptions


class PaletteOptions(PictureOptions):
    max_gain: float = Field(
        4.0, ge=1, le=255, description="The most that contrast, and noise with it, is multiplied; 255 matches exactly"
    )


def palette(setup: Setup) -> tuple[Pixels, NDArray[Any]]:
    """The style's colours and their weights. Below a `style_scale` of 1, neighbouring strokes mix first."""
    (style,) = setup.pictures
    return grading.sample(style.fitted(max(style.size) * min(setup.options.style_scale, 1)))
