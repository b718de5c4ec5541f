"""Texture by numbers: a new scene, built from the textures of the photo."""

import gradio as gr
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from stylehub import methods
from stylehub.errors import PictureError
from stylehub.imaging.labels import nearest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui import canvas
from stylehub.ui.controls import Settings
from stylehub.ui.form import PHOTO, Form
from stylehub.ui.inputs import Hint, Inputs, example
from stylehub.ui.markup import intro
from stylehub.ui.stage import stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import Chosen
from stylehub.ui.tiles import Tile, tiles

TITLE = "Texture by numbers"
PAPER = "#ffffff"
PALETTE = {"Blue": "#2563eb", "Brown": "#b45309", "Green": "#16a34a", "Black": "#000000"}
LAYOUT_SIZE = (768, 432)
_COLOURS = [ImageColor.getrgb(colour) for colour in (PAPER, *PALETTE.values())]
_TRACE = 0.002  # up to this share of a map, a colour may be no more than the blend where two others meet


def build(form: Form) -> None:
    def take(inputs: Inputs) -> Still:
        texture = inputs.photo.picture.fitted(LAYOUT_SIZE[0], enlarge=False)
        old, new = (_labels(canvas.painted(inputs, key)) for key in (labels, layout))
        if not (known := _names(old)):
            raise Hint("Paint over each kind of texture in the photo. What you leave counts as one more.")
        if not (wanted := _names(new)):
            raise Hint("Now paint the new scene, in the same colours.")
        for name in wanted - known:
            raise PictureError(f"The new scene has {name}, which marks nothing in the photo. Mark a texture with it.")
        source, scene = (Picture(np.array(_COLOURS, np.uint8)[one]) for one in (old, new))
        params = settings.params(inputs) | {"source": _flat(source.resized(texture.size)), "transfer": "color"}
        return Still(Request(_flat(scene.resized(LAYOUT_SIZE)), [texture], params), [Chosen("Scene")])

    with gr.Column(elem_classes=["workspace", "halves"]):
        with gr.Column(elem_classes="controls"):
            intro("1. Give each kind of texture in your photo its own colour.")
            labels = canvas.canvas(form, "labels", PALETTE)
            intro("2. Paint a new scene in those colours.")
            layout = canvas.canvas(form, "layout", PALETTE, (LAYOUT_SIZE, PAPER))
            photo, old, new = (storage.EXAMPLES / f"mountains{end}" for end in (".jpg", "-labels.png", "-layout.png"))
            sets = {PHOTO: (file := example(photo.name)), labels: canvas.drawing(read(old), file)}
            tiles(
                form,
                "Try an example",
                [Tile("Twin peaks", sets | {layout: canvas.drawing(read(new))}, photo, new)],
                strip=True,
            )
            skip = ["strength", "preserve_color", "feather", "portrait", "transfer"]
            settings = Settings(form, [methods.get("analogies")], skip=skip)
        stage(form, StillJob(take, of_photo=False))


def _labels(strokes: Picture | None) -> NDArray[np.integer]:
    return nearest(strokes.on(PAPER).rgb, _COLOURS) if strokes else np.zeros((1, 1), np.intp)


def _names(labels: NDArray[np.integer]) -> set[str]:
    return {name.lower() for label, name in enumerate(PALETTE, 1) if (labels == label).mean() > _TRACE}


def _flat(picture: Picture) -> Picture:
    return Picture(np.array(_COLOURS, np.uint8)[nearest(picture.rgb, _COLOURS)])
