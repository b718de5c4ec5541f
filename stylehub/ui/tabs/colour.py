"""The colours or the tones of another picture, on a photo that stays a photo."""

from stylehub.server.service import Service
from stylehub.ui.forms import Pair, photo_and_picture
from stylehub.ui.widgets import intro

TITLE = "Colour & tone"
EXAMPLES = (
    Pair("Autumn", "mountains.jpg", "red-panda.jpg", "reinhard"),
    Pair("Dusk", "river.jpg", "starry-night.jpg", "histogram"),
    Pair("Woodblock", "river.jpg", "great-wave.jpg", "histogram"),
    Pair("Drama", "mountains.jpg", "print.jpg", "two-scale"),
)


def build(service: Service) -> None:
    intro("Borrow the colours or the contrast of another picture. Your photo stays a photo.")
    photo_and_picture(service, "colour", "Reference", "Match", EXAMPLES)
