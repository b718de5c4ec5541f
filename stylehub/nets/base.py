"""The two contracts that a network can meet.

Both take batches shaped (batch, 3, height, width): RGB from 0 to 1, with sides that divide by `multiple`.
`inference.py` pads, tiles and crops for them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection

import torch
from torch import Tensor, nn

Noise = Callable[[int, int], Tensor]  # the field for a picture of this height and width
Recolour = Callable[[int, Tensor, Tensor], Tensor]  # (level, features so far, the content's own) -> features


class Network(nn.Module, ABC):
    multiple = 1
    needs_float32 = False

    def as_input(self, picture: Tensor) -> Tensor:
        """Bytes or floats, on this network's device and in its precision."""
        weight = next(self.parameters())
        x = picture.to(weight.device).to(weight.dtype)
        return x.div_(255) if picture.dtype == torch.uint8 else x


class PictureNetwork(Network):
    """From a picture to a picture."""

    max_pixels: int | None = None  # for a network that normalises over the whole picture, and so cannot be tiled
    __call__: Callable[..., Tensor]

    def conditions(self, picture: Tensor, noise: Noise, seed: int) -> tuple[Tensor, ...]:
        """What `forward` takes beside the picture. It is worked out once, so that tiles agree."""
        return ()


class EncoderDecoder(Network):
    """From a picture to features at several levels, and back."""

    levels: int
    ridge = 1e-5  # on both sides of a transform of its features, relative to their mean variance

    def __init__(self) -> None:
        super().__init__()
        self.decorators = nn.ModuleDict()  # by level, for a decoder that was trained with them

    @abstractmethod
    def encode(self, picture: Tensor) -> dict[int, Tensor]:
        """The features at each level, from 1. Level 0, if there is one, is the style's code."""

    @abstractmethod
    def restyle(self, picture: Tensor, recolour: Recolour, levels: Collection[int], noise: Tensor) -> Tensor:
        """Encode, then decode from the deepest of `levels`, recolouring the features on the way."""
