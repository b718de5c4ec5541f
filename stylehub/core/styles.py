"""Telling what a caller means by a style."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from stylehub import hub
from stylehub.core import registry
from stylehub.core.params import MAX_STYLES, Spec
from stylehub.errors import ModelError, ParameterError, PictureError, suggest
from stylehub.files import expanded, identity
from stylehub.imaging import cube
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

Style = Picture | hub.Model | Look


def resolve(style_or_domain: Any) -> list[Style]:
    given = style_or_domain if isinstance(style_or_domain, list | tuple) else [style_or_domain]
    if not 1 <= len(given) <= MAX_STYLES:
        raise ParameterError(f"There are {len(given)} styles. Give from 1 to {MAX_STYLES}.")
    return [_resolve_one(one) for one in given]


def _resolve_one(style: Any) -> Style:
    if isinstance(style, hub.Model | Look):
        return style
    if isinstance(style, str | os.PathLike):
        if Path(style).suffix.lower() == cube.SUFFIX:
            return Look.load(style)
        if hub.names_a_model(style):
            return hub.resolve(style)
        # Not pathlib, which raises on a name that is too long.
        missing = not os.path.exists(expanded(style))  # noqa: PTH110
        if missing and not Path(style).suffix and "://" not in str(style):
            names = [model.name for model in hub.models()]
            raise ModelError(
                f"{str(style)!r:.80} is neither a file nor a catalogue model. {suggest(str(style), names)}"
            )
    picture = read(style, "style")
    if picture.alpha is not None and not picture.alpha.any():
        raise PictureError("The style picture is wholly transparent. Choose one with something in it.")
    return picture.filled()


def files_named(style_or_domain: Any, params: Mapping[str, Any]) -> list[Path]:
    """The files that a style and its parameters name: pictures, masks, checkpoints, and those in model folders."""
    specs = (spec for method in registry.available().values() for spec in method.options.specs())
    names = {"mask"} | {spec.name for spec in specs if _may_name_a_file(spec, params.get(spec.name))}
    return list(_files([style_or_domain, *(params[name] for name in sorted(names & params.keys()))]))


def _may_name_a_file(spec: Spec, value: Any) -> bool:
    is_choice = isinstance(value, str) and value in spec.choices
    return spec.kind in ("picture", "text") or (spec.or_picture and not is_choice)


def _files(value: Any) -> Iterator[Path]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _files(item)
    elif isinstance(value, str | os.PathLike) and identity(path := expanded(value)):
        yield from sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
