"""Trained styles, one click each, on a photo or on the camera's picture."""

from html import escape
from typing import Any

import gradio as gr

from stylehub.errors import StyleHubError
from stylehub.server import storage
from stylehub.server.limits import CAMERAS
from stylehub.server.requests import Request
from stylehub.server.service import Service
from stylehub.ui.forms import photo_and_model
from stylehub.ui.widgets import RAW, inputs_column, intro, model_tiles, result_column

TITLE = "Gallery"
FRAME_SIZE = 640


def build(service: Service) -> None:
    intro("Famous styles, ready in an instant: one click restyles your photo, or your camera's live picture.")
    with gr.Tabs(elem_classes="modes"):
        with gr.Tab("Photo"):
            photo_and_model(service, service.models_of("style"), "Click a style", "red-panda.jpg")
        with gr.Tab("Live camera"):
            _camera(service)


def _camera(service: Service) -> None:
    with gr.Row():
        with inputs_column():
            camera = gr.Image(label="Camera", sources=["webcam"], streaming=True, height=320, elem_id="camera")
        with result_column():
            choice = model_tiles(service.models_of("style"), "Click a style")
            view = gr.Image(label="Live", interactive=False, buttons=["fullscreen"], elem_classes="result")

    async def restyle(frame: Any, name: str) -> Any:
        def take() -> Request:
            picture = service.picture(frame.get("url"), "camera's picture")
            # Frames are small, and a shared GPU takes longer to borrow than they take on the CPU.
            params = {"size": min(FRAME_SIZE, max(picture.size)), "finish": "smooth", "device": "cpu"}
            return Request(picture, [service.model(name)], params)

        if not frame:
            return gr.skip()
        try:
            return await service.paint(take, lambda request, result: str(storage.save_view(result.picture)))
        except StyleHubError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from None

    camera.stream(restyle, [camera, choice], view, stream_every=0.1, time_limit=60, concurrency_limit=CAMERAS, **RAW)
