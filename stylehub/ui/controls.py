"""Controls, made from the declarations of the parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gradio as gr
from gradio.components import Component

from stylehub import methods
from stylehub.core.method import Method
from stylehub.core.params import Common, Options, Spec
from stylehub.errors import ParameterError
from stylehub.server.requests import open_specs

Values = Mapping[Component, Any]
_AUTOMATIC = "automatic"
_SHOWN = ("strength", "stroke_size", "portrait")  # the rest is folded away
_FIRST = ("preset", "like_to_like")  # among a method's own
APP_DEFAULTS = {"portrait": 1.0}  # where the page differs from Python
_LABELS = {
    "portrait": "Keep faces",
    "preserve_color": "Keep the photo's colours",
    "size": "Result size",
    "style_scale": "Style zoom",
    "tv_weight": "TV weight",
}


class Fields:
    """A control for each of some parameters."""

    def __init__(self, options: type[Options], only: Collection[str] | None = None, skip: Collection[str] = ()) -> None:
        specs = [spec for spec in open_specs(options) if spec.name not in skip and (only is None or spec.name in only)]
        # What a preset may change shows as automatic, since the control cannot know which preset will be chosen.
        specs = [replace(spec, default=None) if spec.follows_preset else spec for spec in specs]
        specs.sort(key=lambda spec: spec.name not in _FIRST)
        self._controls = {
            spec: _control(replace(spec, default=APP_DEFAULTS.get(spec.name, spec.default))) for spec in specs
        }
        self.inputs = set(self._controls.values())

    def params(self, values: Values) -> dict[str, Any]:
        """Only what differs from Python's defaults, so that presets and the methods' own choices fill in the rest."""
        read = {spec: _read(spec, values[control]) for spec, control in self._controls.items()}
        return {spec.name: value for spec, value in read.items() if value is not None and value != spec.default}


class Settings:
    """A choice of method if there are several, the main sliders, the button, and the rest folded away."""

    def __init__(
        self,
        offered: Sequence[Method] = (),
        button: gr.Button | None = None,
        *,
        extra: type[Options] = Options,
        skip: Collection[str] = (),
    ) -> None:
        self._offered = [method for method in offered if method.takes == "picture"]
        self.method = gr.Radio(
            [(method.title, method.name) for method in self._offered],
            value=self._offered[0].name if self._offered else None,
            info=self._offered[0].summary if self._offered else None,
            label="Method",
            visible=len(self._offered) > 1,
        )
        self._shared = [Fields(Common, only=_SHOWN, skip=skip)]
        if button:
            button.render()
        self._own, groups = {}, []
        with gr.Accordion("More settings", open=False):
            self._shared += [Fields(extra), Fields(Common, skip=[*_SHOWN, "weights", *skip])]
            for method in self._offered:
                with gr.Column(visible=method is self._offered[0]) as group:
                    self._own[method.name] = Fields(method.options, skip=skip)
                groups.append(group)
        self.inputs = {self.method}.union(*(fields.inputs for fields in (*self._shared, *self._own.values())))

        def show(name: str) -> list[Any]:
            visible = [gr.update(visible=method.name == name) for method in self._offered]
            return [gr.update(info=methods.get(name).summary), *visible]

        if len(self._offered) > 1:
            self.method.change(show, self.method, [self.method, *groups], **INSTANT)

    def params(self, values: Values, *, for_pictures: bool = True) -> dict[str, Any]:
        params = {name: value for fields in self._shared for name, value in fields.params(values).items()}
        if for_pictures and self._offered:
            name = methods.get(values[self.method]).name
            if name not in self._own:
                raise ParameterError(f"{name} is not offered here. Choose from: {', '.join(self._own)}.")
            params |= self._own[name].params(values) | {"method": name}
        return params


# For events that only rearrange the page.
INSTANT: dict[str, Any] = {"api_visibility": "private", "queue": False, "show_progress": "hidden"}


def _control(spec: Spec) -> Component:
    shared: dict[str, Any] = {
        "label": _LABELS.get(spec.name, spec.name.replace("_", " ").capitalize()),
        "info": spec.help,
    }
    choices = spec.choices or (True, False)
    if spec.kind == "bool" and spec.default is not None:
        return gr.Checkbox(spec.default, **shared)
    if spec.kind in ("bool", "choice"):
        words = [_AUTOMATIC] * (spec.default is None) + [_word(choice) for choice in choices]
        return (gr.Radio if len(words) <= 4 else gr.Dropdown)(words, value=_word(spec.default), **shared)
    if spec.kind == "list" and spec.choices:
        chosen = [_word(item) for item in spec.default or ()]
        return gr.Dropdown([_word(choice) for choice in choices], value=chosen, multiselect=True, **shared)
    if spec.kind != "list" and spec.default is not None and spec.low is not None and (spec.high or 1e9) <= 100:
        assert spec.high is not None
        step = 1 if spec.kind == "int" else 0.01 if spec.high <= 10 else 0.1
        return gr.Slider(spec.low, spec.high, spec.default, step=step, **shared)
    text = ", ".join(map(str, spec.default)) if isinstance(spec.default, tuple) else spec.default
    return gr.Textbox("" if text is None else str(text), placeholder=_AUTOMATIC, max_lines=1, **shared)


def _word(value: Any) -> str:
    return _AUTOMATIC if value is None else ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _read(spec: Spec, value: Any) -> Any:
    """A control's value as the parameter's. Numbers may stay text: the declaration parses them."""
    meanings = {_word(choice): choice for choice in spec.choices or (True, False)}
    if value in (None, "", [], _AUTOMATIC):
        return None
    if spec.kind == "list":
        items = value if isinstance(value, list) else str(value).replace(",", " ").split()
        return tuple(meanings.get(str(item), item) for item in items)
    return meanings.get(value, value.strip() or None) if isinstance(value, str) else value
