"""The job of a tab that makes one picture: a preview at every change, and the full size when it is wanted."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from stylehub import methods
from stylehub.core.method import Method
from stylehub.core.params import Common
from stylehub.imaging import cube, fitting
from stylehub.imaging.listing import format_of
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Size, fit_extent
from stylehub.imaging.reading import read
from stylehub.server import gpu, storage
from stylehub.server.requests import Request, Result, checked_plan
from stylehub.server.workers import OnStep, Step
from stylehub.ui import links
from stylehub.ui.form import PHOTO, Values
from stylehub.ui.inputs import PREVIEW_EXTENT, Inputs, file_value
from stylehub.ui.markup import button
from stylehub.ui.stage import DOWNLOAD, Question, View
from stylehub.ui.styles import Chosen

_SETTLING_SECONDS = 0.7  # before a slow method starts, in case the visitor goes on changing things


class Still(NamedTuple):
    """What a tab's values ask for."""

    request: Request  # on the reduced photo
    styles: Sequence[Chosen]
    variations: Mapping[str, Values] = MappingProxyType({})  # by title


class _Planned(NamedTuple):
    still: Still
    size: Size  # of the download
    slow: Method | None


@dataclass(frozen=True)
class StillJob:
    take: Callable[[Inputs], Still]
    of_photo: bool = True  # else the content is a drawing
    deep: bool = False  # the download has the photo's depth and profile
    lut: bool = False  # and its look can be downloaded too

    async def __call__(self, question: Question, inputs: Inputs, on_step: OnStep) -> View:
        planned = await inputs.service.quick.run(lambda _: self._plan(inputs))
        if question.action == "vary":
            return await self._vary(inputs, planned.still.variations, on_step)
        if question.action == "full" or (planned.slow and question.action == "run"):
            return await self._full(inputs, planned, {}, on_step)
        if planned.slow is None:
            return await self._preview(inputs, planned, on_step)
        draft: View = {}
        if planned.slow.category == "painting":
            draft = await self._preview(inputs, _quick(planned), on_step)
            draft["text"] = f"A quick version, by another method. {planned.slow.title} comes next."
        if gpu.SHARED:  # each run spends some of the visitor's quota
            return draft | {"offer": "Refine"} if draft else {"offer": "Start", "text": "Ready."}
        on_step(Step(preview=draft.copy))
        await asyncio.sleep(_SETTLING_SECONDS)
        return await self._full(inputs, planned, draft, on_step)

    def _plan(self, inputs: Inputs) -> _Planned:
        request = (still := self.take(inputs)).request
        size = inputs.photo.full_size if self.of_photo else request.content.size
        plan = checked_plan(size, request.styles, request.params, inputs.service.limits)
        slow = (part.method for part in plan.parts if part.method.slow)
        return _Planned(still, plan.result_size(size), next(slow, None))

    async def _preview(self, inputs: Inputs, planned: _Planned, on_step: OnStep) -> View:
        def deliver(_: Request, result: Result) -> View:
            text = "Done in {:.2f} s. The download has {} by {} pixels.".format(result.seconds, *planned.size)
            return self._view(inputs, planned, result, text)

        request, side = planned.still.request, min(max(planned.size), max(fit_extent(planned.size, PREVIEW_EXTENT)))
        request = replace(request, params=request.params | {"size": side})
        return await inputs.service.paint(lambda: request, deliver, lambda step: on_step(replace(step, preview=None)))

    async def _full(self, inputs: Inputs, planned: _Planned, draft: View, on_step: OnStep) -> View:
        service = inputs.service

        def take() -> Request:
            request = self.take(replace(inputs, full=True)).request
            if not self.of_photo:
                return request
            original = Original.read(inputs.photo_path, "photo", deep=self.deep, max_pixels=service.limits.pixels)
            return replace(request, content=original.picture, original=original)

        def deliver(request: Request, result: Result) -> View:
            picture, name = result.picture, self._name(inputs, planned)
            text = "Done: {} by {} pixels in {:.2f} s.".format(*picture.size, result.seconds)
            view = self._view(inputs, planned, result, text)
            suffix = ".tif" if self.deep and format_of(inputs.photo_path) == "TIFF" else ".png"
            path = storage.save_lossless(picture, name, request.original, suffix)
            view["files"] = {"picture": file_value(path) | {"url": view["picture"], "href": storage.url_of(path)}}
            if self.lut:
                look = fitting.fit(request.content.resized(picture.size), picture)
                path = look.save(storage.new_path(name + cube.SUFFIX))
                view["files"]["lut"] = file_value(path) | {"href": storage.url_of(path)}
            return view

        def show(step: Step) -> View:
            text = f"{planned.slow.title}: step {step.done} of {step.total}" if planned.slow and step.total else None
            view: View = draft | {"text": text or "Making the full size, or waiting for a turn…"}
            # The first steps are coarser than the quick version.
            if step.preview is not None and (not draft or step.done > 0.6 * step.total):
                view["picture"] = storage.view_url(read(step.preview))
            return view

        return await service.paint(take, deliver, lambda step: on_step(replace(step, preview=partial(show, step))))

    async def _vary(self, inputs: Inputs, variations: Mapping[str, Values], on_step: OnStep) -> View:
        def plan(changes: Values, _: object) -> _Planned:
            return self._plan(inputs.changed(changes))

        more: list[tuple[Values, View]] = []
        for title, changes in variations.items():
            so_far: View = {"more": more.copy(), "text": "Making variations…"}
            on_step(Step(len(more), len(variations), so_far.copy))
            planned = await inputs.service.quick.run(partial(plan, changes))
            more.append((changes, await self._preview(inputs.changed(changes), planned, on_step) | {"title": title}))
        return {"more": more, "text": "Done. The variations are among this visit's results."}

    def _view(self, inputs: Inputs, planned: _Planned, result: Result, text: str) -> View:
        styles = planned.still.styles
        actions = [button("Download LUT", file="lut")] * self.lut
        actions += [button("Variations", action="vary")] * bool(planned.still.variations and not planned.slow)
        return {
            "title": ", ".join(style.title for style in styles),
            "text": f"{text} {result.note}".strip(),
            "picture": storage.view_url(result.picture),
            "before": inputs[PHOTO]["url"] if self.of_photo else "",
            "offer": "",
            "download": DOWNLOAD,
            "actions": "".join(actions) + links.onward(inputs, styles[0] if self.of_photo else None),
        }

    def _name(self, inputs: Inputs, planned: _Planned) -> str:
        method = planned.still.request.params.get("method")
        words = [inputs.photo_path.stem] * self.of_photo + [style.name for style in planned.still.styles]
        return file_name(*words, *([method] if method not in (None, methods.DEFAULT) else []))


def file_name(*words: str) -> str:
    """Short enough for any file system, however often a result has become the photo."""
    parts = (re.sub(r"[^\w-]+", "-", word).encode()[:40].decode(errors="ignore").strip("-") for word in words)
    return "-".join(filter(None, parts)) or "stylized"


def _quick(planned: _Planned) -> _Planned:
    """The same by the default method."""
    request, kept = planned.still.request, {"mask", "style_scale", *Common.model_fields} - {"work_size"}
    params = {name: value for name, value in request.params.items() if name in kept}
    return planned._replace(still=planned.still._replace(request=replace(request, params=params)))
