"""The one call: resolve the style, choose the method, prepare, run, finish."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stylehub import hub, methods
from stylehub.core import styles
from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import Common, cancels, check_progress
from stylehub.errors import Cancelled, ParameterError, ResourceError, suggest
from stylehub.imaging import colour, masks
from stylehub.imaging.picture import Picture, Pixels, Size, fit, resize
from stylehub.imaging.reading import MAX_PIXELS, PictureSource, read
from stylehub.imaging.upsampling import upsample
from stylehub.methods.palette import linear_match

PREVIEW_SIZE = 768
_RECOLOUR_GAIN = 8.0  # or the colour noise of a nearly grey style would be painted as colour
Progress = Callable[[int, int, Image.Image], bool | None]


def stylize(content: PictureSource, style_or_domain: Any, **params: Any) -> Image.Image:
    """Give `content` the look of a picture, a model, or a list of them.

    A picture is a path, bytes, a PIL image, a NumPy array or a tensor. A model is a name from `models()`, a
    folder, a checkpoint file or "hf://owner/repo". Every method takes `method`, `strength`, `mask`, `feather`,
    `weights`, `preserve_color`, `size`, `work_size`, `seed`, `device` and `progress`, and has parameters of its own.
    `progress(step, total, preview)` may return False to cancel. Whatever is wrong raises a `StyleHubError`.
    """
    return Stylizer(style_or_domain, **params)(content)


@dataclass(eq=False)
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
        /,
        style_or_domain: Any,
        *,
        method: str | None = None,
        mask: PictureSource | Sequence[PictureSource] = None,
        progress: Progress | None = None,
        **params: Any,
    ) -> None:
        check_progress(progress, "step, total, preview")
        if params.get("device") is not None:
            params["device"] = _checked_device(str(params["device"]))
        self.common = Common.take(params)
        self._progress = progress
        with _memory_errors():
            chosen = styles.resolve(style_or_domain)
            self._weights = _shares(self.common.weights, len(chosen))
            self._regions = None
            if mask is not None:
                self._regions = masks.Regions(masks.read_masks(mask, len(chosen)), self._weights, self.common.feather)
            self._parts = _plan(chosen, method, params, self.common.device)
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
            _check_pixels(size, part.method.max_work_pixels or MAX_PIXELS, "work_size", part.method.name)
            sizes.append(size)
        return sizes

    def result_size(self, content_size: Size) -> Size:
        size = fit(content_size, self.common.size or max(content_size))
        _check_pixels(size, MAX_PIXELS, "size", "a result")
        return size

    def load(self) -> None:
        """Load the models and analyse the styles now, not on the first picture."""
        with _memory_errors():
            for part in self._parts:
                if any(self._weights[index] for index in part.indices):
                    _ = part.painter

    def __call__(self, content: PictureSource) -> Image.Image:
        with _memory_errors():
            return self.apply(read(content, "content")).to_pil()

    def apply(self, original: Picture) -> Picture:
        """The same as calling, without decoding or conversion to PIL."""
        with _memory_errors():
            size, work_sizes = self.result_size(original.size), self.work_sizes(original.size)
            for part in self._parts:
                original = part.method.ground(part.setup, original)
            visible = original.filled()
            guide = visible.resized(size)
            content = original if size == original.size else guide
            if self.common.strength == 0 or (self._regions and self._regions.empty):
                return content
            # A running mean, so that only two layers are in memory however many styles there are.
            painted, claimed = None, np.float32(0)
            for part, work_size in zip(self._parts, work_sizes, strict=True):
                if not any(self._weights[index] for index in part.indices):
                    continue
                layer = self._paint(part, guide if work_size == size else visible.resized(work_size), guide.rgb)
                claim = self._claim(part, size)
                claimed = claimed + claim
                if painted is not None:
                    layer = masks.blend(painted, layer, resize(cv2.convertScaleAbs(claim / claimed, alpha=255), size))
                painted = layer
            assert painted is not None
            result = self._finish(painted, content)
            if not any(method.slow for method in self.methods):
                self._report(1, 1, lambda: result)
            return result

    def _claim(self, part: _Part, size: Size) -> NDArray[Any]:
        """How much a part's layer counts against the others, at each point of a picture of this shape."""
        if self._regions is None or len(self._parts) == 1:
            return np.full((1, 1), self._weights[part.indices[0]] + 1e-9, np.float32)
        return self._regions.claim(part.indices[0], fit(size, min(max(size), 4096))) + np.float32(1e-9)

    def _paint(self, part: _Part, seen: Picture, content: Pixels) -> Pixels:
        """Run one part on `seen`, and bring what it paints to the size of `content`."""
        method, strength = part.method, self.common.strength
        weights = [self._weights[index] for index in part.indices]

        def faded(painted: Pixels, under: Pixels) -> Pixels:
            if method.owns_strength or strength == 1:
                return painted
            return cv2.addWeighted(painted, strength, under, 1 - strength, 0)

        def report(step: int, total: int, preview: Callable[[], Pixels]) -> None:
            self._report(
                self._parts.index(part) * total + step,
                len(self._parts) * total,
                lambda: self._finish(faded(resize(preview(), seen.size), seen.rgb), seen),
            )

        regions = self._regions.shares(seen.size) if self._regions and method.mixes_styles else None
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
            recolour = linear_match(seen, _RECOLOUR_GAIN)
            pictures = [Picture(recolour(picture), picture.alpha) for picture in part.setup.pictures]
            painted = method.prepare(replace(part.setup, pictures=pictures))(job)
        else:
            painted = linear_match(seen, _RECOLOUR_GAIN)(Picture(part.painter(job), seen.alpha))
        return faded(upsample(painted, seen.rgb, content, method.detail(part.setup)), content)

    def _finish(self, painted: Pixels, content: Picture) -> Picture:
        if self.common.preserve_color == "luminance":
            painted = colour.with_luminance(content.rgb, painted)
        elif self._grey_styles and colour.is_grey(content.rgb):
            painted = colour.to_grey(painted)
        if self._regions:
            painted = masks.blend(content.rgb, painted, self._regions.coverage(content.size))
        return Picture(painted, content.alpha)

    def _report(self, step: int, total: int, preview: Callable[[], Picture]) -> None:
        if self._progress is not None and cancels(self._progress(step, total, preview_of(preview()))):
            raise Cancelled(f"Cancelled at step {step} of {total}.")


