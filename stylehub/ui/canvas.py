"""A surface to paint on, with a named palette.

Gradio's editor has no names for colours, and sends the whole photo back through the browser's own encoder after
every change. This one keeps only the strokes, so a photo of any size or format keeps its pixels.
"""

from collections.abc import Mapping
from typing import Any

from stylehub.errors import PictureError
from stylehub.imaging.picture import Picture, Size
from stylehub.server import storage
from stylehub.server.service import Service
from stylehub.ui.form import PHOTO, Form
from stylehub.ui.inputs import File, Inputs
from stylehub.ui.markup import scripted

SIDE = 1024
_MARKUP = """
<div class="bar"><div class="palette" role="group" aria-label="Colours"></div>{selecting}</div>
<div class="easel"><div class="sheet"><canvas aria-label="Canvas"></canvas></div><p class="notice"></p></div>
<div class="tools">
  <button type="button" data-tool="brush">Brush</button>
  <button type="button" data-tool="box">Box</button>
  <button type="button" data-tool="eraser">Eraser</button>
  <input type="range" min="1" max="60" aria-label="Brush size">
  <button type="button" data-action="undo">Undo</button>
  <button type="button" data-action="clear">Clear</button>
</div>
"""


def canvas(
    form: Form,
    name: str,
    palette: Mapping[str, str],
    paper: tuple[Size, str] | None = None,
    *,
    tool: str = "brush",
    width: int = 30,
    selecting: str = "",
    **options: Any,
) -> str:
    """Returns its key. Without the size and colour of a `paper` it lies on the photo. `selecting` is more markup."""
    form.drawings.append(key := form.add(name, None))
    setup = {"key": key, "palette": list(palette.items()), "paper": paper, "tool": tool, "width": width}
    scripted("canvas.js", _MARKUP.format(selecting=selecting), setup=setup, elem_classes="canvas", **options)
    return key


def drawing(picture: Picture, on: File | None = None) -> dict[str, str | None]:
    """The value of a canvas. Strokes that are `on` a photo count only while it is the photo."""
    return {"strokes": storage.to_data_url(picture.fitted(SIDE, enlarge=False)), "on": on["id"] if on else None}


def painted(inputs: Inputs, key: str) -> Picture | None:
    value = inputs[key]
    return decode(inputs.service, value["strokes"]) if value and value["on"] in (None, inputs[PHOTO]["id"]) else None


def decode(service: Service, url: str | None) -> Picture | None:
    """What was painted, transparent elsewhere."""
    strokes = service.picture(url, "drawing") if url else None
    if strokes and max(strokes.size) > SIDE:
        raise PictureError(f"The drawing is larger than the canvas, which is {SIDE} pixels a side. Draw it again.")
    return strokes
