"""What the colour methods share."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from stylehub.core.method import Job, Painter, Setup
from stylehub.core.params import PictureOptions
from stylehub.imaging import colour
from stylehub.imaging.picture import Picture, Pixels, strips, to_levels


class ColourOptions(PictureOptions):
    keep_exposure: bool = Field(False, description="Leave the photo as light or as dark as it is")


class PaletteOptions(ColourOptions):
    """For a method that sees a style as a bag of colours."""

    max_gain: float = Field(
        4.0, ge=1, le=255, description="The most that contrast, and noise with it, is multiplied; 255 matches exactly"
    )


def heeding_exposure(prepare: Callable[[Setup], Painter]) -> Callable[[Setup], Painter]:
    """Under `keep_exposure`, each pixel takes the method's colour at its own luminance."""

    def prepare_exposed(setup: Setup) -> Painter:
        paint = prepare(setup)

        def paint_exposed(job: Job) -> Pixels:
            painted, photo = paint(job), job.content.rgb
            result = np.empty(photo.shape, photo.dtype)
            for strip in strips(photo, 2**15):
                result[strip] = colour.relit(painted[strip], to_levels(colour.luminance(photo[strip])))
            return result

        return paint_exposed if setup.options.keep_exposure else paint

    return prepare_exposed


def scaled_style(setup: Setup) -> Picture:
    """Below a `style_scale` of 1, neighbouring strokes mix. Enlarging would change no colours."""
    (style,) = setup.pictures
    return style.fitted(max(style.size) * min(setup.options.style_scale, 1))
