"""Where the finish gets a style's marks."""

import functools
from collections.abc import Callable

from stylehub.core.method import Job, Method, Setup
from stylehub.finish import swatch
from stylehub.finish.example import Example
from stylehub.hub import Model
from stylehub.imaging.picture import Picture


def examples(method: Method, setup: Setup, coloured: bool) -> Callable[[int], list[Example]]:
    """Given a result's extent, the examples to finish it from."""
    pictures = setup.pictures or [_painted_swatch(method, setup.model, setup.device)]
    scale = getattr(setup.options, "style_scale", 1)
    return functools.lru_cache(3)(lambda extent: [Example(one, extent * scale, coloured) for one in pictures])


@functools.lru_cache(16)
def _painted_swatch(method: Method, model: Model, device: str | None) -> Picture:
    paint = method.prepare(Setup([], model, method.options.parse({}), device))
    painted = paint(Job(Picture(swatch.draw()[0]), [1.0], None, 1.0, 0, lambda *step: None))
    return Picture(swatch.in_oil(painted) if model.card.medium == "oil" else swatch.on_paper(painted))
