"""A filter learned from an example, and texture-by-numbers."""

from typing import Any

import gradio as gr
import numpy as np
from PIL import ImageColor

from stylehub import methods
from stylehub.errors import PictureError
from stylehub.imaging.labels import nearest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server.requests import Request
from stylehub.server.service import Service
from stylehub.ui import canvas
from stylehub.ui.controls import Settings, Values
from stylehub.ui.forms import Pair, photo_and_picture
from stylehub.ui.runner import ResultView
from stylehub.ui.widgets import Example, caption, example, examples, intro, picture_input

TITLE = "Analogy"
EXAMPLES = (
    Pair("Oil strokes", "red-panda.jpg", "starry-night.jpg"),
    Pair("Loose brush", "river.jpg", "summertime.jpg"),
    Pair("Impasto", "dandelions.jpg", "cafe-terrace.jpg"),
)
PAPER = "#ffffff"
PALETTE = {"Blue": "#2563eb", "Brown": "#b45309", "Green": "#16a34a", "Black": "#000000"}
LAYOUT_SIZE = (768, 432)


def build(service: Service) -> None:
    intro("Build a picture out of the patches of another: copy its finish, or rearrange its scenery.")
    with gr.Tabs(elem_classes="modes"):
        with gr.Tab("Copy a finish"):
            source = "The example before its filter (optional)"
            photo_and_picture(service, "analogy", "Example", "Apply", EXAMPLES, source=source)
        with gr.Tab("Texture by numbers"):
            _by_numbers(service)


def _by_numbers(service: Service) -> None:
    with gr.Row():
        with gr.Column(min_width=300):
            caption("1. Give each kind of texture in a photo its own colour")
            photo = picture_input(service, "A photo with textures", height=110)
            labels = canvas.canvas(canvas.sheet(PALETTE), "labels-canvas")
        with gr.Column(min_width=300):
            caption("2. Paint a new scene in those colours")
            layout = canvas.canvas(canvas.sheet(PALETTE, LAYOUT_SIZE, paper=PAPER), "layout-canvas")
            button = gr.Button("Build the scene", variant="primary", render=False)
            settings = Settings(
                methods.ranked("analogy"),
                button,
                skip=["strength", "preserve_color", "feather", "portrait", "transfer"],
            )
        with gr.Column(min_width=300, elem_classes="short"):

            def mountains() -> dict[Any, Any]:
                old, new = (read(example(f"mountains-{name}.png")) for name in ("labels", "layout"))
                return {
                    photo: example("mountains.jpg"),
                    labels: canvas.sheet(PALETTE, backdrop=example("mountains.jpg"), strokes=old),
                    layout: canvas.sheet(PALETTE, LAYOUT_SIZE, paper=PAPER, strokes=new),
                }

            filled = examples(
                [Example("Twin peaks", "mountains.jpg", "mountains-layout.png", mountains)], [photo, labels, layout]
            )
            result = ResultView(service, "What you leave unpainted counts as one more texture.", slider=False)
    canvas.follow(service, labels, photo, PALETTE)

    def take(values: Values) -> Request:
        texture = service.picture(values[photo], "photo").fitted(LAYOUT_SIZE[0], enlarge=False)
        old, new = (canvas.strokes(service, values[surface]) for surface in (labels, layout))
        if old is None or new is None:
            raise PictureError("A canvas is empty. Paint over the photo's textures, then paint the new scene.")
        params = {"source": _flat(old.resized(texture.size)), "transfer": "color"}
        return Request(_flat(new.resized(LAYOUT_SIZE)), [texture], settings.params(values) | params, "scene")

    result.connect([button.click, filled.then], {photo, labels, layout, *settings.inputs}, take)


def _flat(strokes: Picture) -> Picture:
    colours = [ImageColor.getrgb(colour) for colour in (PAPER, *PALETTE.values())]
    return Picture(np.array(colours, np.uint8)[nearest(strokes.on(PAPER).rgb, colours)])
