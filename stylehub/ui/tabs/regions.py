"""A style for each painted part of a photo."""

from functools import partial
from typing import Any

import gradio as gr
import numpy as np

from stylehub.errors import ParameterError
from stylehub.imaging.files import read
from stylehub.imaging.picture import Picture
from stylehub.styles import Style
from stylehub.ui import canvas
from stylehub.ui.controls import Settings, Values
from stylehub.ui.forms import name_of
from stylehub.ui.orders import Order
from stylehub.ui.runner import Result
from stylehub.ui.studio import Studio
from stylehub.ui.widgets import Example, example, examples, intro, picture_input

TITLE = "Regions"
PALETTE = {"Pink": "#e11d74", "Yellow": "#facc15", "Blue": "#0ea5e9"}
_PICTURE = "My picture"


def build(studio: Studio) -> None:
    intro("Brush over what should change, with a colour for each style. The rest keeps its exact pixels.")
    ready_made = [(model.card.title, model.name) for model in studio.models_of("johnson", "cyclegan")]
    boxes, lists = [], []
    with gr.Row():
        with gr.Column(min_width=320):
            with gr.Row():
                photo = picture_input(studio, "Your photo", height=180, min_width=120)
                for name in PALETTE:
                    with gr.Column(min_width=120, elem_classes=["slot", name.lower()]):
                        boxes.append(picture_input(studio, f"{name} style", height=136, min_width=120))
                        lists.append(gr.Dropdown([_PICTURE, *ready_made], label=f"{name} model", container=False))
            surface = canvas.canvas(canvas.sheet(PALETTE), "regions-canvas")
            button = gr.Button("Stylize", variant="primary")
        with gr.Column(min_width=320):

            def painted_castle(*styles: str) -> dict[Any, Any]:
                strokes = read(example("castle-regions.png"))
                if len(styles) == 1:
                    strokes = Picture(strokes.rgb, _masks(strokes)[0].rgb[..., 0])
                sheet = canvas.over_photo(canvas.sheet(PALETTE, strokes=strokes), "castle.jpg")
                chosen = dict.fromkeys(boxes) | dict(zip(boxes, map(example, styles), strict=False))
                return {photo: example("castle.jpg"), surface: sheet, **chosen, **dict.fromkeys(lists, _PICTURE)}

            shown = [
                Example(title, "castle.jpg", styles[-1], partial(painted_castle, *styles))
                for title, *styles in (
                    ("Starry sky", "starry-night.jpg"),
                    ("Two styles", "great-wave.jpg", "cafe-terrace.jpg"),
                )
            ]
            filled = examples(shown, [photo, surface, *boxes, *lists])
            result = Result(studio, "Add a photo and a style, brush over the photo, then press Stylize.")
            settings = Settings(("wct", "gatys", "mrf", "reinhard"))
    canvas.follow(surface, photo)

    def take(values: Values) -> Order:
        content = studio.picture(values[photo], "photo")
        strokes = canvas.strokes(studio, values[surface])
        styles: list[Style] = []
        masks = []
        for name, box, model, mask in zip(PALETTE, boxes, lists, _masks(strokes) if strokes else [], strict=False):
            if mask.rgb.any():
                own = values[model] == _PICTURE
                styles.append(
                    studio.picture(values[box], f"{name.lower()} style") if own else studio.model(values[model])
                )
                masks.append(mask)
        if not styles:
            raise ParameterError("Nothing is painted yet. Brush over the part of the photo to change.")
        pictures = sum(isinstance(style, Picture) for style in styles)
        params = settings.params(values, for_pictures=pictures > 0)
        if "method" in params and pictures < len(styles):
            raise ParameterError("Ready-made styles mix only with the first method. Choose that, or use pictures only.")
        return Order(content, styles, params | {"mask": masks}, name_of(values[photo]))

    result.connect([button.click, filled.then], {photo, surface, *boxes, *lists, *settings.inputs}, take)


def _masks(strokes: Picture) -> list[Picture]:
    """A mask for each colour of the palette, as soft as the strokes' edges."""
    labels = canvas.nearest(strokes, PALETTE)
    opacity = np.full(labels.shape, 255, np.uint8) if strokes.alpha is None else strokes.alpha
    planes = [opacity * (labels == index) for index in range(len(PALETTE))]
    # Where two colours meet, their blend can pass for the third. Such a colour is nowhere pure.
    pure = [
        (strokes.rgb[plane == 255] == canvas.rgb(colour)).all(1).any()
        for plane, colour in zip(planes, PALETTE.values(), strict=True)
    ]
    return [read(plane * used) for plane, used in zip(planes, pure, strict=True)]
