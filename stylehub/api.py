"""The one call: resolve the style, choose the method, prepare, run, finish."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from PIL import Image

from stylehub import hub, styles
from stylehub.errors import Cancelled, ParameterError, ResourceError, suggest
from stylehub.imaging import colour, masks
from stylehub.imaging.enlarge import carry_up
from stylehub.imaging.files import PictureSource, check_size, read
from stylehub.imaging.picture import Picture, Pixels, Share, Size, fit, resize
from stylehub.methods.base import Job, Method, Painter, Setup
from stylehub.params import Common

PREVIEW_SIZE = 768
Progress = Callable[[int, int, Image.Image], bool | None]


def stylize(content: PictureSource, style_or_domain: Any, **params: Any) -> Image.Image:
    """Give `content` the look of a picture, a model, or a list of them.

    A picture is a path, bytes, a PIL image, a NumPy array or a tensor. A model is a name from `models()`, a
    folder, a checkpoint file or "hf://owner/repo". Every method takes `method`, `strength`, `mask`, `weights`,
    `preserve_color`, `size`, `work_size`, `seed`, `device` and `progress`, and some have parameters of their own.
    `progress(step, total, preview)` may return False to cancel. Whatever is wrong raises a `StyleHubError`.
    """
    return Stylizer(style_or_domain, **params)(content)


@dataclass
class _Part:
    """One run of one method, on some of the styles."""

    method: Method
    setup: Setup
    indices: list[int]

    @cached_property
    def painter(self) -> Painter:
        return self.method.prepare(self.setup)


class Stylizer:
    """`stylize` with the style and parameters fixed: models load and styles are analysed once for many pictures."""

    def __init__(
        self,
        style_or_domain: Any,
        *,
        method: str | None = None,
        mask: PictureSource | Sequence[PictureSource] = None,
        progress: Progress | None = None,
        **params: Any,
    ) -> None:
        if progress is not None and not callable(progress):
            raise ParameterError("progress must be a function of (step, total, preview).")
        if params.get("device") is not None:
            from stylehub import devices

            params["device"] = str(devices.choose(str(params["device"])))
        self.common = Common.parse({name: params.pop(name) for name in Common.model_fields if name in params})
        chosen = styles.resolve(style_or_domain)
        self._weights = _shares(self.common.weights, len(chosen))
        self._masks = None if mask is None else masks.read_masks(mask, len(chosen))
        self._parts = _plan(chosen, method, params, self.common.device)
        self._progress = progress
        self._grey_styles = all(isinstance(style, Picture) and colour.is_grey(style.rgb) for style in chosen)

    @property
    def methods(self) -> list[Method]:
        return [part.method for part in self._parts]

    def work_sizes(self, content_size: Size) -> list[Size]:
        """The size at which each of `methods` would run."""
        result_size = self.result_size(content_size)
        sizes = []
        for part in self._parts:
            size = fit(result_size, self.common.work_size or part.method.work_size(part.setup, max(result_size)))
            check_size(size, f"work_size of {part.method.name}", *filter(None, [part.method.max_work_pixels]))
            sizes.append(size)
        return sizes

    def result_size(self, content_size: Size) -> Size:
        size = fit(content_size, self.common.size or max(content_size))
        check_size(size, "result")
        return size

    def __call__(self, content: PictureSource) -> Image.Image:
        with _memory_errors():
            return self.apply(read(content, "content")).to_pil()

    def apply(self, original: Picture) -> Picture:
        """The same as calling, without decoding or conversion to PIL."""
        with _memory_errors():
            work_sizes = self.work_sizes(original.size)
            visible = original.filled()
            size = self.result_size(original.size)
            content = original if size == original.size else visible.resized(size)
            if self.common.strength == 0 or (self._masks and not any(plane.any() for plane in self._masks)):
                return content
            guide = visible.rgb if content is original else content.rgb
            painted, so_far = None, None
            for part, work_size in zip(self._parts, work_sizes, strict=True):
                if not any(self._weights[index] for index in part.indices):
                    continue
                layer = self._paint(part, visible.resized(work_size), guide)
                if len(self._parts) == 1:
                    painted = layer
                    break
                # A running mean, so that only two layers are in memory however many styles there are.
                share = self._share_of(part, fit(size, min(max(size), 2048))) + 1e-6
                so_far = share if so_far is None else so_far + share
                amount = resize(cv2.convertScaleAbs(share / so_far, alpha=255), size)
                painted = layer if painted is None else masks.blend(painted, layer, amount)
            assert painted is not None
            result = self._finish(painted, content)
            if not any(method.slow for method in self.methods):
                self._report(1, 1, lambda: result)
            return result

    def _paint(self, part: _Part, seen: Picture, content: Pixels) -> Pixels:
        method, strength = part.method, self.common.strength
        weights = [self._weights[index] for index in part.indices]
        regions = self._regions(seen.size)

        def faded(painted: Pixels, under: Pixels) -> Pixels:
            if method.owns_strength or strength == 1:
                return painted
            return cv2.addWeighted(painted, strength, under, 1 - strength, 0)

        def report(step: int, total: int, preview: Callable[[], Pixels]) -> None:
            self._report(step, total, lambda: self._finish(faded(resize(preview(), seen.size), seen.rgb), seen))

        job = Job(
            content=seen,
            weights=[weight / sum(weights) for weight in weights],
            regions=regions and [regions[index] for index in part.indices],
            strength=strength if method.owns_strength else 1.0,
            seed=self.common.seed,
            report=report,
        )
        if self.common.preserve_color != "histogram":
            painted = part.painter(job)
        elif method.takes == "picture":
            recoloured = [_recolour(picture, seen) for picture in part.setup.pictures]
            painted = method.prepare(replace(part.setup, pictures=recoloured))(job)
        else:
            painted = _recolour(Picture(part.painter(job), seen.alpha), seen).rgb
        return faded(carry_up(painted, seen.rgb, content, method.detail(part.setup)), content)

    def _regions(self, size: Size) -> list[Share] | None:
        """Each style's share of each pixel. Where masks overlap, the weights divide it."""
        if self._masks is None:
            return None
        planes = [resize(plane, size).astype(np.float32) / 255 for plane in self._masks]
        weighted = [plane * np.float32(weight) for plane, weight in zip(planes, self._weights, strict=True)]
        scale = np.minimum(sum(planes), 1) / np.maximum(sum(weighted), 1e-12)
        return [plane * scale for plane in weighted]

    def _share_of(self, part: _Part, size: Size) -> Share:
        (index,) = part.indices
        if self._masks is None:
            return np.full((1, 1), self._weights[index], np.float32)
        return resize(self._masks[index], size) * np.float32(self._weights[index])

    def _finish(self, painted: Pixels, content: Picture) -> Picture:
        if self.common.preserve_color == "luminance":
            painted = colour.with_luminance(content.rgb, painted)
        elif self._grey_styles and colour.is_grey(content.rgb):
            painted = colour.to_grey(painted)
        if self._masks is not None:
            planes = [plane for plane, weight in zip(self._masks, self._weights, strict=True) if weight]
            painted = masks.blend(content.rgb, painted, masks.coverage(planes, content.size))
        return Picture(painted, content.alpha)

    def _report(self, step: int, total: int, preview: Callable[[], Picture]) -> None:
        if self._progress is None:
            return
        picture = preview()
        if self._progress(step, total, picture.fitted(min(PREVIEW_SIZE, max(picture.size))).to_pil()) is False:
            raise Cancelled(f"Cancelled at step {step} of {total}.")


