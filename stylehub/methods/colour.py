"""What the two colour methods share: they see a style as a bag of colours."""

from pydantic import Field

from stylehub.core.method import Setup
from stylehub.core.params import PictureOptions
from stylehub.imaging.picture import Picture


class PaletteOptions(PictureOptions):
    max_gain: float = Field(
        4.0, ge=1, le=255, description="The most that contrast, and noise with it, is multiplied; 255 matches exactly"
    )


def scaled_style(setup: Setup) -> Picture:
    """Below a `style_scale` of 1, neighbouring strokes mix. Enlarging would change no colours."""
    (style,) = setup.pictures
    return style.fitted(max(style.size) * min(setup.options.style_scale, 1))
