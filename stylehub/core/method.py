"""What a method is given, what it gives back, and all that the rest of stylehub knows of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from stylehub.core.params import Options
from stylehub.hub import Card, Model
from stylehub.hub.download import HubFile
from stylehub.imaging.look import Look
from stylehub.imaging.picture import Picture, Pixels, Share
from stylehub.nets import Kind

if TYPE_CHECKING:
    from torch import nn

# What a visitor wants done. The app lists each method under its own.
Category = Literal["painting", "colour", "analogy", "style", "collection", "drawing"]


@dataclass(frozen=True)
class Setup:
    """What stays the same from one content picture to the next."""

    pictures: Sequence[Picture]  # at their own size; exactly one unless the method mixes styles
    model: Model | None  # for a method with a `network_kind`
    options: Any  # an instance of the method's options
    device: str | None  # as the caller named it, for `inference.choose_device`
    look: Look | None = None  # if that is the style

    @property
    def card(self) -> Card:
        assert self.model is not None
        return self.model.card


@dataclass(frozen=True)
class Job:
    """One content picture, at the size at which the method runs."""

    content: Picture
    weights: Sequence[float]  # each style's share, summing to 1
    regions: Sequence[Share] | None  # where each style applies, weights included; the sum is at most 1 anywhere
    strength: float  # 1 unless the method owns strength
    seed: int
    report: Callable[[int, int, Callable[[], Pixels]], None]  # (step, total, preview); raises Cancelled
    stroke_size: float = 1.0  # the content is this many times smaller than usual, and should get the usual passes


Painter = Callable[
    [Job], Pixels
]  # returns new pixels of the content's size and depth; safe to call from several threads


def _network_seconds(setup: Setup, megapixels: float) -> float:
    return megapixels * (setup.card.network_spec.cpu_seconds if setup.model else 0.2)


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    title: str
    summary: str
    paper: str
    category: Category = "painting"
    rank: int = 100  # lists of methods are in this order
    options: type[Options] = Options
    prepare: Callable[[Setup], Painter]  # loads and analyses the style, once for many pictures

    # A generator is the style itself. An autoencoder is named by the option `model`, beside a style picture.
    network_kind: Kind | None = None
    module: Callable[[Model, Any], "nn.Module"] | None = None  # the method around a model's network, for `load`
    downloads: Callable[[Setup], Sequence[HubFile]] = lambda setup: ()  # beside its model
    specialise: Callable[[Setup], "Method | None"] = lambda setup: None  # a variant of itself that suits this style

    work_size: Callable[[Setup, int], int] = lambda setup, size: size  # the default, given the result's extent
    max_work_pixels: int | None = None
    max_work_side: int | None = None
    preprocess: Callable[[Setup, Picture], Picture] = lambda setup, content: content
    paints: Callable[[Setup], bool] = lambda setup: False  # with marks, which `stroke_size` and `finish` act on
    # The powers of `stroke_size` that divide the work size, and that multiply `style_scale`.
    stroke_powers: tuple[float, float] = 1, 1
    mixes_styles: bool = False  # else each style runs alone and the results are blended
    keeps_depth: bool = False  # takes and returns 16-bit pixels too; else it is given bytes
    owns_strength: bool = False  # else the result is blended with the content
    detail: Callable[[Setup], float] = lambda setup: 0.5  # see `imaging.upsampling.upsample`

    neural: bool = False  # runs on a GPU if there is one
    slow: bool = False  # takes many seconds, and reports its steps
    cpu_seconds: Callable[[Setup, float], float] = _network_seconds  # on two cores, given the work's megapixels

    @property
    def takes(self) -> Literal["picture", "model"]:
        return "model" if self.network_kind == "generator" else "picture"
