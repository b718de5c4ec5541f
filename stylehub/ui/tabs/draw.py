"""A drawing that turns into a picture, stroke by stroke."""

from functools import partial
from typing import Any

import gradio as gr

from stylehub.errors import PictureError
from stylehub.hub import Model
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server.requests import Request
from stylehub.server.service import Service
from stylehub.ui import canvas
from stylehub.ui.controls import INSTANT, Values
from stylehub.ui.runner import ResultView
from stylehub.ui.widgets import RAW, Example, example, examples, from_upload, intro, title_of

TITLE = "Draw"
EXAMPLES = {"sketch": ("Landscape", "landscape-sketch.png"), "facades": ("Town house", "facade-labels.png")}


def build(service: Service) -> None:
    models = sorted(
        service.models_of("drawing", drawn=True),
        key=lambda model: (not model.card.tested, model.card.input != "sketch"),
    )
    first = models[0] if models and models[0].card.tested else None
    intro("Draw, and the picture follows each stroke.")
    with gr.Row():
        with gr.Column(min_width=320):
            choices = [(title_of(model), model.name) for model in models]
            kind = gr.Radio(choices, value=first.name if first else None, label="What to draw", container=False)
            surface = canvas.canvas(_sheet(first), "draw-canvas")
            seed = gr.Number(0, precision=0, visible=False)
        with gr.Column(min_width=320):

            def drawn(name: str, file: str) -> dict[Any, Any]:
                return {kind: name, surface: _sheet(service.model(name), read(example(file)))}

            shown = [
                Example(title, file, None, partial(drawn, name, file))
                for name, (title, file) in EXAMPLES.items()
                if name in service.models
            ]
            filled = examples(shown, [kind, surface])
            result = ResultView(service, "Draw something, or try an example.", slider=False)
            with gr.Row():
                upload = gr.UploadButton("Open a drawing", size="md", min_width=120)
                recolour = gr.Button("New colours", size="md", min_width=120)

    async def opened(file: Any, name: str) -> Any:
        return await from_upload(
            service, lambda: gr.update(value=_sheet(service.model(name), service.picture(file, "drawing"))), gr.skip()
        )

    def take(values: Values) -> Request:
        model, strokes = service.model(values[kind]), canvas.strokes(service, values[surface])
        if strokes is None:
            raise PictureError("The canvas is empty. Draw something first.")
        # A shared GPU takes longer to borrow than a stroke takes on the CPU.
        return Request(strokes.on(model.card.blank), [model], {"seed": values[seed], "device": "cpu"}, "drawing")

    kind.input(lambda name: gr.update(value=_sheet(service.model(name))), kind, surface, **INSTANT)
    loaded = upload.upload(opened, [upload, kind], surface, concurrency_id="jobs", **RAW)
    reseeded = recolour.click(lambda seed: seed + 1, seed, seed, **INSTANT)
    result.connect([surface.input, filled.then, loaded.then, reseeded.then], {kind, surface, seed}, take)


def _sheet(model: Model | None, strokes: Picture | None = None) -> dict[str, Any]:
    if model and model.card.palette:
        # The first colour starts out chosen, and these two would hardly show on the blank canvas.
        parts = sorted(
            model.card.palette.items(), key=lambda part: part[1] == model.card.blank or part[0] == "background"
        )
        palette = {name.capitalize(): colour for name, colour in parts}
        size = strokes.size if strokes else (512, 512)
        return canvas.sheet(palette, size, paper=model.card.blank, strokes=strokes, tool="box", width=15)
    return canvas.sheet(
        {"Pen": "#000000"}, strokes.size if strokes else (768, 512), paper="#ffffff", strokes=strokes, width=3
    )
