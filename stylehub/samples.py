"""The picture on a model's card. It is made from the examples, since cards get published."""

from typing import Any

from stylehub import hub, methods
from stylehub.api import Stylizer
from stylehub.hub.catalogue import EXAMPLES
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

SIZE = 512


def sample_of(model: hub.Model, content: Picture | None = None) -> Picture | None:
    """None for a model that paints nothing, or takes a kind of drawing which only its owner has."""
    if model.card.network_spec.kind == "segmenter":
        return None
    method = methods.of_model(model)
    example = "landscape-sketch.png" if model.card.input == "sketch" else "castle.jpg"
    if content is None and method.category == "drawing" and model.card.input != "sketch":
        return None
    style = model if method.takes == "model" else EXAMPLES / "starry-night.jpg"
    params: dict[str, Any] = {} if style is model else {"model": model}
    stylizer = Stylizer(style, method=method.name, size=SIZE, device="cpu", **params)
    return stylizer.apply(content or read(EXAMPLES / example))
