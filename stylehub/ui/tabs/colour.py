"""The colours or the tones of another picture, or a LUT, on a photo that stays a photo."""

from dataclasses import dataclass
from pathlib import Path

import gradio as gr

from stylehub import methods
from stylehub.core.styles import Style
from stylehub.imaging import cube, fitting
from stylehub.imaging.listing import format_of
from stylehub.imaging.look import Look
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Picture
from stylehub.server import storage
from stylehub.server.requests import Request, Result
from stylehub.server.service import Service
from stylehub.ui.controls import INSTANT, Settings, Values
from stylehub.ui.forms import Pair, name_of
from stylehub.ui.runner import ResultView, Updates
from stylehub.ui.widgets import examples, inputs_column, intro, picture_input, result_column

TITLE = "Colour & tone"
EXAMPLES = (
    Pair("Golden hour", "mountains.jpg", "dandelions.jpg", "photo"),
    Pair("Autumn", "mountains.jpg", "red-panda.jpg", "reinhard"),
    Pair("Dusk", "river.jpg", "starry-night.jpg", "histogram"),
    Pair("Woodblock", "river.jpg", "great-wave.jpg", "histogram"),
    Pair("Drama", "mountains.jpg", "print.jpg", "two-scale"),
)


@dataclass(frozen=True, kw_only=True)
class _FileRequest(Request):
    original: Original
    suffix: str


class _GradedView(ResultView):
    """The download is as deep and as wide as the upload, and comes with its look."""

    def __init__(self, service: Service) -> None:
        self._look = gr.DownloadButton("Download LUT", visible=False, size="md", scale=0, min_width=150, render=False)
        super().__init__(service, "Add two pictures, or try an example.", extras=[self._look])

    def _save(self, request: Request, picture: Picture) -> Path:
        assert isinstance(request, _FileRequest)
        return storage.save_lossless(picture, f"{request.name}-stylized", request.original, request.suffix)

    def _deliver(self, request: Request, result: Result) -> Updates:
        updates = super()._deliver(request, result)
        if isinstance(request.styles[0], Look):
            return updates | {self._look: gr.update(visible=False)}
        look = fitting.fit(request.content.resized(result.picture.size), result.picture)
        path = look.save(storage.new_path(f"{request.name}-look{cube.SUFFIX}"))
        return updates | {self._look: gr.update(value=str(path), visible=True)}


def build(service: Service) -> None:
    intro("Borrow the light and colour of another picture, and keep them as a LUT. A 16-bit photo stays 16-bit.")
    with gr.Row():
        with inputs_column():
            with gr.Row():
                photo, reference = picture_input(service, "Your photo"), picture_input(service, "Reference")
            with gr.Accordion("Use a LUT in place of a reference", open=False):
                lut = gr.File(label="A .cube file", file_types=[cube.SUFFIX], height=130, elem_id="lut")
            button = gr.Button("Match", variant="primary", render=False)
            settings = Settings(methods.ranked("colour"), button, skip=["feather", "stroke_size", "finish", "portrait"])
        with result_column():
            shown = [one.example(photo, reference, {settings.method: one.method, lut: None}) for one in EXAMPLES]
            filled = examples(shown, [photo, reference, settings.method, lut])
            result = _GradedView(service)

    def take(values: Values) -> Request:
        path = storage.uploaded(values[photo], "photo")
        original = Original.read(path, "photo", deep=True, max_pixels=service.limits.pixels)
        style: Style
        if values[lut]:
            style = Look.load(storage.uploaded(values[lut], "LUT"))
        else:
            style = service.picture(values[reference], "reference")
        params = settings.params(values, for_pictures=not values[lut])
        suffix = ".tif" if format_of(path) == "TIFF" else ".png"
        return _FileRequest(original.picture, [style], params, name_of(values[photo]), original=original, suffix=suffix)

    # Only one of the two is ever filled, so that the page shows what will be used.
    reference.upload(lambda: None, None, lut, **INSTANT)
    lut.upload(lambda: None, None, reference, **INSTANT)
    result.connect([button.click, filled.then], {photo, reference, lut, *settings.inputs}, take)
