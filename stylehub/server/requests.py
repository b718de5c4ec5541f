"""What a visitor asks for, in a form that can cross to a GPU process."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

from stylehub import hub, methods
from stylehub.api import Progress, Stylizer
from stylehub.core.params import Options, Spec
from stylehub.core.styles import Style
from stylehub.errors import ParameterError
from stylehub.hub import Model
from stylehub.imaging.picture import Picture, Size
from stylehub.imaging.reading import check_size
from stylehub.server.limits import MAX_STYLES, Limits

# Up to these sizes a one-pass job takes about a second on two cores.
_QUICK_WORK_MEGAPIXELS, _QUICK_RESULT_MEGAPIXELS = 4.2, 17


@dataclass(frozen=True)
class Cost:
    slow: bool
    gpu_seconds: int  # what to reserve; 0 for a job that needs no GPU


@dataclass(frozen=True)
class Request:
    content: Picture
    styles: list[Style]
    params: dict[str, Any] = field(default_factory=dict)
    name: str = "picture"

    def __call__(self, progress: Progress) -> tuple[Picture, float]:
        """The result, and the seconds that it took."""
        start = time.perf_counter()
        stepwise = any(methods.get(name).slow for name in self._method_names())
        result = Stylizer(self.styles, progress=progress if stepwise else None, **self.params).apply(self.content)
        return result, time.perf_counter() - start

    def _method_names(self) -> list[str]:
        for_pictures = self.params.get("method") or methods.DEFAULT
        return [style.method if isinstance(style, Model) else for_pictures for style in self.styles]


def open_specs(options: type[Options]) -> list[Spec]:
    """The parameters that a visitor may set. The other kinds can name a file, a repository or a device."""
    return [spec for spec in options.specs() if spec.kind not in ("text", "picture")]


def appraise(size: Size, styles: list[Style], params: dict[str, Any], limits: Limits) -> Cost:
    """Refuse what is wrong or too large before it waits for a turn, and say what the rest will take."""
    if len(styles) > MAX_STYLES:
        raise ParameterError(f"There are {len(styles)} styles. This server takes up to {MAX_STYLES} at once.")
    stylizer = Stylizer(styles, **params)
    check_size(stylizer.result_size(size), "result", limits.pixels)
    slow, seconds = math.prod(stylizer.result_size(size)) / 1e6 > _QUICK_RESULT_MEGAPIXELS, 0.0
    slow |= not all(style.ready for style in styles if isinstance(style, Model))
    for method, work_size in zip(stylizer.methods, stylizer.work_sizes(size), strict=True):
        most = round(limits.slow_megapixels * 1e6) if method.slow else limits.pixels
        check_size(work_size, f"work_size of {method.name}", most)
        megapixels = math.prod(work_size) / 1e6
        slow |= method.slow or (method.neural and megapixels > _QUICK_WORK_MEGAPIXELS)
        if method.neural and stylizer.common.device != "cpu":
            # Generous, because a worker that overruns is killed, and only the time used is charged.
            seconds += (
                15 + 20 * megapixels * max(1, float(params.get("steps") or 0) / 100) if method.slow else 8 + megapixels
            )
    return Cost(slow, math.ceil(seconds))


def fetched(styles: list[Style], params: dict[str, Any]) -> tuple[list[Style], dict[str, Any]]:
    """The same job with its weights on this machine, so that no GPU is held while they download."""
    method = (params.get("method") or methods.DEFAULT) if any(isinstance(one, Picture) for one in styles) else None
    if method == "wct":
        params = params | {"model": hub.resolve(params.get("model", "catalogue:wct")).fetch().folder}
    elif method in ("gatys", "mrf"):
        fetch_vgg(params.get("network") or "vgg16")
    return [style.fetch() if isinstance(style, Model) else style for style in styles], params


def fetch_vgg(variant: Any = "vgg16") -> None:
    from stylehub.nets import vgg

    vgg.fetch(variant)
