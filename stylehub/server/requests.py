"""What a visitor asks for, in a form that can cross to a GPU process, and what it will cost."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from stylehub import methods
from stylehub.api import Stylizer
from stylehub.core.compositing import render
from stylehub.core.params import Options, Spec
from stylehub.core.plan import Plan
from stylehub.core.progress import Progress, Reporter
from stylehub.core.styles import Style
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Picture, Size, check_size
from stylehub.server.limits import MAX_STYLES, Limits

_QUICK_SECONDS, _QUICK_RESULT_MEGAPIXELS = 3, 17


@dataclass(frozen=True)
class Request:
    content: Picture
    styles: list[Style]
    params: dict[str, Any] = field(default_factory=dict)
    name: str = "picture"
    exact: bool = False  # for a program, which reads no notes: what cannot be done as asked fails
    notes: tuple[str, ...] = ()  # for the visitor, if it is not what was asked for

    def on_cpu(self) -> Self:
        return replace(self, params=self.params | {"device": "cpu"})


class Result(NamedTuple):
    picture: Picture
    seconds: float
    note: str = ""  # for the visitor, if it was not made as planned


class Cost(NamedTuple):
    quick: bool
    cpu_seconds: float
    gains_from_gpu: bool  # enough to be worth a visitor's quota


def paint(requests: Sequence[Request], progress: Progress) -> Iterator[Result]:
    for request in requests:
        start, stylizer = time.perf_counter(), Stylizer(request.styles, **request.params)
        notes = list(request.notes)
        reporter = Reporter(progress if any(method.slow for method in stylizer.methods) else None, note=notes.append)
        picture = render(stylizer.plan, request.content, reporter)
        yield Result(picture, time.perf_counter() - start, " ".join(notes))


def open_specs(options: type[Options]) -> list[Spec]:
    """The parameters that a visitor may set. The other kinds can name a file, a repository or a device."""
    return [spec for spec in options.specs() if spec.kind not in ("text", "picture", "callback")]


def checked_plan(size: Size, styles: list[Style], params: dict[str, Any], limits: Limits) -> Plan:
    """Refuse what is wrong or too large, before it waits for a turn."""
    if len(styles) > MAX_STYLES:
        raise ParameterError(f"There are {len(styles)} styles. This server takes up to {MAX_STYLES} at once.")
    for spec in (spec for method in methods.available().values() for spec in method.options.specs() if spec.or_picture):
        if params.get(spec.name) not in (None, *spec.choices):  # any other text would be opened as a file
            raise ParameterError(f"On this server, {spec.name} is one of: {', '.join(spec.choices)}.")
    plan = Stylizer(styles, **params).plan
    check_size(plan.result_size(size), "result", limits.pixels)
    for part in plan.parts:
        most = round(limits.slow_megapixels * 1e6) if part.method.slow else limits.pixels
        check_size(plan.work_size(part, size), f"work_size of {part.method.name}", most)
    return plan


def cost_of(request: Request, limits: Limits) -> Cost:
    size = request.content.size
    plan = checked_plan(size, request.styles, request.params, limits)
    used, seconds = [part.method for part in plan.weighted_parts], plan.cpu_seconds(size)
    long = any(method.slow for method in used) or seconds > _QUICK_SECONDS
    large = math.prod(plan.result_size(size)) / 1e6 > _QUICK_RESULT_MEGAPIXELS
    gains = long and plan.common.device != "cpu" and any(method.neural for method in used)
    ready = all(model.ready for model in plan.models) and all(file.cached() for file in plan.downloads)
    return Cost(not long and not large and ready, seconds, gains)
