"""The Gradio app and its `/stylize` endpoint."""

from stylehub.ui.server import serve

__all__ = ["serve"]
