"""A generator and the steps around it, as one module. `stylize`, `load` and `export` all run this."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import inference, resampling
from stylehub.hub import Card
from stylehub.imaging.picture import extent, fit_extent
from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.layers import check_batch, in_strips, seeded_noise
from stylehub.nets.lines import clean_lines
from stylehub.nets.outlines import INK, REACH, outlines

_TWO_PASSES_FROM, _FIRST_PASS, _FIRST_PASS_RATIO = 480, 320, 2.6  # extents, and how much smaller the first pass is
_OUTLINED_AT = 640  # the least extent
_STRIP_PIXELS = 500_000


def _floats(picture: Tensor) -> Tensor:
    return picture if picture.is_floating_point() else picture / 255


def _ink(photo: Tensor) -> Tensor:
    """A small picture's lines are drawn larger and shrunk, or they would drown it."""
    size = inference.size_of(photo)
    if not torch.compiler.is_exporting() and extent(size) >= _OUTLINED_AT:
        return outlines(photo)
    side: Any = torch.sym_max(extent(size), _OUTLINED_AT)
    return resampling.shrink(outlines(F.interpolate(photo, fit_extent(size, side)[::-1], mode="bicubic")), size)


def outlined(painted: Tensor, photo: Tensor, blackness: float) -> Tensor:
    """With the photo's contours printed over it."""
    return painted + blackness * _ink(photo.detach().float()) * (INK - painted)


class GeneratorModule(nn.Module):
    """From (batch, 3, height, width) in 0..1 to the same. Every item of a batch gets the noise of `seed`."""

    def __init__(self, card: Card, network: PictureNetwork, seed: int = 0, stroke_size: float = 1) -> None:
        super().__init__()
        self.network, self.seed, self.stroke_size = network, seed, stroke_size
        self.two_passes, self.takes_sketches = card.two_passes, card.input == "sketch"
        self.outlines = card.outlines

    def noise(self) -> Noise:
        return seeded_noise(self.seed)

    def forward(self, picture: Tensor) -> Tensor:
        check_batch(picture)
        if self.takes_sketches:
            picture = inference.like(picture, clean_lines(_floats(picture)))
        painted = self._passes(picture)
        return in_strips(self._outlined, painted, REACH, _STRIP_PIXELS, [picture]) if self.outlines else painted

    def _passes(self, picture: Tensor) -> Tensor:
        side = extent(inference.size_of(picture))
        if not self.two_passes or not (torch.compiler.is_exporting() or side * self.stroke_size >= _TWO_PASSES_FROM):
            return self._paint(picture)
        # Some networks learn from small paintings. Run once on a large photo, they would only roughen it.
        small: Any = torch.sym_min(torch.sym_max(side / _FIRST_PASS_RATIO, _FIRST_PASS / self.stroke_size**0.75), side)
        under = self._if_large(side, resampling.underpaint(self._paint, picture, small, 0.7), picture)
        over = self._paint(under)
        # The second pass gives brushwork only. Its broad colours would be the collection's, twice over.
        broad = fit_extent(inference.size_of(picture), round(small) / 4)
        return self._if_large(side, resampling.with_broad_colours(over, under, broad), over)

    def _paint(self, picture: Tensor) -> Tensor:
        return inference.generate(self.network, picture, self.noise(), self.seed)

    def _outlined(self, painted: Tensor, picture: Tensor) -> Tensor:
        colours, photo = (_floats(one.to(next(self.parameters()).device)) for one in (painted, picture))
        return inference.like(painted, outlined(colours, photo, self.outlines))

    @staticmethod
    def _if_large(side: int, large: Tensor, small: Tensor) -> Tensor:
        """An exported graph serves every size, so it works out both and then chooses."""
        if not torch.compiler.is_exporting():
            return large
        return torch.where(large.new_full((), side) >= _TWO_PASSES_FROM, large, small)
