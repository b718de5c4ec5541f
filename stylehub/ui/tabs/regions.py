"""A style for each selected or painted part of a photo."""

import gradio as gr
import numpy as np
from PIL import ImageColor

from stylehub import methods
from stylehub.imaging.labels import nearest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui import canvas, selecting
from stylehub.ui.controls import Settings
from stylehub.ui.form import PHOTO, Form
from stylehub.ui.inputs import Hint, Inputs, example
from stylehub.ui.stage import stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import EXAMPLES, StyleChoice
from stylehub.ui.tiles import Tile, tiles
from stylehub.ui.variations import variations_of

TITLE = "Regions"
PALETTE = {"Pink": "#e11d74", "Yellow": "#facc15", "Blue": "#0ea5e9"}
_COLOURS = [ImageColor.getrgb(colour) for colour in PALETTE.values()]
_FIRST_STYLES = ("starry-night", "/cafe-terrace.jpg", "monet")
_SCENES = {"Starry sky": ["starry-night.jpg"], "Two styles": ["starry-night.jpg", "cafe-terrace.jpg"]}


def build(form: Form) -> None:
    def take(inputs: Inputs) -> Still:
        strokes = canvas.painted(inputs, surface)
        if not (masks := _masks(strokes) if strokes else {}):
            raise Hint("Click a thing in the photo, or brush over it. The rest keeps its exact pixels.")
        chosen = [choices[index].chosen(inputs) for index in masks]
        styles = [
            one.load(inputs, f"picture for {list(PALETTE)[index].lower()}")
            for index, one in zip(masks, chosen, strict=True)
        ]
        params = settings.params(inputs, for_pictures=not all(one.model for one in chosen))
        request = Request(inputs.photo.picture, styles, params | {"mask": list(masks.values())})
        return Still(request, chosen, variations_of(inputs, settings, chosen))

    def castle(title: str, files: list[str]) -> Tile:
        photo, strokes = example("castle.jpg"), read(storage.EXAMPLES / "castle-regions.png")
        assert strokes.alpha is not None
        used = Picture(strokes.rgb, (nearest(strokes.rgb, _COLOURS) < len(files)) * strokes.alpha)
        sets = {PHOTO: photo, surface: canvas.drawing(used, photo)}
        sets |= {choice.key: f"/{file}" for choice, file in zip(choices, files, strict=False)}
        return Tile(title, sets, storage.EXAMPLES / "castle.jpg", storage.EXAMPLES / files[-1])

    models, choices = form.service.models_of("style", "collection", "drawing"), list[StyleChoice]()
    with gr.Column(elem_classes=["workspace", "halves"]):
        with gr.Column(elem_classes="controls"):
            surface = selecting.canvas_that_selects(form, "strokes", PALETTE)
            for name, first in zip(PALETTE, _FIRST_STYLES, strict=True):
                with gr.Row(elem_classes=["slot", name.lower()]):
                    choices.append(
                        StyleChoice(form, name.lower(), models, EXAMPLES, first=first, label=f"{name} style")
                    )
                    choices[-1].box(f"Own picture for {name.lower()}", f"picture for {name.lower()}")
            tiles(form, "Try an example", [castle(*one) for one in _SCENES.items()], strip=True)
            settings = Settings(form, methods.ranked("painting", "colour", "analogy"))
        stage(form, StillJob(take, deep=True))


def _masks(strokes: Picture) -> dict[int, Picture]:
    """A mask for each colour that was used, by its place in the palette, as soft as the strokes' edges."""
    opacity = np.full(strokes.size[::-1], 255, np.uint8) if strokes.alpha is None else strokes.alpha
    # Where two colours meet, their blend can pass for the third, so only a colour that is somewhere pure counts.
    solid = strokes.rgb[opacity == 255]
    used = [colour for colour in _COLOURS if (solid == colour).all(1).any()]
    # A browser smooths the edges of strokes, so few pixels match exactly.
    labels = nearest(strokes.rgb, used or _COLOURS)
    return {_COLOURS.index(colour): read(opacity * (labels == label)) for label, colour in enumerate(used)}
