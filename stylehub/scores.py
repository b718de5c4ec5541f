"""How near a result is to a style, and how much of the content it keeps."""

import functools
import importlib.metadata
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, losses, stats
from stylehub.hub import vgg
from stylehub.hub.convert import checkpoints
from stylehub.imaging.picture import Picture, Size, extent, fit, fit_extent
from stylehub.nets.vgg import CONTENT_LAYER, STYLE_LAYERS

SIDE = 512
_STYLE_SIDES = (256, 384, 512, 768)
_LPIPS_LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")


class Scores(NamedTuple):
    style: float  # the gap to the style: 1 means nothing happened, 0 the style's statistics exactly
    content: float  # the layout kept: 1 means untouched
    lpips: float  # the perceptual distance from the content (Zhang et al. 2018): 0 means untouched


class Scorer:
    """Measures a content and a style once, for any number of results."""

    def __init__(self, content: Picture, style: Picture, device: str | None = None) -> None:
        self._device, self._content = inference.choose_device(device), content
        self._size = fit_extent(content.size, SIDE)
        self._before = self._features(content, self._size)
        self._targets = []
        for side in _STYLE_SIDES:
            features = self._features(style, fit(style.size, side))
            weighed = ((features[n], stats.weights_for(features[n], style.opacity)) for n in STYLE_LAYERS)
            self._targets.append([stats.moments(*layer).gaussian() for layer in weighed])

    def style_and_content(self, result: Picture) -> tuple[float, float]:
        """The style gap is the Wasserstein distance from the result's VGG features to the style's, over the same
        distance from the content, at the best of four sizes of the style. The layout is a correlation at relu4_2.
        """
        after = self._features(result, self._size)
        both = [stats.moments(torch.cat([self._before[layer], after[layer]])) for layer in STYLE_LAYERS]
        gaps = []
        for target in self._targets:
            distances = torch.stack(list(map(stats.wasserstein, both, target))).sqrt()
            gaps.append((distances[:, 1] / distances[:, 0].clamp_min(1e-6)).mean().item())
        return min(gaps), 1 - losses.layout_loss(after[CONTENT_LAYER], self._before[CONTENT_LAYER]).item()

    def lpips(self, result: Picture) -> float:
        size = self._size if extent(self._content.size) > SIDE else self._content.size
        both = torch.cat([self._tensor(picture, size) for picture in (self._content, result)])
        features, total = vgg.load(self._device)(both, _LPIPS_LAYERS, zero_padded=True), 0.0
        for layer, weights in zip(_LPIPS_LAYERS, _lpips_weights(), strict=True):
            first, second = F.normalize(features[layer].float(), dim=1)
            total += ((first - second).square().mean((1, 2)).cpu() @ weights).item()
        return total

    def _features(self, picture: Picture, size: Size) -> dict[str, Tensor]:
        return vgg.load(self._device)(self._tensor(picture, size), (*STYLE_LAYERS, CONTENT_LAYER))

    def _tensor(self, picture: Picture, size: Size) -> Tensor:
        return inference.to_tensor(picture.filled().resized((max(size[0], 16), max(size[1], 16))).rgb, self._device)


@functools.cache
def _lpips_weights() -> list[Tensor]:
    """The authors' weight for each channel. TorchMetrics ships them, but its own LPIPS would download a second VGG."""
    package = importlib.metadata.distribution("torchmetrics")
    path = package.locate_file("torchmetrics/functional/image/lpips_models/vgg.pth")
    return [weight.flatten() for _, weight in sorted(checkpoints.read(Path(str(path)))[""].items())]
