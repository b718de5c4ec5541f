"""A photo in the manner of any painting."""

from stylehub.server.service import Service
from stylehub.ui.forms import Pair, photo_and_picture
from stylehub.ui.widgets import intro

TITLE = "Painting"
EXAMPLES = (
    Pair("Starry Night", "castle.jpg", "starry-night.jpg"),
    Pair("Great Wave", "red-panda.jpg", "great-wave.jpg"),
    Pair("Kandinsky", "astronaut.jpg", "composition-viii.jpg"),
    Pair("Cassatt", "river.jpg", "summertime.jpg"),
    Pair("Café Terrace", "mountains.jpg", "cafe-terrace.jpg"),
    Pair("Poppies", "dandelions.jpg", "poppies.jpg"),
)


def build(service: Service) -> None:
    intro("Repaint your photo with the strokes and colours of any picture.")
    photo_and_picture(service, "painting", "Painting", "Stylize", EXAMPLES)
