"""The perceptual and adversarial losses of the recipes, all on frozen VGG-16 features."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from stylehub import stats
from stylehub.losses import StyleLoss, layout_loss
from stylehub.matching import balanced_matches, hypercolumns
from stylehub.nets.layers import luminance, pad
from stylehub.nets.vgg import CONTENT_LAYER, STYLE_LAYERS

Features = Mapping[str, Tensor]
LAYERS = (*STYLE_LAYERS, CONTENT_LAYER)
SHALLOW_LAYERS = (*STYLE_LAYERS[:4], CONTENT_LAYER)
# A typical photo's distance from a painting at each layer, over the size of the painting's features.
_TYPICAL_DISTANCE = dict(zip(STYLE_LAYERS, (0.65, 0.53, 0.62, 0.85, 1.25), strict=True))
_HEAD_SHARES = (0.08, 0.14, 0.22, 0.31, 0.25)  # the deep heads judge shapes, which take longest to learn
_FAINT_SLOPE, _STROKE_SLOPE = 0.006, 0.02  # of lightness across two pixels: in grain, and in a stroke that shows
_BRUSHWORK = 0.015  # how far lightness strays in an evenly painted sky
# The root mean square of each layer on photos.
SCALES = dict(zip(STYLE_LAYERS, (0.65, 1.6, 3.1, 3.5, 2.2), strict=True))


def _sampled(features: Tensor) -> Tensor:
    """A ninth of the first layer's positions is plenty for its 64 channels."""
    return features[:, :, ::3, ::3] if features.shape[1] == 64 else features


def _styled(features: Features) -> list[str]:
    return [layer for layer in STYLE_LAYERS if layer in features]


def style_loss_for(style: Features) -> Callable[[Features], Tensor]:
    """The style loss over all layers, scaled so that an untouched photo scores about 1 at each."""
    first = style[STYLE_LAYERS[0]]
    rough = first.dtype if first.is_cpu else None  # on a CPU the exact form is a large part of a step
    losses = {layer: StyleLoss(_sampled(style[layer]), rough=rough) for layer in _styled(style)}
    return lambda features: torch.stack(
        [loss(_sampled(features[layer])) / _TYPICAL_DISTANCE[layer] for layer, loss in losses.items()]
    ).mean()


class MatchingLoss:
    """Draws each hypercolumn towards one of the painting's (Kolkin et al. 2022), matched by optimal transport.

    Each picture of a batch has its own painting, unless they are `pooled`: then together they cover all the views.
    """

    def __init__(self, style: Features, pooled: bool = False) -> None:
        self._pooled = pooled
        self._stacks = list(pairwise(_styled(style)[1:]))  # each on the grid of its deeper layer
        self._samples = 1024 * (2 if pooled and style[STYLE_LAYERS[0]].is_cuda else 1)
        banks = [self._columns(style, stack).float() for stack in self._stacks]
        centres = [bank.mean(1, keepdim=True) for bank in banks]
        self._banks = [(centre, F.normalize(bank - centre, dim=2)) for centre, bank in zip(centres, banks, strict=True)]

    def __call__(self, features: Features) -> Tensor:
        distances = []
        for stack, (centre, bank) in zip(self._stacks, self._banks, strict=True):
            columns = self._columns(features, stack)
            queries = F.normalize(self._some(columns).float() - centre, dim=2)
            with torch.no_grad():
                keys = self._some(bank)
                likeness = (queries.to(columns) @ keys.to(columns).mT).float()
                chosen = balanced_matches(likeness, temperature=0.05, samples=self._samples)
                matched = keys.take_along_dim(chosen[..., None], 1)
            distances.append(1 - (queries * matched).sum(2).mean())
        return torch.stack(distances).mean()

    def _columns(self, features: Features, stack: Sequence[str]) -> Tensor:
        scaled = [features[layer] / (SCALES[layer] * features[layer].shape[1] ** 0.5) for layer in stack]
        columns = stats.rows(hypercolumns(scaled))
        return columns.flatten(0, 1)[None] if self._pooled else columns

    def _some(self, rows: Tensor) -> Tensor:
        if rows.shape[1] <= self._samples:
            return rows
        return rows.index_select(1, torch.randint(rows.shape[1], (self._samples,), device=rows.device))


