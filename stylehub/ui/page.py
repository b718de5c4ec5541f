"""The page: its tabs, its endpoint and its looks."""

from typing import Any

import gradio as gr
from gradio.themes import LocalFont

from stylehub.server.endpoint import add_endpoint
from stylehub.server.service import Service
from stylehub.ui.boxes import picture_box
from stylehub.ui.form import PHOTO, TAB, Form
from stylehub.ui.inputs import example
from stylehub.ui.markup import ASSETS, button
from stylehub.ui.tabs import TABS, camera

_HEADER = "<h1>style<span>hub</span></h1><p>Give a photo the look of a painting, a painter or a season.</p>"


def build(service: Service) -> tuple[gr.Blocks, dict[str, Any]]:
    """The page, and its arguments for `launch`."""
    form = Form(service)
    with gr.Blocks(title="stylehub", analytics_enabled=False, fill_width=True) as page:
        with gr.Row(elem_id="header"):
            gr.HTML(_HEADER, elem_id="masthead")
            picture_box(form, form.add(PHOTO, example("castle.jpg")), "Your photo", "photo", main=True, elem_id="photo")
            gr.HTML(button("Camera", sets=camera.OPEN, camera="start"), apply_default_css=False)
        tabs = form.tabs(TAB, "paint", elem_id="tabs")
        for tab in TABS:
            with form.tab(tabs, tab.__name__.rpartition(".")[2], tab.TITLE):
                tab.build(form)
        gr.HTML(
            button("Use via API", "link", {TAB: "models", "models.mode": "api"}),
            elem_id="footer",
            apply_default_css=False,
        )
        form.connect_controls()
        add_endpoint(service)
        page.load(service.warm_up, api_visibility="private", queue=False, show_progress="hidden")
    # Gradio's own page about the API is left out: its snippet names no files, and its recorder the page's own calls.
    return page, _looks() | {"head": _sheets() + form.script(), "footer_links": []}


def _sheets() -> str:
    """Not given as `css`, where Gradio splits each selector at its commas and so breaks `:is()`."""
    texts = ((ASSETS / f"{name}.css").read_text("utf-8") for name in ("page", "stage", "canvas", "cards"))
    return f"<style>{''.join(texts)}</style>"


def _looks() -> dict[str, Any]:
    """The fonts come with Gradio, so the page asks no other server for anything."""
    theme = gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="stone",
        radius_size="lg",
        font=[LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"],
        font_mono=[LocalFont("IBM Plex Mono", weights=(400,)), "monospace"],
    ).set(
        body_background_fill="#faf8f4",
        body_text_color_subdued="*neutral_500",
        block_title_text_color="*neutral_700",
        block_title_text_weight="600",
        input_background_fill="white",
        input_border_width="1px",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        checkbox_label_background_fill="*neutral_100",
        checkbox_label_background_fill_selected="*primary_100",
        checkbox_label_background_fill_selected_dark="*primary_900",
    )
    return {"theme": theme, "favicon_path": ASSETS / "icon.svg"}
