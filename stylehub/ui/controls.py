"""Controls, made from the declarations of the parameters."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import gradio as gr
from gradio.components import Component

from stylehub.core.method import Method
from stylehub.core.params import Common, Options, Spec
from stylehub.errors import ParameterError
from stylehub.server.requests import open_specs
from stylehub.ui.boxes import picture_box
from stylehub.ui.form import Condition, Form, Values
from stylehub.ui.inputs import Inputs
from stylehub.ui.markup import intro
from stylehub.ui.wording import label

APP_DEFAULTS: dict[str, Any] = {"portrait": 1.0, "toning": None}  # where the page differs from Python
_AUTOMATIC = "automatic"
_SHOWN = ("strength", "stroke_size", "portrait", "toning")  # the rest is folded away
_FIRST = ("preset", "like_to_like")  # among a method's own
_CHOICES = {"toning": {"content": "the photo's colours", "style": "the reference's toning"}}
_SOURCE = "Add the style picture before its filter (optional)"


class Fields:
    """A control for each of some parameters: those that are `shown`, or those that are folded away."""

    def __init__(
        self, form: Form, options: type[Options], shown: bool, skip: Collection[str] = (), prefix: str = ""
    ) -> None:
        specs = [spec for spec in open_specs(options) if spec.name not in skip and (spec.name in _SHOWN) == shown]
        # What a preset may change shows as automatic, since the control cannot know which preset will be chosen.
        specs = [replace(spec, default=None) if spec.follows_preset else spec for spec in specs]
        specs.sort(key=lambda spec: spec.name not in _FIRST)
        self.keys = {
            spec: form.bind(
                prefix + spec.name, _control(replace(spec, default=APP_DEFAULTS.get(spec.name, spec.default)))
            )
            for spec in specs
        }

    def params(self, values: Values) -> dict[str, Any]:
        """Only what differs from a default, so that presets and the methods' own choices fill in the rest."""
        read = {spec: _read(spec, values[key]) for spec, key in self.keys.items()}
        return {
            spec.name: value
            for spec, value in read.items()
            if value is not None and (value != spec.default or spec.name in APP_DEFAULTS)
        }


class Settings:
    """A choice of method if there are several, the main sliders, and the rest folded away.

    `for_pictures` says when the style is a picture, which alone needs a method.
    """

    def __init__(
        self,
        form: Form,
        offered: Sequence[Method],
        for_pictures: Condition | None = None,
        *,
        extra: type[Options] = Options,
        skip: Collection[str] = (),
    ) -> None:
        self._offered = {method.name: method for method in offered if method.takes == "picture"}
        self._own: dict[str, list[Fields]] = {name: [] for name in self._offered}
        self._sources: dict[str, str] = {}
        choices = [(method.title, name) for name, method in self._offered.items()]
        with form.only_if(for_pictures):
            radio = gr.Radio(choices, value=choices[0][1], label="Method", visible=len(choices) > 1, interactive=True)
            self.method = form.bind("method", radio)
            for name, method in self._offered.items() if len(choices) > 1 else ():
                with form.only_if((self.method, [name])):
                    intro(method.summary)
                    self._own[name].append(Fields(form, method.options, True, skip, f"{name}."))
                    if "source" in method.options.model_fields:
                        self._sources[name] = form.add(f"{name}.source", None)
                        picture_box(form, self._sources[name], _SOURCE, "picture before the filter", optional=True)
        self._shared = [Fields(form, Common, True, skip)]
        with gr.Accordion("More settings", open=False):
            self._shared += [Fields(form, extra, False), Fields(form, Common, False, ["weights", *skip])]
            with form.only_if(for_pictures):
                for name, method in self._offered.items():
                    with form.only_if((self.method, [name])):
                        self._own[name].append(Fields(form, method.options, False, skip, f"{name}."))
        self.keys = {spec.name: key for fields in self._shared for spec, key in fields.keys.items()}

    def params(self, inputs: Inputs, *, for_pictures: bool = True) -> dict[str, Any]:
        name = inputs[self.method]
        if for_pictures and name not in self._offered:
            raise ParameterError("That method is not offered here. Choose another.")
        groups = self._shared + (self._own[name] if for_pictures else [])
        params = {name: value for fields in groups for name, value in fields.params(inputs.values).items()}
        if for_pictures and name in self._sources and (source := inputs[self._sources[name]]):
            params["source"] = inputs.picture(source, "picture before the filter")
        return params | ({"method": name} if for_pictures else {})


def _control(spec: Spec) -> Component:
    shared: dict[str, Any] = {
        "label": label(spec.name),
        "info": spec.help.replace("the content", "the photo"),
        "interactive": True,
    }
    choices = spec.choices or (True, False)
    if spec.kind == "bool" and spec.default is not None:
        return gr.Checkbox(spec.default, **shared)
    if spec.kind in ("bool", "choice"):
        words = [_AUTOMATIC] * (spec.default is None) + [_word(choice) for choice in choices]
        titled = [(_CHOICES.get(spec.name, {}).get(word, word), word) for word in words]
        return (gr.Radio if len(words) <= 4 else gr.Dropdown)(titled, value=_word(spec.default), **shared)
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
    """A control's value as the parameter's."""
    meanings = {_word(choice): choice for choice in spec.choices or (True, False)}
    if (value.strip() if isinstance(value, str) else value) in (None, "", [], _AUTOMATIC):
        return None
    if spec.kind == "list":
        items = value if isinstance(value, list) else str(value).replace(",", " ").split()
        return tuple(meanings.get(str(item), item) for item in items)
    return _number(spec, value) if spec.kind in ("int", "float") else meanings.get(str(value), value)


def _number(spec: Spec, value: Any) -> float:
    low, high = -float("inf") if spec.low is None else spec.low, spec.high or float("inf")
    try:
        if low <= (number := (int if spec.kind == "int" else float)(value)) <= high:
            return number
    except (TypeError, ValueError):
        pass
    span = f" from {low:.10g} to {high:.10g}" if spec.high else "" if spec.low is None else f" of {low:g} or more"
    raise ParameterError(f"“{label(spec.name)}” takes one {'whole ' * (spec.kind == 'int')}number{span}.")
