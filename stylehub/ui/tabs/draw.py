"""A drawing that turns into a picture, stroke by stroke."""

from pathlib import Path
from typing import Any

import gradio as gr

from stylehub.hub import Model
from stylehub.imaging.reading import read
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui import canvas
from stylehub.ui.boxes import file_box
from stylehub.ui.form import TAB, Form, Values
from stylehub.ui.inputs import Hint, Inputs
from stylehub.ui.stage import stage
from stylehub.ui.stills import Still, StillJob
from stylehub.ui.styles import Chosen, title_of
from stylehub.ui.tabs import texture
from stylehub.ui.tiles import Tile, tiles

TITLE = "Draw"
EXAMPLES = {"sketch": ("Landscape", "landscape-sketch.png"), "facades": ("Town house", "facade-labels.png")}


def opening(model: Model) -> Values:
    return {TAB: "draw", "draw.mode": f"draw/{model.name}"}


def build(form: Form) -> None:
    """Each model has a canvas of its own, so that no drawing is lost to another."""
    models = sorted(form.service.models_of("drawing", drawn=True), key=lambda model: model.card.input != "sketch")
    tested, others = ([one for one in models if one.card.tested == flag] for flag in (True, False))
    modes = form.tabs("mode", f"draw/{tested[0].name}" if tested else "texture", elem_classes="modes")
    for model in (*tested, None, *others):
        with form.tab(modes, *((f"draw/{model.name}", title_of(model)) if model else ("texture", texture.TITLE))):
            _drawing_for(form, model) if model else texture.build(form)


def _drawing_for(form: Form, model: Model) -> None:
    def take(inputs: Inputs) -> Still:
        if (strokes := canvas.painted(inputs, surface)) is None:
            raise Hint("Draw something, and the picture follows each stroke.")
        # A shared GPU takes longer to borrow than a stroke takes on the CPU.
        request = Request(strokes.on(model.card.blank), [model], {"seed": inputs[seed], "device": "cpu"})
        variations = {f"New colours {step}": {seed: inputs[seed] + step} for step in (1, 2, 3)}
        return Still(request, [Chosen.of(model)], variations)

    def opened(path: Path) -> dict[str, Any]:
        return canvas.drawing(read(path, "drawing", form.service.limits.pixels))

    with gr.Column(elem_classes=["workspace", "halves"]):
        with gr.Column(elem_classes="controls"):
            surface, seed = _canvas(form, model), form.add("seed", 0)
            file_box(form, surface, "Open a drawing", opened)
            if model.name in EXAMPLES:
                title, file = EXAMPLES[model.name]
                tile = Tile(title, {surface: opened(storage.EXAMPLES / file)}, storage.EXAMPLES / file)
                tiles(form, "Try an example", [tile], strip=True)
        stage(form, StillJob(take, of_photo=False), photo=False)


def _canvas(form: Form, model: Model) -> str:
    if not model.card.palette:
        return canvas.canvas(form, "strokes", {"Pen": "#000000"}, ((768, 512), "#ffffff"), width=3)
    # The first colour starts out chosen, and these two would hardly show on the blank canvas.
    parts = sorted(model.card.palette.items(), key=lambda part: part[1] == model.card.blank or part[0] == "background")
    palette = {name.capitalize(): colour for name, colour in parts}
    return canvas.canvas(form, "strokes", palette, ((512, 512), model.card.blank), tool="box", width=15)
