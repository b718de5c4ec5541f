"""Telling what a caller means by a style, and which method takes it."""

import os
from pathlib import Path
from typing import Any

from stylehub import hub, methods
from stylehub.core.method import Method
from stylehub.core.params import MAX_STYLES
from stylehub.errors import ModelError, ParameterError, PictureError, suggest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

Style = Picture | hub.Model


def resolve(style_or_domain: Any) -> list[Style]:
    given = style_or_domain if isinstance(style_or_domain, list | tuple) else [style_or_domain]
    if not 1 <= len(given) <= MAX_STYLES:
        raise ParameterError(f"There are {len(given)} styles. Give from 1 to {MAX_STYLES}.")
    return [_resolve_one(one) for one in given]


def _resolve_one(style: Any) -> Style:
    if isinstance(style, hub.Model):
        return style
    if isinstance(style, str | os.PathLike):
        if hub.names_a_model(style):
            return hub.resolve(style)
        # Not pathlib, which raises on a name that is too long or a home folder that is unknown.
        missing = not os.path.exists(os.path.expanduser(style))  # noqa: PTH110, PTH111
        if missing and not Path(style).suffix and "://" not in str(style):
            names = [model.name for model in hub.models()]
            raise ModelError(
                f"{str(style)!r:.80} is neither a file nor a catalogue model. {suggest(str(style), names)}"
            )
    picture = read(style, "style")
    if picture.alpha is not None and not picture.alpha.any():
        raise PictureError("The style picture is wholly transparent. Choose one with something in it.")
    return picture.filled()


def method_for(style: Style, name: str | None) -> Method:
    """The named method if it fits the style, else the style's own. A named method is never swapped for another."""
    if isinstance(style, Picture):
        method = methods.get(methods.DEFAULT if name is None else name)
        if method.takes != "picture":
            names = ", ".join(model.name for model in hub.models() if model.method == name)
            raise ParameterError(f"The method {name!r} takes a trained model, not a picture. Name one: {names}.")
        return method
    method = methods.get(style.method)
    if name is not None and methods.get(name) is not method:
        raise ParameterError(f"{style.name!r} is a {style.method} model, so {name!r} cannot run it. Leave method out.")
    if method.takes != "model":
        raise ParameterError(
            f"{style.name!r} is a {style.method} model, which has no style of its own. "
            "Give a picture as the style, and this model as the parameter `model`."
        )
    return method
