"""What a method is given and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stylehub.core.params import Options
from stylehub.hub import Model
from stylehub.imaging.picture import Picture, Pixels, Share


@dataclass(frozen=True)
class Setup:
    """What stays the same from one content picture to the next."""

    pictures: Sequence[Picture]  # at their own size; exactly one unless the method mixes styles
    model: Model | None  # for a method that takes a model
    options: Any  # an instance of the method's options
    device: str | None  # as the caller named it, for `devices.choose`


@dataclass(frozen=True)
class Job:
    """One content picture, at the size at which the method runs."""

    content: Picture
    weights: Sequence[float]  # each style's share, summing to 1
    regions: Sequence[Share] | None  # where each style applies, weights included; the sum is at most 1 anywhere
    strength: float  # 1 unless the method owns strength
    seed: int
    report: Callable[[int, int, Callable[[], Pixels]], None]  # (step, total, preview); raises Cancelled


Painter = Callable[[Job], Pixels]  # returns new pixels of the content's size; safe to call from several threads


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    paper: str
    takes: Literal["picture", "model"]
    options: type[Options]
    prepare: Callable[[Setup], Painter]  # loads and analyses the style, once for many pictures
    work_size: Callable[[Setup, int], int] = lambda setup, size: size  # the default, given the result's long side
    ground: Callable[[Setup, Picture], Picture] = lambda setup, content: content  # may lay the content on a canvas
    max_work_pixels: int | None = None
    mixes_styles: bool = False  # else each style runs alone and the results are blended
    owns_strength: bool = False  # else the result is blended with the content
    detail: Callable[[Setup], float] = lambda setup: 0.5  # see `imaging.enlarge.upsample`
    neural: bool = False  # runs on a GPU if there is one
    slow: bool = False  # takes many seconds, and reports its steps
