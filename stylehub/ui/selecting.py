"""A canvas on which a click selects the thing under it, and a button a region by name."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from stylehub.errors import ParameterError
from stylehub.imaging.picture import Picture, Pixels, resize, size_of
from stylehub.regions import Name
from stylehub.server import storage
from stylehub.server.selection import Pending, Selector
from stylehub.server.service import Service
from stylehub.ui import canvas
from stylehub.ui.form import Form
from stylehub.ui.wording import notice

_MARKUP = """
<div class="tools">
  <button type="button" data-tool="select" title="Click to select, drag to brush">Select</button>
  <button type="button" data-tool="remove" title="Click to take away, drag to erase">Remove</button>
</div>
<div class="tools" role="group" aria-label="Regions">
  <button type="button" data-region="sky">Sky</button>
  <button type="button" data-region="person">People</button>
  <button type="button" data-region="background">Background</button>
</div>
"""
_Share = Annotated[float, Field(ge=0, lt=1)]


class _Question(BaseModel):
    """What canvas.js sends."""

    photo: Any = None
    strokes: str | None = Field(None, pattern="^data:")
    place: tuple[_Share, _Share] | Name
    avoid: list[tuple[_Share, _Share]] = Field([], max_length=32)
    remove: bool = False


def canvas_that_selects(form: Form, name: str, palette: Mapping[str, str]) -> str:
    service = form.service
    selector = Selector(service, canvas.SIDE)

    async def select(data: Any) -> dict[str, Any]:
        """The script calls this itself, which spares a click the queue's delays. The pools still bound the work."""
        try:
            question = _parsed(data)
            if not isinstance(question.place, Name):
                thing = await selector.thing_at(question.photo, question.place, question.avoid)
            elif not (thing := await selector.region(question.photo, question.place)).any():
                return {"absent": True, "notice": {"text": question.place.absence}}
            return await service.quick.run(lambda _: _patch(service, question, thing))
        except Pending as pending:
            return {"pending": True, "notice": {"text": pending.doing, "share": pending.share}}
        except Exception as error:
            return {"notice": notice(error)}

    return canvas.canvas(form, name, palette, tool="select", selecting=_MARKUP, server_functions=[select])


def _parsed(data: Any) -> _Question:
    try:
        return _Question.model_validate(data)
    except ValidationError:
        raise ParameterError("The server did not understand that click. Reload the page.") from None


def _patch(service: Service, question: _Question, thing: Pixels) -> dict[str, str]:
    """The thing, to lay over the strokes, and the slivers that it would leave beside them, to lay under."""
    from stylehub.regions.clicks import seam

    strokes = canvas.decode(service, question.strokes)
    opacity = (
        np.zeros_like(thing) if strokes is None or strokes.alpha is None else resize(strokes.alpha, size_of(thing))
    )
    slivers = seam(thing > 250, opacity < 5 if question.remove else opacity > 250).view(np.uint8) * 255
    black = np.zeros((*thing.shape, 3), np.uint8)
    return {name: storage.to_data_url(Picture(black, mask)) for name, mask in (("thing", thing), ("seam", slivers))}
