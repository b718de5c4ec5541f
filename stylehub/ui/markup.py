"""Small pieces of the page. Whatever text goes in stays text."""

import json
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

ASSETS = Path(__file__).parent / "assets"


def scripted(script: str, markup: str, **options: Any) -> gr.HTML:
    """Fixed markup with behaviour. It goes in as data, because a template would run what a card's title holds."""
    source = (ASSETS / script).read_text("utf-8")
    return gr.HTML(html_template="${markup}", js_on_load=source, apply_default_css=False, markup=markup, **options)


def intro(text: str) -> None:
    gr.HTML(f"<p>{escape(text)}</p>", elem_classes="intro")


def heading(text: str) -> str:
    return f'<h2 class="caption">{escape(text)}</h2>'


def button(inner: str, kind: str = "action", sets: Mapping[str, Any] | None = None, **data: str) -> str:
    """`inner` is markup. A click gives the form the values in `sets`."""
    data |= {"set": json.dumps(sets)} if sets else {}
    attributes = "".join(f' data-{name}="{escape(value)}"' for name, value in data.items())
    return f'<button type="button" class="{kind}"{attributes}>{inner}</button>'


def definitions(terms: Mapping[str, str]) -> str:
    rows = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in terms.items() if text)
    return f"<dl>{''.join(rows)}</dl>"


def snippet(code: str) -> str:
    return f'<div class="snippet"><pre>{escape(code)}</pre>{button("Copy", "action copy")}</div>'