def tone_loss(result: Tensor, content: Tensor) -> Tensor:
    """Light stays light. Deep features carry little brightness, so they do not see a sky turn dark."""
    after, before = (F.avg_pool2d(picture.float(), 8).mean(1).flatten(1) for picture in (result, content))
    after, before = after - after.mean(1, keepdim=True), before - before.mean(1, keepdim=True)
    return 1 - ((after * before).mean(1) / ((after.var(1) + 1e-3) * (before.var(1) + 1e-3)).sqrt()).mean()


def likeness_loss(result: Tensor, portrait: Tensor) -> Tensor:
    """On and around skin, shapes wider than a stroke should be the sitter's own: eyes and a mouth, and no motifs."""
    after, before = (F.avg_pool2d(picture, 4) for picture in (result, portrait))
    red, _, blue = (before - luminance(before)).split(1, 1)
    # Skin of every tone lies in one small range of chroma (Chai and Ngan 1999).
    skin = (2 * _around(((red > 0.025) & (red < 0.27) & (blue < -0.005) & (blue > -0.35)).float(), 9)).clamp_max(1)
    after, before = (x - _around(x, 11) for x in (after, before))
    both, *alone = ((skin * a * b).mean() for a, b in ((after, before), (after, after), (before, before)))
    return 1 - both / ((alone[0] + 1e-5) * (alone[1] + 1e-5)).sqrt()


def calm_loss(result: Tensor, content: Tensor) -> Tensor:
    """Where the photo is bare, marks may be only as deep as brushwork. Else a grey sky is painted as foliage."""
    return (_busyness(result) - _BRUSHWORK - 2.5 * _busyness(content)).relu().mean()


def _busyness(picture: Tensor) -> Tensor:
    light = F.avg_pool2d(luminance(picture), 2)
    return _around((light - _around(light, 7)).abs(), 7)


def direction_loss(result: Tensor, content: Tensor) -> Tensor:
    """Strokes run along the photo's contours, and level where it has none. Else all run one way, like rain."""
    cosine, sine = _doubled_angles(F.avg_pool2d(content, 2), 4, 5)
    wanted = F.normalize(torch.cat([cosine - _FAINT_SLOPE**2, sine], 1))
    strokes = torch.cat(_doubled_angles(result, 8, 1), 1)
    # Each place counts alike, so that the photo's own edges cannot answer for a sky.
    return 1 - ((strokes * wanted).sum(1) / (strokes.square().sum(1) + _STROKE_SLOPE**4).sqrt()).mean()


def _doubled_angles(picture: Tensor, cell: int, reach: int) -> list[Tensor]:
    """The structure tensor's two directed parts, in square cells, each averaged with those around it."""
    light = pad(luminance(picture))
    x, y = (
        F.avg_pool2d(light[..., 2:] - light[..., :-2], (3, 1), 1),
        F.avg_pool2d(light[:, :, 2:] - light[:, :, :-2], (1, 3), 1),
    )
    return [_around(F.avg_pool2d(part, cell), reach) for part in (x * x - y * y, 2 * x * y)]


def colour_loss(result: Tensor, content: Tensor) -> Tensor:
    """The photo's own colours, seen from a distance. Lightness is held loosely, for a medium has its own range."""
    change = F.avg_pool2d(result - content, 16, 8)
    lighter = luminance(change)
    return (change - lighter).abs().mean() + 0.3 * lighter.abs().mean()


def in_colours_of(painting: Tensor, photos: Tensor) -> Tensor:
    """Pieces of a painting with their own marks, and the photos' broad colours and most of their exposure."""
    own, wanted = (x.mean((1, 2, 3), keepdim=True).clamp(0.05, 0.95) for x in (painting, photos))
    painting = painting ** (own.lerp(wanted, 0.7).log() / own.log()).clamp(0.5, 2.5)  # a gamma leaves paper white
    change = _around(F.avg_pool2d(photos - painting, 8), 5)
    return (painting + F.interpolate(change - luminance(change), painting.shape[2:], mode="bilinear")).clamp(0, 1)


