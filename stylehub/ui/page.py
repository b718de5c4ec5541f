"""The page: its tabs, its endpoint and its looks."""

from typing import Any

import gradio as gr
from gradio.themes import LocalFont

from stylehub.server.endpoint import add_endpoint
from stylehub.server.service import Service
from stylehub.ui.controls import INSTANT
from stylehub.ui.tabs import TABS
from stylehub.ui.widgets import ASSETS

_HEADER = "<h1>style<span>hub</span></h1><p>Give a photo the look of a painting, a painter or a season.</p>"


def build(service: Service) -> gr.Blocks:
    with gr.Blocks(title="stylehub", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(_HEADER, elem_id="masthead")
        with gr.Tabs(overflow_behavior="wrap", elem_id="tabs"):
            for tab in TABS:
                with gr.Tab(tab.TITLE, elem_id=tab.__name__.rpartition(".")[2]):
                    tab.build(service)
        add_endpoint(service)
        page.load(service.warm_up, **INSTANT)
    return page


def looks() -> dict[str, Any]:
    """Arguments for `launch`. The fonts come with Gradio, so the page asks no other server for anything."""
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
    return {
        "theme": theme,
        "css_paths": ASSETS / "style.css",
        "favicon_path": ASSETS / "icon.svg",
        "footer_links": ["api"],
    }
