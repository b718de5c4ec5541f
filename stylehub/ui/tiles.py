"""Pictures to click, each of which sets some values. A style's tile shows the visitor's own photo in that style."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

from stylehub.errors import StyleHubError
from stylehub.imaging.picture import Picture
from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui.form import PHOTO, Form, Values
from stylehub.ui.inputs import Inputs
from stylehub.ui.markup import button, heading, scripted

_SIDE = 320


@dataclass(frozen=True)
class Tile:
    title: str
    sets: Values
    picture: Path | None
    inset: Path | None = None
    preview: Callable[[Inputs], Request] | None = None  # what to paint in place of `picture`


def tiles(form: Form, title: str, items: Sequence[Tile], *, folded: bool = False, strip: bool = False) -> None:
    def draw(inputs: Inputs, tile: Tile) -> Path:
        def paint() -> Picture:
            assert tile.preview is not None
            request = tile.preview(inputs)
            return form.service.paint_here(replace(request, content=request.content.fitted(_SIDE, enlarge=False)))

        return storage.thumbnail(inputs.photo_path, repr(tile.sets), paint)

    async def preview(data: Any) -> str | None:
        """The script asks for one at a time, and not ahead of a result."""
        inputs, tile = Inputs(form.service, {PHOTO: data[PHOTO]}), items[data["tile"]]
        try:
            return storage.url_of(await form.service.quick.run(lambda _: draw(inputs, tile)))
        except StyleHubError:  # the tile keeps its own picture, and a click on it says what is wrong
            return None

    if not items:
        return
    row = f'<div class="tiles{" strip" * strip}" role="group" aria-label="{escape(title)}">'
    row += "".join(_tile(index, tile) for index, tile in enumerate(items)) + "</div>"
    markup = f"<details><summary>{escape(title)}</summary>{row}</details>" if folded else heading(title) + row
    scripted("tiles.js", markup, server_functions=[preview])


def _tile(index: int, tile: Tile) -> str:
    shown = {kind: storage.url_of(path) for kind, path in (("whole", tile.picture), ("inset", tile.inset)) if path}
    images = "".join(f'<img class="{kind}" src="{url}" alt="" loading="lazy">' for kind, url in shown.items())
    inner = f'<span class="thumb">{images}</span><span>{escape(tile.title)}</span>'
    return button(inner, "tile", tile.sets, **({"preview": str(index)} if tile.preview else {}))
