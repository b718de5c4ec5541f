"""The colours or the tones of another picture, on a photo that stays a photo."""


from stylehub.ui.forms import Pair, photo_and_picture
from stylehub.ui.studio import Studio
from stylehub.ui.widgets import intro

TITLE = "Colour & tone"
EXAMPLES = (
    Pair("Evening light", "river.jpg", "dandelions.jpg", "reinhard"),
    Pair("Clear day", "mountains.jpg", "castle.jpg", "histogram"),
    Pair("Woodblock", "castle.jpg", "great-wave.jpg", "histogram"),
    Pair("Silver print", "mountains.jpg", "print.jpg", "two-scale"),
)


def build(studio: Studio) -> None:
    intro("Borrow the colours or the contrast of another picture. Your photo stays a photo.")
    photo_and_picture(studio, ("reinhard", "histogram", "two-scale"), "Reference", "Match", EXAMPLES)
