"""Planning a run: which method takes each style, with which options, at which size. Nothing is painted here."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stylehub import hub
from stylehub.core import looks, marks, registry
from stylehub.core.masks import Mask
from stylehub.core.method import Method, Painter, Setup
from stylehub.core.params import MAX_STYLE_SCALE, Common, PictureOptions
from stylehub.core.styles import Style
from stylehub.errors import ParameterError, suggest
from stylehub.finish.example import Example
from stylehub.hub.backbones import DINO
from stylehub.hub.download import HubFile
from stylehub.imaging import colour
from stylehub.imaging.look import Look
from stylehub.imaging.palette import Palette, recoloured
from stylehub.imaging.picture import MAX_PIXELS, Picture, Size, extent, fit, fit_extent
from stylehub.regions import Name

RECOLOUR_GAIN = 8.0  # or the colour noise of a nearly grey style would be painted as colour
_FINDING_SECONDS = 0.5
OWN_ARGUMENTS = ("method", "mask", "progress", "previews")  # what the call takes beside `Common` and a method's options


@dataclass(eq=False)
class Part:
    """One run of one method, on some of the styles."""

    method: Method
    setup: Setup
    indices: list[int]
    weights: list[float]  # of its styles, among all
    _recoloured: tuple[Palette, Painter] | None = None
    _examples: Callable[[int], list[Example]] | None = None

    @cached_property
    def painter(self) -> Painter:
        return self.method.prepare(self.setup)

    def painter_in(self, palette: Palette) -> Painter:
        """For the styles in these colours. The last is kept, since the frames of a video share one."""
        last = self._recoloured
        if last is None or last[0] is not palette:
            pictures = [Picture(recoloured(one, palette, RECOLOUR_GAIN), one.alpha) for one in self.setup.pictures]
            last = self._recoloured = palette, self.method.prepare(replace(self.setup, pictures=pictures))
        return last[1]

    def examples(self, coloured: bool) -> Callable[[int], list[Example]]:
        self._examples = self._examples or marks.examples(self.method, self.setup, coloured)
        return self._examples

    @property
    def paints(self) -> bool:
        return self.method.paints(self.setup)


class Plan:
    def __init__(
        self, styles: list[Style], method: str | None, masks: list[Mask] | None, params: Mapping[str, Any]
    ) -> None:
        self._arguments = styles, method, masks, params
        options = dict(params)
        self.common = Common.take(options)
        self.masks, self.weights = masks, _shares(self.common.weights, len(styles))
        self.parts = list(_parts(styles, _methods(styles, method), self.weights, options, self.common))
        self.grey_styles = all(isinstance(style, Picture) and colour.is_grey(style.rgb) for style in styles)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process plans, loads and analyses for itself."""
        return Plan, self._arguments

    @property
    def weighted_parts(self) -> list[Part]:
        return [part for part in self.parts if any(part.weights)]

    @property
    def keeps_depth(self) -> bool:
        """Whether a result deserves its photo's depth and colours: it is a photograph still, or part of it is."""
        return self.masks is not None or all(part.method.keeps_depth for part in self.weighted_parts)

    @property
    def has_portraits(self) -> bool:
        return self.common.portrait > 0 and any(part.paints for part in self.weighted_parts)

    @property
    def names(self) -> set[Name]:
        return {mask for mask in self.masks or () if isinstance(mask, Name)}

    @property
    def sought(self) -> set[Name]:
        """The regions to be found in each picture."""
        return self.names | {Name.FACE} if self.has_portraits else self.names

    @property
    def is_fixed(self) -> bool:
        """Whether a colour's result is the same in every picture, so that a video needs no steadying."""
        return all(part.setup.look for part in self.weighted_parts) and self.common.preserve_color != "histogram"

    def result_size(self, content_size: Size) -> Size:
        size = fit(content_size, self.common.size or max(content_size))
        _check_pixels(size, MAX_PIXELS, "size", "a result")
        return size

    def work_size(self, part: Part, content_size: Size) -> Size:
        method, result = part.method, self.result_size(content_size)
        longest = method.max_work_side or math.inf
        usual = max(fit_extent(result, method.work_size(part.setup, extent(result))))
        size = fit(result, self.common.work_size or min(usual, longest))
        if max(size) > longest:
            raise ParameterError(f"{method.name} cannot work on so long a picture. Use a work_size up to {longest}.")
        most = method.max_work_pixels or MAX_PIXELS
        _check_pixels(size, most, "work_size", method.name)
        if not part.paints or self.common.stroke_size == 1:
            return size
        # A method's marks are so many pixels wide, so they are larger in a smaller picture.
        growth = min(
            self.common.stroke_size ** -method.stroke_powers[0], max(1, 0.99 * (most / math.prod(size)) ** 0.5)
        )
        return fit(result, max(1, min(max(size) * growth, longest)))

    def cpu_seconds(self, content_size: Size) -> float:
        """A rough guess, for a server to plan by."""
        megapixels = (math.prod(self.work_size(part, content_size)) / 1e6 for part in self.weighted_parts)
        return _FINDING_SECONDS * bool(self.sought) + sum(
            part.method.cpu_seconds(part.setup, n) for part, n in zip(self.weighted_parts, megapixels, strict=True)
        )

    @property
    def models(self) -> list[hub.Model]:
        return [part.setup.model for part in self.weighted_parts if part.setup.model]

    @property
    def downloads(self) -> list[HubFile]:
        """What it needs beside its models."""
        own = [file for part in self.weighted_parts for file in part.method.downloads(part.setup)]
        return own + DINO.files if self.sought else own

    def fetch(self) -> None:
        """Download what is missing, and touch no GPU."""
        for model in self.models:
            model.fetch()
        for file in self.downloads:
            file.fetch()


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


