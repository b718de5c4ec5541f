"""The look of a painter, a school or a season."""

from stylehub.ui.forms import photo_and_model
from stylehub.ui.studio import Studio
from stylehub.ui.widgets import intro

TITLE = "Collections"


def build(studio: Studio) -> None:
    intro("Give a landscape the look of a painter's whole work, or of another season.")
    photo_and_model(studio, studio.models_of("cyclegan", "pix2pix"), "Click a collection", "river.jpg")
