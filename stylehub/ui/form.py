"""The page's one record of inputs: a flat dictionary that the browser keeps, and that every widget reads and writes.

The server keeps none of it. A job is sent the values that it needs, and an example, a link or an earlier result is
just some values to set. `assets/visit.js` is the other half.
"""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import gradio as gr
from gradio.blocks import Block

from stylehub.server.service import Service
from stylehub.ui.markup import ASSETS, scripted

Values = dict[str, Any]
Condition = tuple[str, Sequence[str]]  # a key, and the values at which the condition holds
PHOTO, TAB = "photo", "tab"


class Form:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.defaults: Values = {}
        self.drawings: list[str] = []  # the keys that Undo covers
        self.conditions: list[Condition] = []  # under which what is being built shows
        self.tab_name = ""
        self._counts_if: dict[str, list[Condition]] = {}
        self._shows_if: dict[str, Condition] = {}
        self._controls: dict[str, Block] = {}

    def add(self, name: str, default: Any, *conditions: Condition) -> str:
        """A new key of the tab being built. Its value counts only while all the conditions around it hold."""
        key = f"{self.tab_name}.{name}" if self.tab_name else name
        self.defaults[key], self._counts_if[key] = default, [*self.conditions, *conditions]
        return key

    def bind(self, name: str, control: Any) -> str:
        """A new key for one of Gradio's controls."""
        self._controls[key := self.add(name, control.value)] = control
        control.change(None, control, js=f"(value) => visit.entered({json.dumps(key)}, value)")
        return key

    @property
    def tab_keys(self) -> list[str]:
        """Those of the tab being built, and those that open it."""
        own = [key for key in self.defaults if key.startswith(f"{self.tab_name}.")]
        return [key for key, _ in self.conditions] + own

    @contextlib.contextmanager
    def only_if(self, condition: Condition | None) -> Iterator[None]:
        element = f"only-if-{len(self._shows_if)}"
        if condition is None:
            yield
            return
        self._shows_if[element] = condition
        with gr.Column(elem_id=element, min_width=0), self._under(condition):
            yield

    def tabs(self, name: str, first: str, **options: Any) -> tuple[gr.Tabs, str]:
        self._controls[key := self.add(name, first)] = tabs = gr.Tabs(overflow_behavior="wrap", **options)
        return tabs, key

    @contextlib.contextmanager
    def tab(self, tabs: tuple[gr.Tabs, str], name: str, title: str) -> Iterator[None]:
        (parent, key), outer, self.tab_name = tabs, self.tab_name, name
        with parent, gr.Tab(title, id=name) as tab, self._under((key, [name])):
            tab.select(None, js=f"() => visit.entered({json.dumps(key)}, {json.dumps(name)})")
            yield
        self.tab_name = outer

    def connect_controls(self) -> None:
        """Have Gradio's controls follow the values. Call it last."""
        messenger = scripted("controls.js", "", visible="hidden")
        messenger.input(None, None, list(self._controls.values()), js="() => visit.updates()")

    def script(self) -> str:
        setup = {
            "defaults": self.defaults,
            "countsIf": self._counts_if,
            "showsIf": self._shows_if,
            "drawings": self.drawings,
            "controls": {
                key: "selected" if isinstance(one, gr.Tabs) else "value" for key, one in self._controls.items()
            },
        }
        data = json.dumps(setup).replace("<", r"\u003c")
        return f"<script>window.visit = ((setup) => {{{(ASSETS / 'visit.js').read_text('utf-8')}}})({data})</script>"

    @contextlib.contextmanager
    def _under(self, condition: Condition) -> Iterator[None]:
        self.conditions = [*(outer := self.conditions), condition]
        yield
        self.conditions = outer
