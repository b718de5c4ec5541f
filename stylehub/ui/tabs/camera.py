"""The camera's picture, restyled frame after frame. A still becomes the photo."""

from typing import Any

import gradio as gr

from stylehub.server import storage
from stylehub.server.requests import Request
from stylehub.ui.form import TAB, Form, Values
from stylehub.ui.markup import button, intro, scripted
from stylehub.ui.styles import StyleChoice
from stylehub.ui.wording import notice

TITLE = "Live camera"
OPEN = {TAB: "video", "video.mode": "camera"}
FRAME_SIZE = 640
_MARKUP = f"""
<div class="screen">
  <div class="frame"><div class="pair"><img class="after" alt="The camera's picture, restyled"></div></div>
  <div class="line">
    <p class="notice status"></p>
    {button("Start the camera", "action primary", OPEN, camera="start")}
    {button("Keep a still", "action primary", camera="still")}
    {button("Flip", camera="flip")}{button("Stop", camera="stop")}
  </div>
</div>
"""


def build(form: Form) -> None:
    service = form.service

    def restyle(data: Any) -> str:
        picture = service.picture(data["frame"], "camera's picture")
        params = {"size": min(FRAME_SIZE, max(picture.size)), "finish": "smooth"}
        request = Request(picture, [service.model(data["style"])], params)
        return storage.to_data_url(service.paint_here(request), ".jpg")

    async def frame(data: Any) -> Values:
        """The script calls this itself, which spares a frame the queue's delays. Nothing is written to disk."""
        try:
            return {"picture": await service.live.run(lambda _: restyle(data))}
        except Exception as error:
            return {"notice": notice(error)}

    with gr.Column(elem_classes="workspace"):
        with gr.Column(elem_classes="controls"):
            intro("A still has the camera's full resolution, and opens in Paint as your photo.")
            models = [model for model in service.models_of("style", "collection") if model.card.tested]
            choice = StyleChoice(form, "style", models, {})
            choice.gallery(previews=False)
        setup = {"style": choice.key, "conditions": form.conditions, "side": FRAME_SIZE}
        scripted("camera.js", _MARKUP, setup=setup, server_functions=[frame], elem_classes="stage")
