"""`/stylize`, the one endpoint for remote callers."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import gradio as gr

from stylehub import methods
from stylehub.core.params import Common, Options
from stylehub.core.plan import OWN_ARGUMENTS
from stylehub.core.styles import Style
from stylehub.errors import ParameterError, StyleHubError
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.regions import NAMES, Name
from stylehub.server import storage
from stylehub.server.limits import MAX_STYLES
from stylehub.server.requests import Request, Result, open_specs
from stylehub.server.service import Service
from stylehub.server.workers import Task

Files = gr.FileData | list[gr.FileData] | None
ARGUMENTS = {
    "content": "The photo, as handle_file(path).",
    "style": f"A picture, as handle_file(path), or a list of up to {MAX_STYLES} to blend.",
    "model": f"In place of style: a model's name, or a list of up to {MAX_STYLES}. Beside style: a WCT model for it.",
    "method": f"The method for a style picture; {methods.DEFAULT} by default.",
    "mask": f"A picture whose white is restyled, or one of: {', '.join(NAMES)}. A list has one for each style.",
    "source": "For analogies: the style picture before its filter.",
    "params": "A dictionary of other parameters.",
}


def add_endpoint(service: Service) -> None:
    async def stylize(
        content: gr.FileData,
        style: Files = None,
        model: str | list[str] | None = None,
        method: str | None = None,
        mask: gr.FileData | str | list[gr.FileData | str] | None = None,
        source: gr.FileData | None = None,
        params: dict | None = None,
    ) -> AsyncIterator[gr.FileData]:
        def take() -> Request:
            given = _checked(params) | ({} if method in (None, "") else {"method": method})
            styles = _styles(service, style, model, given)
            if mask not in (None, ""):
                masks = [_mask(service, one) for one in _several(mask, "masks")]
                given["mask"] = masks if isinstance(mask, list) else masks[0]
            if source is not None:
                given["source"] = service.picture(source, "source")
            return Request(service.picture(content, "content"), styles, given, exact=True)

        def deliver(request: Request, result: Result) -> Path:
            if result.note:
                gr.Warning(result.note)
            return storage.save_lossless(result.picture, "stylized")

        run = Task(lambda on_step: service.paint(take, deliver, on_step))
        try:
            async for step in run:
                if step.preview is not None:
                    yield _file(storage.save_view(read(step.preview)))
            yield _file(run.future.result())
        except StyleHubError as error:
            raise gr.Error(str(error), print_exception=False) from None

    # Gradio reads this hint as the type of each output, and does not look inside an AsyncIterator.
    stylize.__annotations__["return"] = gr.FileData
    gr.api(stylize, api_name="stylize", api_description=_description(service), concurrency_id="jobs")


def _file(path: Path) -> gr.FileData:
    return gr.FileData(path=str(path), orig_name=path.name)


def _several(value: Any, what: str) -> list[Any]:
    items = value if isinstance(value, list) else [] if value in (None, "") else [value]
    if len(items) > MAX_STYLES:
        raise ParameterError(f"There are {len(items)} {what}. This server takes up to {MAX_STYLES} at once.")
    return items


def _mask(service: Service, value: Any) -> Picture | Name:
    if not isinstance(value, str) or not value.isalpha():
        return service.picture(value, "mask")
    return Name.parse(value)


def _styles(service: Service, style: Any, model: Any, params: dict[str, Any]) -> list[Style]:
    pictures: list[Style] = [service.picture(one, "style") for one in _several(style, "styles")]
    models = [service.model(name) for name in _several(model, "models")]
    if pictures and len(models) == 1 and methods.get(models[0].method).takes == "picture":
        params.setdefault("method", models[0].method)
        params["model"] = models.pop()
    if bool(pictures) == bool(models):
        raise ParameterError("Give either a picture as `style` or a name as `model`.")
    return [*pictures, *models]


def _checked(params: Any) -> dict[str, Any]:
    """Refuse every parameter that could name something on the server. The library judges the rest."""
    if not isinstance(params, dict | None):
        raise ParameterError('params must be a dictionary, such as {"strength": 0.7}.')
    closed = set(OWN_ARGUMENTS)
    declarations: list[type[Options]] = [Common, *(method.options for method in methods.available().values())]
    for options in declarations:
        closed |= options.model_fields.keys() - {spec.name for spec in open_specs(options)}
    for name in closed.intersection(params or {}):
        if name in ("method", "mask", "model", "source"):
            raise ParameterError(f"{name!r} cannot go in params. Give it as an argument of its own.")
        raise ParameterError(f"{name!r} is the server's to choose. Leave it out of params.")
    return dict(params or {})


def _description(service: Service) -> str:
    def names(options: type[Options]) -> str:
        return ", ".join(spec.name for spec in open_specs(options))

    takers = [method for method in methods.ranked() if method.takes == "picture"]
    return " ".join(
        [
            "Gives `content` the look of a `style` picture or of a `model`, and returns a PNG.",
            *(f"`{name}`: {text}" for name, text in ARGUMENTS.items()),
            f"Models: {', '.join(service.models)}.",
            f"`params` for every method: {names(Common)}.",
            *(f"For {method.name}: {names(method.options)}." for method in takers if open_specs(method.options)),
        ]
    )
