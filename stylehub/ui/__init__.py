"""The Gradio app and its `/stylize` endpoint."""

from stylehub.ui.app import serve

__all__ = ["serve"]
