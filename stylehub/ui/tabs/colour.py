"""The colours or the tones of another picture, or a LUT, on a photo that stays a photo."""

from functools import partial
from pathlib import Path

import gradio as gr

from stylehub import methods
from stylehub.imaging import cube
from stylehub.imaging.colour import is_grey
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui.boxes import file_box
from stylehub.ui.controls import Settings
from stylehub.ui.form import Form
from stylehub.ui.inputs import File, Inputs, example, path_of
from stylehub.ui.markup import intro
from stylehub.ui.stage import stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import EXAMPLES, REFERENCES, Chosen, StyleChoice
from stylehub.ui.tiles import Tile, tiles
from stylehub.ui.variations import variations_of

TITLE = "Colour"
_METHODS = {
    "dandelions.jpg": "photo",
    "red-panda.jpg": "reinhard",
    "starry-night.jpg": "histogram",
    "great-wave.jpg": "histogram",
    "print.jpg": "two-scale",
}
_LUT = "/lut"


def build(form: Form) -> None:
    def take(inputs: Inputs) -> Still:
        variations = variations_of(inputs, settings)
        if inputs[choice.key] == _LUT:
            path = path_of(inputs[lut], "LUT")
            params = settings.params(inputs, for_pictures=False)
            return Still(Request(inputs.photo.picture, [Look.load(path)], params), [Chosen(path.stem)], variations)
        chosen, params = choice.chosen(inputs), settings.params(inputs)
        variations |= {one.title: {settings.method: one.name} for one in offered if one.name != params["method"]}
        return Still(request(inputs, inputs.picture(chosen.file, "reference"), params), [chosen], variations)

    def tile(file: str, method: str) -> Tile:
        sets, picture = {choice.key: f"/{file}", "colour.method": method}, storage.EXAMPLES / file
        return Tile(EXAMPLES[file], sets, picture, picture, partial(_preview, file, method))

    offered = methods.ranked("colour")
    with gr.Column(elem_classes="workspace"):
        with gr.Column(elem_classes="controls"):
            intro("Borrow the light and colour of another picture, and keep them as a LUT. 16 bits stay 16 bits.")
            choice = StyleChoice(form, "style", pictures=REFERENCES)
            tiles(form, "References", [tile(*one) for one in _METHODS.items()])
            choice.box("Add your own reference", "reference")
            lut = form.add("lut", None, (choice.key, [_LUT]))
            file_box(form, lut, "Add a LUT (.cube)", _checked_lut, [cube.SUFFIX], sets={choice.key: _LUT})
            settings = Settings(form, offered, choice.is_picture, skip=["feather", "stroke_size", "finish", "portrait"])
        stage(form, StillJob(take, deep=True, lut=True))


def request(inputs: Inputs, reference: Picture, params: dict) -> Request:
    """Unless the visitor says otherwise, a black-and-white print gives its toning too."""
    toned = "toning" in methods.get(params["method"]).options.model_fields and is_grey(reference.rgb)
    return Request(inputs.photo.picture, [reference], ({"toning": "style"} if toned else {}) | params)


def _preview(file: str, method: str, inputs: Inputs) -> Request:
    return request(inputs, inputs.picture(example(file), "reference"), {"method": method})


def _checked_lut(path: Path) -> File:
    Look.load(path)
    return {"path": str(path), "name": path.name}
