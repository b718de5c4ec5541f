"""A surface to paint on, with a named palette.

Gradio's editor has no names for colours, and sends the whole photo back through the browser's own encoder after
every change. This one sends only the strokes, so a photo of any size or format keeps its pixels.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from stylehub.errors import PictureError, StyleHubError
from stylehub.imaging.picture import Picture, Size, fit
from stylehub.server import storage
from stylehub.server.service import Service
from stylehub.ui.widgets import RAW, scripted, view_of

SIDE = 1024
_MARKUP = """
<div class="bar"><div class="palette" role="group" aria-label="Colours"></div>{selecting}</div>
<div class="easel"><div class="sheet"><canvas aria-label="Canvas"></canvas></div><div class="notice"></div></div>
<div class="tools">
  <button type="button" data-tool="brush">Brush</button>
  <button type="button" data-tool="box">Box</button>
  <button type="button" data-tool="eraser">Eraser</button>
  <input type="range" min="1" max="60" aria-label="Brush size">
  <button type="button" data-action="undo">Undo</button>
  <button type="button" data-action="clear">Clear</button>
</div>
"""


def sheet(
    palette: Mapping[str, str],
    size: Size | None = None,
    *,
    paper: str = "transparent",
    backdrop: str | Path | None = None,
    strokes: Picture | None = None,
    tool: str = "brush",
    width: int = 30,
) -> dict[str, Any]:
    """The value of a canvas. With neither a size nor a backdrop it waits for a photo."""
    return {
        "palette": list(palette.items()),
        "size": size and fit(size, SIDE, enlarge=False),
        "paper": paper,
        "backdrop": backdrop and storage.url_of(Path(backdrop)),
        "photo": backdrop and {"path": str(backdrop)},
        "strokes": strokes and storage.to_data_url(strokes.fitted(SIDE, enlarge=False)),
        "tool": tool,
        "width": width,
    }


def canvas(value: dict[str, Any], elem_id: str, selecting: str = "", **options: Any) -> gr.HTML:
    """Its `input` event follows each stroke. `selecting` is the markup of the tools that select."""
    markup = _MARKUP.format(selecting=selecting)
    return scripted("canvas.js", markup, value, elem_id=elem_id, elem_classes="canvas", **options)


def follow(
    service: Service, surface: gr.HTML, photo: gr.Image, palette: Mapping[str, str], tool: str = "brush"
) -> None:
    """Lay each photo that is uploaded under a clean canvas."""

    async def lay(picture: Any) -> Any:
        try:
            view = await service.quick.run(lambda _: view_of(service, picture, "photo"))
        except StyleHubError:  # the photo's own box says what is wrong
            view = None
        return gr.update(value=sheet(palette, backdrop=view, tool=tool))

    gr.on([photo.upload, photo.clear], lay, photo, surface, concurrency_id="jobs", trigger_mode="always_last", **RAW)


def strokes(service: Service, value: Any) -> Picture | None:
    """What was painted, transparent elsewhere."""
    url = value.get("strokes") if isinstance(value, dict) else None
    painted = service.picture(url, "drawing") if url else None
    if painted and max(painted.size) > SIDE:
        raise PictureError(f"The drawing is larger than the canvas, which is {SIDE} pixels a side. Draw it again.")
    return painted
