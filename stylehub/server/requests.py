"""What a visitor asks for, in a form that can cross to a GPU process, and what it will cost."""

import bisect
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
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Picture, Size, fit
from stylehub.server.limits import MAX_STYLES, Limits

_QUICK_SECONDS, _QUICK_RESULT_MEGAPIXELS = 3, 17


@dataclass(frozen=True)
class Request:
    content: Picture
    styles: list[Style]
    params: dict[str, Any] = field(default_factory=dict)
    original: Original | None = None  # the content's file, whose depth and profile a download keeps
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
    common = plan.common
    _check_size(size, "size", common.size or max(size), limits.pixels)
    for part in plan.parts:
        method = part.method
        most = min(limits.slow_megapixels * 1e6 if method.slow else limits.pixels, method.max_work_pixels or math.inf)
        if common.work_size:  # before the plan does, whose higher limit would suggest a size that is refused here
            growth = common.stroke_size ** -method.stroke_powers[0] if part.paints else 1
            _check_size(size, "work_size", common.work_size, most, max(growth, 1))
        elif math.prod(work := plan.work_size(part, size)) > most:
            _check_size(work, "work_size", max(work), most)
    return plan


def _check_size(shape: Size, parameter: str, side: int, most: float, growth: float = 1) -> None:
    width, height = fit(shape, side * growth)
    if width * height > most:
        fitting = bisect.bisect(range(side), most, key=lambda one: math.prod(fit(shape, one * growth))) - 1
        raise ParameterError(
            f"{width}x{height} is past this server's limit of {most / 1e6:g} megapixels. "
            f"Use a {parameter} of {fitting} or less."
        )


def cost_of(request: Request, limits: Limits) -> Cost:
    size = request.content.size
    plan = checked_plan(size, request.styles, request.params, limits)
    used, seconds = [part.method for part in plan.weighted_parts], plan.cpu_seconds(size)
    long = any(method.slow for method in used) or seconds > _QUICK_SECONDS
    large = math.prod(plan.result_size(size)) / 1e6 > _QUICK_RESULT_MEGAPIXELS
    gains = long and plan.common.device != "cpu" and any(method.neural for method in used)
    return Cost(not long and not large, seconds, gains)
