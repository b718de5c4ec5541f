"""Command-line flags, derived from the one declaration of each parameter."""

import argparse
import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import PydanticUndefined

from stylehub import methods
from stylehub.core.method import Method
from stylehub.core.params import Common, Options, Spec

_METAVARS = {"int": "N", "float": "X", "picture": "FILE", "text": "TEXT", "list": "VALUE"}


def add_flags(parser: argparse._ActionsContainer, options_class: type[Options]) -> None:
    """Add a flag for each parameter: `work_size` becomes `--work-size`."""
    for spec in typeable(options_class):
        add_flag(parser, spec, describe(spec))


def add_method_flags(parser: argparse.ArgumentParser, offered: Iterable[Method]) -> None:
    """One flag for each name, listed under the methods that have it."""
    takers: dict[str, dict[str, Spec]] = defaultdict(dict)
    for method in offered:
        for spec in typeable(method.options):
            takers[spec.name][method.name] = spec
    groups = {title: parser.add_argument_group(title) for title in sorted({", ".join(one) for one in takers.values()})}
    for specs in takers.values():
        texts: dict[str, list[str]] = defaultdict(list)
        for name, spec in specs.items():
            texts[describe(spec)].append(name)
        help_text = ". ".join(
            f"{', '.join(names)}: {text}" if len(texts) > 1 else text for text, names in texts.items()
        )
        choices = tuple(dict.fromkeys(choice for spec in specs.values() for choice in spec.choices))
        add_flag(groups[", ".join(specs)], replace(spec, choices=choices), help_text)


def typeable(options_class: type[Options]) -> list[Spec]:
    return [spec for spec in options_class.specs() if spec.kind != "callback"]


def given(args: argparse.Namespace, options_class: type[Options]) -> dict[str, Any]:
    """The parameters whose flags were typed, ready for `options_class.parse`, which checks them."""
    return {name: getattr(args, name) for name in options_class.model_fields if hasattr(args, name)}


def given_to_methods(args: argparse.Namespace) -> dict[str, Any]:
    declarations: list[type[Options]] = [Common, *(method.options for method in methods.available().values())]
    return {name: value for options in declarations for name, value in given(args, options).items()}


def add_flag(parser: argparse._ActionsContainer, spec: Spec, help_text: str) -> None:
    settings: dict[str, Any] = {"default": argparse.SUPPRESS, "help": help_text.replace("%", "%%")}
    if spec.kind == "bool":
        settings["action"] = argparse.BooleanOptionalAction
    else:
        words = [*map(_spell, spec.choices), *["FILE"] * spec.or_picture]
        settings |= {
            "action": _Value,
            "const": spec,
            "nargs": "+" if spec.kind == "list" else None,
            "metavar": _METAVARS.get(spec.kind) or f"{{{','.join(words)}}}",
        }
    parser.add_argument(f"--{spec.name.replace('_', '-')}", **settings)


def describe(spec: Spec) -> str:
    notes = []
    if spec.low is not None and spec.high is not None:
        notes.append(f"{spec.low:.10g} to {spec.high:.10g}")
    if spec.kind == "list" and spec.choices:
        notes.append(f"any of {', '.join(map(_spell, spec.choices))}")
    if spec.default not in (None, PydanticUndefined, ()):
        notes.append(f"default {_spell(spec.default)}")
    return f"{spec.help} ({'; '.join(notes)})" if notes else spec.help


class _Value(argparse.Action):
    """Reads text as the parameter's type where it can. What it cannot, the parameter's own check explains."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        spec: Spec = self.const
        if spec.kind == "list":
            value: Any = [_read(item, spec) for text in values for item in text.split(",") if item]
        else:
            value = _read(values, spec)
        setattr(namespace, self.dest, value)


def _read(text: str, spec: Spec) -> Any:
    if spec.choices:
        return next((choice for choice in spec.choices if _spell(choice).lower() == text.lower()), text)
    if spec.kind in ("int", "float"):
        with contextlib.suppress(ValueError):
            return int(text) if spec.kind == "int" else float(text)
    return text


def _spell(value: Any) -> str:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(_spell, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
