"""Where Gradio's server is not fit as it comes: large requests, cancels, files given by address, and ZeroGPU."""

import asyncio
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import gradio as gr
from gradio.data_classes import CancelBody
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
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


class CancelOne:
    """Make a cancel stop only the job that it names.

    Gradio stops every job that the same client has sent to the endpoint, and the others then never get an answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not scope["path"].endswith("/gradio_api/cancel"):
            return await self._app(scope, receive, send)
        try:
            body = CancelBody.model_validate_json(await Request(scope, receive).body())
        except (ValidationError, HTTPException):
            return await PlainTextResponse("The request names no job.", 422)(scope, receive, send)
        for task in asyncio.all_tasks():
            if task.get_name().startswith(f"{body.session_hash}_") and task.get_name().endswith(f">{body.event_id}"):
                task.cancel()
                await asyncio.wait([task])

        async def for_no_endpoint() -> Message:
            return {"type": "http.request", "body": body.model_copy(update={"fn_index": -1}).model_dump_json().encode()}

        await self._app(scope, for_no_endpoint, send)


def refusing_addresses() -> AbstractContextManager[Any]:
    """Gradio would download an input given as a URL, whatever its size, before any handler could object."""

    async def refuse(url: str, cache_dir: str) -> str:
        raise gr.Error("This server does not fetch addresses. Download the file and upload it.", print_exception=False)

    return patch.object(gr.processing_utils, "async_ssrf_protected_download", refuse)


def wrapping_requests() -> AbstractContextManager[Any]:
    """Gradio gives a component's server function a bare request where it promises its own, and ZeroGPU fails on it."""

    def with_locals(*arguments: Any, request: Request | gr.Request | None, **named: Any) -> Any:
        return own(*arguments, request=gr.Request(request) if isinstance(request, Request) else request, **named)

    own: Any = gr.utils.get_function_with_locals
    return patch.object(gr.utils, "get_function_with_locals", with_locals)
