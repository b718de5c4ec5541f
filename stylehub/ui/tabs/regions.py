"""A style for each selected or painted part of a photo."""

from functools import partial
from itertools import zip_longest
from typing import Any

import gradio as gr
import numpy as np
from PIL import ImageColor

from stylehub import methods
from stylehub.errors import ParameterError
from stylehub.imaging.labels import nearest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server.requests import Request
from stylehub.server.service import Service
from stylehub.ui import canvas, selecting
from stylehub.ui.controls import Settings, Values
from stylehub.ui.forms import name_of
from stylehub.ui.runner import ResultView
from stylehub.ui.widgets import Example, StyleChoice, example, examples, intro, picture_input

TITLE = "Regions"
PALETTE = {"Pink": "#e11d74", "Yellow": "#facc15", "Blue": "#0ea5e9"}
_COLOURS = [ImageColor.getrgb(colour) for colour in PALETTE.values()]
_sheet = partial(canvas.sheet, PALETTE, tool="select")
EXAMPLES = {"Starry sky": ["starry-night.jpg"], "Two styles": ["starry-night.jpg", "cafe-terrace.jpg"]}


def build(service: Service) -> None:
    intro("Click to select a thing or drag to brush, with a colour for each style. The rest keeps its exact pixels.")
    choices: list[StyleChoice] = []

    def castle(files: list[str]) -> dict[Any, Any]:
        strokes = read(example("castle-regions.png"))
        assert strokes.alpha is not None
        used = nearest(strokes.rgb, _COLOURS) < len(files)
        sheet = _sheet(backdrop=example("castle.jpg"), strokes=Picture(strokes.rgb, used * strokes.alpha))
        values = {photo: example("castle.jpg"), surface: sheet}
        for choice, file in zip_longest(choices, files):
            values |= choice.showing(file)
        return values

    with gr.Row():
        with gr.Column(min_width=320):
            with gr.Row():
                photo = picture_input(service, "Your photo", height=160, min_width=120)
                for name in PALETTE:
                    with gr.Column(min_width=120, elem_classes=["slot", name.lower()]):
                        choices.append(StyleChoice(service, f"{name} style", 114))
            surface = selecting.canvas_that_selects(service, _sheet(), "regions-canvas")
        with gr.Column(min_width=320):
            parts = [photo, surface, *(part for choice in choices for part in choice.parts)]
            shown = [
                Example(title, "castle.jpg", files[-1], partial(castle, files)) for title, files in EXAMPLES.items()
            ]
            button = gr.Button("Stylize", variant="primary")
            filled = examples(shown, parts)
            result = ResultView(service, "Add a photo and a style, click what should change, then press Stylize.")
            settings = Settings(methods.ranked("painting", "colour"))
    canvas.follow(service, surface, photo, PALETTE, "select")

    def take(values: Values) -> Request:
        content = service.picture(values[photo], "photo")
        strokes = canvas.strokes(service, values[surface])
        masks = _masks(strokes) if strokes else {}
        if not masks:
            raise ParameterError("Nothing is painted yet. Click or brush over the part of the photo to change.")
        styles = [choices[index].style(values) for index in masks]
        params = settings.params(values, for_pictures=any(isinstance(style, Picture) for style in styles))
        return Request(content, styles, params | {"mask": list(masks.values())}, name_of(values[photo]))

    result.connect([button.click, filled.then], {*parts, *settings.inputs}, take)


def _masks(strokes: Picture) -> dict[int, Picture]:
    """A mask for each colour that was used, by its place in the palette, as soft as the strokes' edges."""
    opacity = np.full(strokes.size[::-1], 255, np.uint8) if strokes.alpha is None else strokes.alpha
    # Where two colours meet, their blend can pass for the third, so only a colour that is somewhere pure counts.
    solid = strokes.rgb[opacity == 255]
    used = [colour for colour in _COLOURS if (solid == colour).all(1).any()]
    # A browser smooths the edges of strokes, so few pixels match exactly.
    labels = nearest(strokes.rgb, used or _COLOURS)
    return {_COLOURS.index(colour): read(opacity * (labels == label)) for label, colour in enumerate(used)}