def _methods(styles: list[Style], name: str | None) -> list[Method]:
    """A named method is for the pictures, or with none for the models. It is never swapped for another."""
    named, found = registry.get(registry.DEFAULT if name is None else name), []
    has_pictures = any(isinstance(style, Picture) for style in styles)
    if has_pictures and named.takes != "picture":
        names = ", ".join(model.name for model in hub.models() if model.method == name)
        raise ParameterError(f"The method {name!r} takes a trained model, not a picture. Name one: {names}.")
    if name is not None and all(isinstance(style, Look) for style in styles):
        raise ParameterError(f"A look is applied as it is, so {name!r} has nothing to do. Leave method out.")
    for style in styles:
        if isinstance(style, Look):
            found.append(looks.METHOD)
            continue
        found.append(method := named if isinstance(style, Picture) else registry.of_model(style))
        if isinstance(style, Picture):
            continue
        subject = f"{style.name!r} is a {style.method} model"
        if name is not None and not has_pictures and method is not named:
            raise ParameterError(f"{subject}, so {name!r} cannot run it. Leave method out.")
        if method.takes != "model":
            raise ParameterError(
                f"{subject}, which has no style of its own. "
                "Give a picture as the style, and this model as the parameter `model`."
            )
    return found


def _parts(
    styles: list[Style], used: list[Method], weights: list[float], params: dict[str, Any], common: Common
) -> Iterator[Part]:
    _check_names(params, used)
    together = used[0].mixes_styles and all(method is used[0] for method in used)
    for indices in [list(range(len(styles)))] if together else [[index] for index in range(len(styles))]:
        method, first = used[indices[0]], styles[indices[0]]
        options: Any = method.options.parse({key: params[key] for key in method.options.model_fields if key in params})
        model = first if isinstance(first, hub.Model) else hub.resolve(options.model) if method.network_kind else None
        if model and registry.of_model(model) is not method:
            raise ParameterError(f"{model.name!r} is a {model.method} model. Give it as the style, not as `model`.")
        pictures = [style for index in indices if isinstance(style := styles[index], Picture)]
        setup = Setup(pictures, model, options, common.device, first if isinstance(first, Look) else None)
        method = method.specialise(setup) or method
        if method.paints(setup) and isinstance(options, PictureOptions):
            scale = options.style_scale * common.stroke_size ** method.stroke_powers[1]
            setup = replace(
                setup, options=options.model_copy(update={"style_scale": float(np.clip(scale, 0.1, MAX_STYLE_SCALE))})
            )
        yield Part(method, setup, indices, [weights[index] for index in indices])


def _check_names(params: dict[str, Any], used: list[Method]) -> None:
    known = [field for method in used for field in method.options.model_fields]
    for unknown in sorted(params.keys() - known):
        names = " or ".join(dict.fromkeys(method.name for method in used))
        if owners := [name for name, method in registry.available().items() if unknown in method.options.model_fields]:
            cure = f"Leave it out, or use a method that has it: {', '.join(owners)}."
        else:
            cure = suggest(unknown, dict.fromkeys([*OWN_ARGUMENTS, *Common.model_fields, *known]))
        raise ParameterError(f"{names} has no parameter {unknown!r}. {cure}")