def _shares(weights: Sequence[float] | None, styles: int) -> list[float]:
    weights = [1.0] * styles if weights is None else weights
    if len(weights) != styles:
        raise ParameterError(f"There are {len(weights)} weights for {styles} styles. Give one for each style.")
    if not any(weights):
        raise ParameterError("All the weights are 0. Give at least one style a weight.")
    return [weight / sum(weights) for weight in weights]


def _plan(chosen: list[styles.Style], name: str | None, params: dict[str, Any], device: str | None) -> list[_Part]:
    methods = [styles.method_for(style, name) for style in chosen]
    known = [field for method in methods for field in method.options.model_fields]
    for unknown in params.keys() - known:
        takers = " or ".join(dict.fromkeys(method.name for method in methods))
        everything = dict.fromkeys(["method", "mask", "progress", *Common.model_fields, *known])
        raise ParameterError(f"{takers} has no parameter {unknown!r}. {suggest(unknown, everything)}")
    together = methods[0].mixes_styles and all(method is methods[0] for method in methods)
    parts = []
    for indices in [list(range(len(chosen)))] if together else [[index] for index in range(len(chosen))]:
        method, first = methods[indices[0]], chosen[indices[0]]
        options = method.options.parse({key: params[key] for key in method.options.model_fields if key in params})
        pictures = [style for index in indices if isinstance(style := chosen[index], Picture)]
        setup = Setup(pictures, first if isinstance(first, hub.Model) else None, options, device)
        parts.append(_Part(method, setup, indices))
    return parts


def _recolour(picture: Picture, like: Picture) -> Picture:
    from stylehub.stats import colour_map, colour_moments

    return Picture(cv2.transform(picture.rgb, colour_map(colour_moments(picture), colour_moments(like))), picture.alpha)


@contextlib.contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, cv2.error) as error:
        signs = ("out of memory", "allocate memory", "insufficient memory")
        if not isinstance(error, MemoryError) and not any(sign in str(error).lower() for sign in signs):
            raise
        error.__traceback__ = None  # its frames hold the tensors that filled the device
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        raise ResourceError("The job ran out of memory. Use a smaller work_size or size.") from None