def thinned(photos: Tensor, share: float) -> Tensor:
    """Lighter, as paint is with water, and no less colourful."""
    light = luminance(photos)
    return (photos + light ** (1 - share) - light).clamp(0, 1)


def _around(x: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(x.contiguous(), size, 1, size // 2, count_include_pad=False)


def grid_loss(picture: Tensor, features: Features, period: int = 16) -> Tensor:
    """How much of a picture is locked to the network's own grid, which shows as a lattice or a checkerboard."""
    fine = picture - F.avg_pool2d(picture, 3, 1, 1, count_include_pad=False)
    phases = F.avg_pool2d(F.pixel_unshuffle(fine, 2), 8).unflatten(1, (3, 4))
    checkerboard = (phases - phases.mean(2, keepdim=True)).abs().mean()
    shares = []
    for layer, stride in (("relu2_1", 2), ("relu3_1", 4)):
        x, cell = features[layer].permute(0, 2, 3, 1), period // stride
        folded = x.unflatten(2, (-1, cell)).unflatten(1, (-1, cell)).mean((1, 3), dtype=torch.float32)
        shares.append(folded.var((1, 2)).mean(1) / (x[:, ::3, ::3].float().var((1, 2)).mean(1) + 0.1))
    return 10 * torch.stack(shares).mean() + 8 * checkerboard


def tall(batch: Tensor) -> Tensor:
    """A batch as one picture, so that its statistics are pooled."""
    return batch.permute(0, 2, 3, 1).flatten(0, 1)[None].permute(0, 3, 1, 2)


def as_one(features: Features) -> Features:
    return {layer: tall(x) for layer, x in features.items()}


def gamut_loss(result: Tensor) -> Tensor:
    return (result - result.clamp(0, 1)).abs().mean()


class AdaptiveLayoutLoss(nn.Module):
    """A content loss whose weight finds itself: it grows while less of the layout is kept than was asked for."""

    def __init__(self, target: float, weight: float) -> None:
        super().__init__()
        self.target, self.bounds = target, (weight / 30, weight * 10)
        self.weight = nn.Buffer(torch.tensor(float(weight)))

    def forward(self, result: Features, content: Features) -> tuple[Tensor, Tensor]:
        """The loss, and the layout kept."""
        kept = 1 - layout_loss(result[CONTENT_LAYER], content[CONTENT_LAYER])
        edges = 1 - layout_loss(result["relu3_1"], content["relu3_1"])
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

    def forward(
        self, real: Features, fake: Features, condition: Tensor | None = None, of_real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The generator's loss and the discriminator's own. Each reaches only its owner, so they can be summed.

        `of_real` is the real pictures' condition, where they are not paired with the fakes.
        """
        of_real = condition if of_real is None else of_real
        # Logistic, as in Pix2Pix. CycleGAN's least squares and pool of old fakes steady a discriminator on pixels;
        # these heads are held by spectral norm, on features that never change.
        fooling, judging = [], []
        for layer, share in zip(_styled(fake), _HEAD_SHARES, strict=False):
            head: Any = self.heads[layer]
            live = [(conv.weight, conv.bias) for conv in head]
            live[0] = live[0][0] / SCALES[layer], live[0][1]
            frozen = [(weight.detach(), bias.detach()) for weight, bias in live]
            stride = head[0].stride
            fooling.append(share * F.softplus(-_judge(fake[layer], condition, frozen, stride)).mean())
            for features, told, sign in ((real[layer], of_real, -1), (fake[layer].detach(), condition, 1)):
                judging.append(F.softplus(sign * _judge(features, told, live, stride)).mean())
        return torch.stack(fooling).sum(), torch.stack(judging).mean()


def _judge(x: Tensor, condition: Tensor | None, layers: list[tuple[Tensor, Tensor]], stride: tuple[int, ...]) -> Tensor:
    x = F.conv2d(x, *layers[0], stride, 1)
    if condition is not None:
        small = F.avg_pool2d(condition, condition.shape[2] // (2 * x.shape[2]))
        x = x + F.conv2d((small - 0.5) * 6, *layers[3], 2, 1)
    x = F.leaky_relu(F.conv2d(F.leaky_relu(x, 0.2), *layers[1], 1, 1), 0.2)
    return F.conv2d(x, *layers[2]).float().sum(1) / 2
