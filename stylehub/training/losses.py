"""The perceptual and adversarial losses of the recipes, all on frozen VGG-16 features."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from stylehub import stats
from stylehub.nets.vgg import CONTENT_LAYER, STYLE_LAYERS

Features = Mapping[str, Tensor]
LAYERS = (*STYLE_LAYERS, CONTENT_LAYER)
# A typical photo's distance from a painting at each layer, over the size of the painting's features.
_TYPICAL_DISTANCE = dict(zip(STYLE_LAYERS, (0.65, 0.53, 0.62, 0.85, 1.25), strict=True))
# The root mean square of each layer on photos.
SCALES = dict(zip(STYLE_LAYERS, (0.65, 1.6, 3.1, 3.5, 2.2), strict=True))


def _moments(features: Tensor) -> stats.Moments:
    """A ninth of the first layer's positions is plenty for its 64 channels."""
    return stats.moments(features[:, :, ::3, ::3] if features.shape[1] == 64 else features)


def style_targets(features: Features) -> dict[str, stats.Gaussian]:
    return {layer: _moments(features[layer]).gaussian(1e-3) for layer in STYLE_LAYERS}


def style_loss(features: Features, targets: Mapping[str, stats.Gaussian]) -> Tensor:
    """The Wasserstein distance to the style, scaled so that an untouched photo scores about 1 at every layer."""
    gaps = []
    for layer, target in targets.items():
        size = target.factor.square().sum((1, 2)) + target.mean.square().sum(1)
        distance = stats.wasserstein(_moments(features[layer]), target)
        gaps.append((distance / size + 1e-4).sqrt().mean() / _TYPICAL_DISTANCE[layer])
    return torch.stack(gaps).mean()


def tone_loss(result: Tensor, content: Tensor) -> Tensor:
    """Light stays light. Deep features carry little brightness, so they do not see a sky turn dark."""
    after, before = (F.avg_pool2d(picture.float(), 8).mean(1).flatten(1) for picture in (result, content))
    after, before = after - after.mean(1, keepdim=True), before - before.mean(1, keepdim=True)
    return 1 - ((after * before).mean(1) / ((after.var(1) + 1e-3) * (before.var(1) + 1e-3)).sqrt()).mean()


def gamut_loss(result: Tensor) -> Tensor:
    return (result - result.clamp(0, 1)).abs().mean()


class LayoutLoss(nn.Module):
    """A content loss whose weight finds itself: it grows while less of the layout is kept than was asked for."""

    def __init__(self, target: float, weight: float) -> None:
        super().__init__()
        self.target, self.bounds = target, (weight / 30, weight * 10)
        self.weight = nn.Buffer(torch.tensor(weight))

    def forward(self, result: Features, content: Features) -> tuple[Tensor, Tensor]:
        """The loss, and the layout kept."""
        kept = stats.correlation(result[CONTENT_LAYER], content[CONTENT_LAYER]).mean()
        edges = stats.correlation(result["relu3_1"], content["relu3_1"]).mean()
        self.weight.mul_((0.03 * (self.target - kept.detach())).nan_to_num().exp()).clamp_(*self.bounds)
        return self.weight * (1 - 0.9 * kept - 0.1 * edges), kept


class Discriminator(nn.Module):
    """Small spectral-norm patch heads on VGG features, which learn far sooner than a patch network on pixels."""

    def __init__(self, conditional: bool = False) -> None:
        super().__init__()
        self.heads = nn.ModuleDict()
        for layer, channels, width in zip(STYLE_LAYERS, (64, 128, 256, 512, 512), (32, 64, 128, 128, 128), strict=True):
            stride = {"relu1_1": 4, "relu5_1": 1}.get(layer, 2)
            convolutions = [
                nn.Conv2d(channels, width, 4 if stride > 1 else 3, stride, 1),
                nn.Conv2d(width, width, 3, 1, 1),
                nn.Conv2d(width, 8, 1),
            ]
            if conditional:
                convolutions.append(nn.Conv2d(3, width, 4, 2, 1))
            self.heads[layer] = nn.ModuleList(map(spectral_norm, convolutions))

    def forward(self, real: Features, fake: Features, condition: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The generator's loss and the discriminator's own. Each reaches only its owner, so they can be summed."""
        fooling, judging = [], []
        for layer, head in self.heads.items():
            assert isinstance(head, nn.ModuleList)
            live = [(conv.weight, conv.bias) for conv in head]
            live[0] = live[0][0] / SCALES[layer], live[0][1]
            frozen = [(weight.detach(), bias.detach()) for weight, bias in live]
            stride = head[0].stride
            fooling.append(F.softplus(-_judge(fake[layer], condition, frozen, stride)).mean())
            for features, sign in ((real[layer], -1), (fake[layer].detach(), 1)):
                judging.append(F.softplus(sign * _judge(features, condition, live, stride)).mean())
        return torch.stack(fooling).mean(), torch.stack(judging).mean()


def _judge(x: Tensor, condition: Tensor | None, layers: list[tuple[Tensor, Tensor]], stride: tuple[int, ...]) -> Tensor:
    x = F.conv2d(x, *layers[0], stride, 1)
    if condition is not None:
        small = F.avg_pool2d(condition, condition.shape[2] // (2 * x.shape[2]))
        x = x + F.conv2d((small - 0.5) * 6, *layers[3], 2, 1)
    x = F.leaky_relu(F.conv2d(F.leaky_relu(x, 0.2), *layers[1], 1, 1), 0.2)
    return F.conv2d(x, *layers[2]).float().sum(1) / 2
