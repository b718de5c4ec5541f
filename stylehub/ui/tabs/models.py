"""The card of each model on offer. No markup in a card is run, and nothing that it names is loaded."""

from html import escape
from typing import Any

from markdown_it import MarkdownIt

from stylehub.hub import Model
from stylehub.methods import DEFAULT
from stylehub.server import storage
from stylehub.ui import links
from stylehub.ui.form import TAB, Form, Values
from stylehub.ui.markup import button, definitions, scripted, snippet
from stylehub.ui.styles import PAINTINGS, Chosen
from stylehub.ui.tabs import api, draw

TITLE = "Models"
_SCORES = {
    "style_gap": "How far its textures are from the painting's: 1 is an untouched photo, and lower is nearer",
    "motif_gap": "How far its shapes are from the painting's: lower is nearer",
    "domain_gap": "How far its results are from the collection: 1 is an untouched input, and lower is nearer",
    "domain_gap_l1_alone": "The domain gap of the same network, trained with no discriminator",
    "layout": "How much of the photo's layout is kept: 1 is all",
    "subject": "How well the photo's subject can still be recognised: 1 is fully",
    "training_l1": "The mean error of a pixel on its training pictures, from 0 to 1",
}
_MARKDOWN = MarkdownIt("js-default")  # with tables, and with raw HTML left as text


def _link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
    return str(renderer.renderToken(tokens, index, options, env))


_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("image", lambda *_: "")


def build(form: Form) -> None:
    modes = form.tabs("mode", "cards", elem_classes="modes")
    with form.tab(modes, "cards", "On this server"):
        models = sorted(
            form.service.models.values(),
            key=lambda one: (not one.card.tested, one.method == DEFAULT, not one.card.paints),
        )
        search = '<input type="search" aria-label="Search the models" placeholder="Search by name, painter or licence">'
        markup = f'{search}<p class="notice"></p><div class="cards">{"".join(map(_card, models))}</div>'
        scripted("models.js", markup, elem_id="models")
    with form.tab(modes, "api", api.TITLE):
        api.build(form)


def _trial(model: Model) -> Values | None:
    if model.card.input != "photo":
        return draw.opening(model)
    if model.card.network_spec.kind == "generator":
        return links.to_paint(Chosen.of(model))
    painting = {"paint.style": f"/{next(iter(PAINTINGS))}", "paint.method": DEFAULT}
    return {TAB: "paint"} | painting if model.name == DEFAULT else None


def _card(model: Model) -> str:
    card = model.card
    sample = f'<img src="{storage.url_of(model.sample.resolve())}" alt="Sample" loading="lazy">' if model.sample else ""
    terms = {
        "Licence": f"{card.license_name or card.license}, for the weights",
        "Trained on": card.training_data or "Not stated, so its terms are unknown",
    }
    facts = {
        "Credit": card.credit,
        **{
            name.replace("_", " ").capitalize(): f"{value:.3g}. {_SCORES.get(name, '')}".rstrip(". ")
            for name, value in card.scores.items()
        },
    }
    trial = button("Try it", "action primary", values) if (values := _trial(model)) else ""
    about = f"{model.name} · {model.method} · {model.size / 1e6:.1f} MB · {model.status}"
    return (
        f'<figure class="card">{sample}<figcaption><div class="title"><b>{escape(card.title)}</b>{trial}</div>'
        f"<code>{escape(about)}</code><p>{escape(card.summary)}</p>{definitions(terms)}{snippet(model.snippet)}"
        f'<details><summary>Scores, and the whole card</summary>{definitions(facts)}<div class="text">'
        f"{_MARKDOWN.render(card.text)}</div></details></figcaption></figure>"
    )
