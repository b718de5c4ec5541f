"""The contract of every picture-to-picture network: pad, run, clamp, crop."""

import cv2
import torch
from torch import Tensor, nn

from stylehub.imaging.picture import Pixels
from stylehub.inference import to_pixels, to_tensor


def padded(rgb: Pixels, margin: int, multiple: int) -> Pixels:
    """Mirror a margin onto every side, and more on the right and bottom until the sides divide by `multiple`."""
    below, right = (margin + -(side + 2 * margin) % multiple for side in rgb.shape[:2])
    return cv2.copyMakeBorder(rgb, margin, below, margin, right, cv2.BORDER_REFLECT)


class Translator(nn.Module):
    """Subclasses define `forward`, from RGB in 0..1 to RGB in 0..1, for sides that divide by `multiple`."""

    multiple = 1
    margin = 0

    def tensor(self, rgb: Pixels) -> Tensor:
        weight = next(self.parameters())
        return to_tensor(rgb, weight.device, weight.dtype)

    @torch.inference_mode()
    def paint(self, rgb: Pixels, seed: int) -> Pixels:
        height, width = rgb.shape[:2]
        result = self(self.tensor(padded(rgb, self.margin, self.multiple)))
        return to_pixels(result[..., self.margin : self.margin + height, self.margin : self.margin + width])
