"""The public calls."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image

from stylehub import hub, methods
from stylehub.core import masks, styles
from stylehub.core.compositing import render
from stylehub.core.method import Method
from stylehub.core.params import TextureSize
from stylehub.core.plan import Plan
from stylehub.core.progress import Progress, Reporter, warn
from stylehub.errors import ModelError, ParameterError, memory_errors
from stylehub.files import expanded
from stylehub.hub import vgg
from stylehub.imaging import fitting
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture, Size
from stylehub.imaging.reading import PictureSource, read
from stylehub.regions import Name

if TYPE_CHECKING:
    from torch import nn

    from stylehub.scores import Scores

ModelSource = str | os.PathLike[str] | hub.Model
DEFAULT_LOOK_METHOD, PAIR = "reinhard", "pair"
_LOOK_SIDE = 2048  # a look is fitted to a sample of the pixels, so a larger picture would only cost time


def stylize(
    content: PictureSource,
    style_or_domain: Any,
    *,
    method: str | None = None,
    strength: float = 1.0,
    stroke_size: float = 1.0,
    finish: Literal["paint", "smooth"] = "paint",
    portrait: float = 0.0,
    mask: PictureSource | Sequence[PictureSource] | None = None,
    feather: float = 0.0,
    weights: Sequence[float] | None = None,
    preserve_color: Literal[False, "luminance", "histogram"] = False,
    size: int | None = None,
    work_size: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
    previews: bool = True,
    **options: Any,
) -> Image.Image:
    """Give `content` the look of a picture, a model, a `Look` or a .cube file, or a list of them.

    A picture is a path, bytes, a PIL image, a NumPy array or a tensor. A model is a name from `models()`, a
    folder, a checkpoint file or "hf://owner/repo". A mask is a picture, or a region's name as for `select`.
    `options` are the method's own parameters.
    `progress(step, total, preview)` may return False to cancel. Whatever is wrong raises a `StyleHubError`.
    """
    named = {name: value for name, value in locals().items() if name not in ("content", "options")}
    return Stylizer(**named, **options)(content)


class Stylizer:
    """`stylize` with the style and parameters fixed: models load and styles are analysed once for many pictures."""

    @memory_errors()
    def __init__(
        self,
        /,
        style_or_domain: Any,
        *,
        method: str | None = None,
        strength: float = 1.0,
        stroke_size: float = 1.0,
        finish: Literal["paint", "smooth"] = "paint",
        portrait: float = 0.0,
        mask: PictureSource | Sequence[PictureSource] | None = None,
        feather: float = 0.0,
        weights: Sequence[float] | None = None,
        preserve_color: Literal[False, "luminance", "histogram"] = False,
        size: int | None = None,
        work_size: int | None = None,
        seed: int = 0,
        device: str | None = None,
        progress: Progress | None = None,
        previews: bool = True,
        **options: Any,
    ) -> None:
        self._reporter = Reporter(progress, previews is not False)
        options |= {"strength": strength, "feather": feather, "weights": weights, "preserve_color": preserve_color}
        options |= {"stroke_size": stroke_size, "finish": finish, "portrait": portrait}
        options |= {"size": size, "work_size": work_size, "seed": seed, "device": _checked_device(device)}
        chosen = styles.resolve(style_or_domain)
        self.plan = Plan(chosen, method, None if mask is None else masks.resolve(mask, len(chosen)), options)

    @property
    def methods(self) -> list[Method]:
        return [part.method for part in self.plan.parts]

    def result_size(self, content_size: Size) -> Size:
        return self.plan.result_size(content_size)

    def work_sizes(self, content_size: Size) -> list[Size]:
        """The size at which each of `methods` would run."""
        return [self.plan.work_size(part, content_size) for part in self.plan.parts]

    @memory_errors()
    def load(self) -> None:
        """Load the models and analyse the styles now, not on the first picture."""
        self.plan.fetch()
        for part in self.plan.weighted_parts:
            _ = part.painter

    @memory_errors()
    def __call__(self, content: PictureSource) -> Image.Image:
        return self.apply(read(content, "content")).to_pil()

    def apply(self, original: Picture, note: Callable[[str], None] = warn) -> Picture:
        """The same as calling, without decoding or conversion to PIL. `note` hears of a region that is absent."""
        return render(self.plan, original, replace(self._reporter, note=note))


def _checked_device(device: object) -> str | None:
    if device is None or str(device) == "cpu":  # always there, and PyTorch is slow to import
        return None if device is None else "cpu"
    from stylehub import inference

    return str(inference.choose_device(str(device)))


@memory_errors()
def fit_look(photo: PictureSource, reference: Any, *, method: str | None = None, **params: Any) -> Look:
    """The one smooth mapping of colours that comes nearest to what a colour method does to this photo.

    It takes the method's parameters; the default is "reinhard". With `method="pair"`, `reference` is the photo
    itself after an edit, and the look repeats the edit.
    """
    method, names = method or DEFAULT_LOOK_METHOD, [*(one.name for one in methods.ranked("colour")), PAIR]
    if method not in names:
        raise ParameterError(f"A look cannot be fitted by the method {method!r}. Choose from: {', '.join(names)}.")
    for name, value in params.items():
        if value is not None and (method == PAIR or name == "mask"):
            raise ParameterError(f"{name} has no part in fitting this look. Give it when you apply the look.")
    before = read(photo, "photo")
    if method == PAIR:
        return fitting.fit_pair(before, read(reference, "edited photo"))
    stylizer = Stylizer(reference, method=method, **params)
    if any(one.category != "colour" for one in stylizer.methods):
        raise ParameterError("A model paints, which no look can do. Give a picture as the reference.")
    before = before.fitted(_LOOK_SIDE, enlarge=False)
    after = stylizer.apply(before)
    return fitting.fit(before.resized(after.size), after)


@memory_errors()
def select(
    photo: PictureSource,
    name: str | None = None,
    *,
    points: Sequence[Sequence[float]] | None = None,
    exclude: Sequence[Sequence[float]] | None = None,
    model: ModelSource | None = None,
    device: str | None = None,
) -> Image.Image:
    """A mask of the photo's size, white where the region `name` is, or the things at `points` less those at `exclude`.

    The names are "person", "face", "subject", "sky" and "background". Points are (x, y) in pixels. `model` stands in
    for the bundled heads that find the names.
    """
    if (name is None) == (points is None) or (exclude if points is None else model) is not None:
        raise ParameterError("Give either a region's name, with any `model`, or `points`, with any `exclude`.")
    region = None if name is None else Name.parse(name)
    heads = None if model is None else hub.resolve(model)
    if heads and heads.card.network_spec.kind != "segmenter":
        raise ModelError(f"{heads.name!r} is a {heads.method} model. Give one from `stylehub train regions`.")
    picture, device = read(photo, "photo"), _checked_device(device)
    from stylehub.regions import clicks, named

    if region is None:
        return Image.fromarray(clicks.select(picture, points, () if exclude is None else exclude, device))
    if not (mask := named.find(picture, region, device, heads)).any():
        warn(region.absence)
    return Image.fromarray(mask)


def synthesize(style: Any, size: int | Size = 512, **params: Any) -> Image.Image:
    """A new texture in the manner of a picture, grown from noise (Gatys et al. 2015). `size` is width and height.

    It takes the parameters of `stylize`, for `method="gatys"` or "mrf".
    """
    width, height = TextureSize.parse({"size": size if isinstance(size, Sequence) else (size, size)}).size
    blank = Picture(np.broadcast_to(np.uint8(128), (height, width, 3)))
    params = {"method": "gatys", "init": "noise", "content_weight": 0, **params}
    return stylize(blank, style, **params)


def load(model: ModelSource) -> "nn.Module":
    """A model as a module of your own, in float32 on the CPU: from (N, 3, H, W) in 0..1 to the same, at any size.

    It paints what `stylize` does at that work size. A WCT model takes a batch of styles too.
    """
    local = hub.resolve(model).fetch()
    module = methods.of_model(local).module
    assert module is not None
    return module(local, local.load()).eval()


def load_vgg(variant: vgg.Variant = "vgg16") -> "nn.Module":
    """The frozen VGG of the losses: `net(pictures, ["relu1_1", ...])` gives a dictionary of features."""
    if variant not in vgg.FILES:
        raise ModelError(f"There is no network {variant!r}. Choose from: {', '.join(vgg.FILES)}.")
    return vgg.read(variant)


def export(model: ModelSource, output: str | os.PathLike[str]) -> Path:
    """Write a generator as an ONNX file, with one input, `picture`, of free batch, height and width."""
    from stylehub.methods.feedforward import exporting

    return exporting.write(hub.resolve(model).fetch(), expanded(output))


@memory_errors()
def score(
    content: PictureSource, style: PictureSource, result: PictureSource, *, device: str | None = None
) -> "Scores":
    """A result's `.style` (its gap to the style), `.content` (the layout kept) and `.lpips` (from the content)."""
    from stylehub.scores import Scorer, Scores

    scorer, painted = (
        Scorer(read(content, "content"), read(style, "style"), _checked_device(device)),
        read(result, "result"),
    )
    return Scores(*scorer.style_and_content(painted), scorer.lpips(painted))
