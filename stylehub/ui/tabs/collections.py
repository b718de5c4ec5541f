"""The look of a painter, a school or a season."""

from stylehub.server.service import Service
from stylehub.ui.forms import photo_and_model
from stylehub.ui.widgets import intro

TITLE = "Collections"


def build(service: Service) -> None:
    intro("Give a landscape the look of a painter's whole work, or of another season.")
    photo_and_model(service, service.models_of("collection", "drawing"), "Click a collection", "river.jpg")
