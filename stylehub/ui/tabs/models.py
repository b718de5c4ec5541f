"""The card of each model on offer. Whatever a card says is shown as text."""

from html import escape

import gradio as gr

from stylehub.hub import Model
from stylehub.methods import DEFAULT
from stylehub.server import storage
from stylehub.server.service import Service
from stylehub.ui.widgets import intro

TITLE = "Models"


def build(service: Service) -> None:
    intro("The models on this server, and how to call each from Python.")
    models = sorted(
        service.models.values(), key=lambda model: (not model.card.tested, model.method != DEFAULT, model.method)
    )
    gr.HTML(f'<div class="cards">{"".join(map(_card, models))}</div>', elem_id="models")


def _card(model: Model) -> str:
    card = model.card
    sample = f'<img src="{storage.url_of(model.sample.resolve())}" alt="Sample" loading="lazy">' if model.sample else ""
    facts = {
        "Method": model.method,
        "Licence": card.license,
        "Size": f"{model.size / 1e6:.1f} MB",
        **{name.replace("_", " ").capitalize(): f"{value:.3g}" for name, value in card.scores.items()},
        "Credit": card.credit,
        "Status": model.status,
    }
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in facts.items() if value)
    return (
        f'<figure class="card">{sample}<figcaption><b>{escape(card.title)}</b> <code>{escape(model.name)}</code>'
        f"<p>{escape(card.summary)}</p><dl>{rows}</dl><pre>{escape(model.snippet)}</pre>"
        f"<details><summary>The whole card</summary><pre>{escape(card.text)}</pre></details></figcaption></figure>"
    )