def preview_of(picture: Picture) -> Image.Image:
    return picture.fitted(min(PREVIEW_SIZE, max(picture.size))).to_pil()


def _checked_device(name: str) -> str:
    if name == "cpu":  # always there, and PyTorch is slow to import
        return name
    from stylehub import inference

    return str(inference.choose(name))


def _check_pixels(size: Size, limit: int, parameter: str, subject: str) -> None:
    if size[0] * size[1] > limit:
        raise ParameterError(
            f"{size[0]}x{size[1]} is past the limit of {limit / 1e6:.3g} megapixels for {subject}. "
            f"Use a {parameter} of {int(max(size) * (limit / size[0] / size[1]) ** 0.5) - 1} or less."
        )


def _shares(weights: Sequence[float] | None, styles: int) -> list[float]:
    weights = [1.0] * styles if weights is None else weights
    if len(weights) != styles:
        raise ParameterError(f"There are {len(weights)} weights for {styles} styles. Give one for each style.")
    if not any(weights):
        raise ParameterError("All the weights are 0. Give at least one style a weight.")
    scaled = [weight / max(weights) for weight in weights]  # so that the sum cannot overflow
    return [weight / sum(scaled) for weight in scaled]


def _plan(chosen: list[styles.Style], name: str | None, params: dict[str, Any], device: str | None) -> list[_Part]:
    used = [styles.method_for(style, name) for style in chosen]
    _check_names(params, used)
    together = used[0].mixes_styles and all(method is used[0] for method in used)
    parts = []
    for indices in [list(range(len(chosen)))] if together else [[index] for index in range(len(chosen))]:
        method, first = used[indices[0]], chosen[indices[0]]
        options = method.options.parse({key: params[key] for key in method.options.model_fields if key in params})
        pictures = [style for index in indices if isinstance(style := chosen[index], Picture)]
        setup = Setup(pictures, first if isinstance(first, hub.Model) else None, options, device)
        parts.append(_Part(method, setup, indices))
    return parts


def _check_names(params: dict[str, Any], used: list[Method]) -> None:
    known = [field for method in used for field in method.options.model_fields]
    for unknown in sorted(params.keys() - known):
        names = " or ".join(dict.fromkeys(method.name for method in used))
        if owners := [name for name, method in methods.available().items() if unknown in method.options.model_fields]:
            cure = f"Leave it out, or use a method that has it: {', '.join(owners)}."
        else:
            cure = suggest(unknown, dict.fromkeys(["method", "mask", "progress", *Common.model_fields, *known]))
        raise ParameterError(f"{names} has no parameter {unknown!r}. {cure}")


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
