"""The heads that read regions from DINOv2's patches."""

import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.nets.base import Network
from stylehub.nets.layers import Conv, Residual, activate

PLANES = ("person", "face", "skin", "features", "sky", "subject")  # features are the eyes, the brows and the mouth
LAYERS = (4, 9, 12)  # of the backbone: where in its patch an edge lies, which part it is, and of what


class Segmenter(Network):
    """Logits for `PLANES` at half the picture's size. The patches say what is there, and the pixels where it ends."""

    def __init__(self, inputs: int, width: int, fine: int, cells: int) -> None:
        """`cells` is half the side of a patch."""
        super().__init__()
        self.cells = cells
        self.narrow, self.context = nn.Conv2d(inputs, width, 1), Residual(width)
        self.coarse, self.unfold = nn.Conv2d(width, len(PLANES), 1), nn.Conv2d(width, fine * cells**2, 1)
        self.pixels = Conv(3, fine, stride=2, kernel=4)
        self.hints = nn.Conv2d(len(PLANES), fine, 1)
        self.edges, self.fine = Residual(fine), Conv(fine, len(PLANES))

    def forward(self, picture: Tensor, patches: Tensor) -> Tensor:
        x = activate(self.context(activate(self.narrow(F.dropout(patches, 0.15, self.training)))))
        coarse = F.interpolate(self.coarse(x), scale_factor=self.cells, mode="bilinear")
        x = F.pixel_shuffle(self.unfold(x), self.cells) + self.pixels(4 * picture - 2) + self.hints(coarse.tanh())
        return coarse + self.fine(self.edges(activate(x)))
