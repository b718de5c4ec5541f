"""A photo in a ready-made style, or in the manner of any picture."""

import gradio as gr

from stylehub import methods
from stylehub.errors import PictureError
from stylehub.imaging.picture import Picture
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui.controls import Settings
from stylehub.ui.form import PHOTO, Form
from stylehub.ui.inputs import Inputs, example
from stylehub.ui.stage import stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import StyleChoice
from stylehub.ui.tiles import Tile, tiles
from stylehub.ui.variations import variations_of

TITLE = "Paint"
PHOTOS = {
    "castle.jpg": "Castle",
    "astronaut.jpg": "Portrait",
    "river.jpg": "River",
    "red-panda.jpg": "Red panda",
    "mountains.jpg": "Mountains",
}


def build(form: Form) -> None:
    def take(inputs: Inputs) -> Still:
        chosen = choice.chosen(inputs)
        style, params = chosen.load(inputs), settings.params(inputs, for_pictures=not chosen.model)
        if isinstance(style, Picture) and params.get("source", style).size != style.size:
            raise PictureError(
                "Your style picture and the one before its filter differ in size. "
                "Add two of the same size, or remove the second."
            )
        return Still(
            Request(inputs.photo.picture, [style], params), [chosen], variations_of(inputs, settings, [chosen])
        )

    with gr.Column(elem_classes="workspace"):
        with gr.Column(elem_classes="controls"):
            choice = StyleChoice(form, "style", form.service.models_of("style", "collection", "drawing"))
            choice.gallery()
            settings = Settings(form, methods.ranked("painting", "analogy"), choice.is_picture, skip=["feather"])
            photos = [Tile(title, {PHOTO: example(file)}, storage.EXAMPLES / file) for file, title in PHOTOS.items()]
            tiles(form, "Photos to try", photos)
        first = form.service.models.get(form.defaults[choice.key])
        stage(form, StillJob(take), poster=storage.url_of(first.sample) if first and first.sample else None)
