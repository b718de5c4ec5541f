"""Two ways in that Gradio leaves unbounded: the body of a request, and files given by address."""

import gradio as gr
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 16_000_000  # a camera frame or a drawing; pictures come as uploads


class BodyLimit:
    """Stop reading a request that is too large. Uploads are left to Gradio, which measures each file."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].endswith("/gradio_api/upload"):
            return await self._app(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY:
                raise HTTPException(
                    413, f"The request is past the limit of {MAX_BODY / 1e6:g} MB. Upload pictures as files."
                )
            return message

        await self._app(scope, counted, send)


def refuse_addresses() -> None:
    """Gradio would download an input given as a URL, whatever its size, before any handler could object."""

    async def refuse(url: str, cache_dir: str) -> str:
        raise gr.Error("This server does not fetch addresses. Download the file and upload it.", print_exception=False)

    gr.processing_utils.async_ssrf_protected_download = refuse
