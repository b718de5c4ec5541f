"""The WCT autoencoder: distilled from VGG-16, taught to invert itself, and tuned through the transforms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import stats
from stylehub.nets.vgg import STYLE_LAYERS
from stylehub.training import losses, options, patterns, sampling
from stylehub.training.recipe import Recipe, jittered

ARCHITECTURE: dict[str, Any] = {
    "name": "autoencoder",
    "widths": [32, 32, 64, 112, 112],
    "encode": [0, 1, 1, 0],
    "before": [1, 2, 2, 2],
    "after": [0, 0, 1, 1],
}


class Wct(Recipe):
    method = "wct"
    rate = 3e-3
    shapes: ClassVar = {"cpu": (2, 192), "gpu": (8, 288)}

    def __init__(
        self, settings: options.Wct, device: torch.device, styles: Sequence[Path], data: Sequence[Path]
    ) -> None:
        super().__init__(settings, device)
        self.settings = settings
        self.photos, self.paintings = sampling.Mixture(data, 384), sampling.Mixture(styles, 768)
        self.layout = losses.LayoutLoss(settings.layout, 0.5)
        self.add_network(ARCHITECTURE, settings.start_from, work_size=1024, detail=0.4)
        self.helpers.append(losses.Discriminator())

    def _draw(self, rng: sampling.Rng) -> tuple[Tensor, Tensor]:
        photos, styles = [], []
        for _ in range(self.batch):
            photos.append(sampling.photo_crop(self.photos.draw(rng), self.crop, rng))
            make = patterns.abstract if rng.random() < 0.15 else patterns.varied
            styles.append(make(self.paintings.draw(rng), self.crop, rng))
        return sampling.to_batch(photos, self.device), sampling.to_batch(styles, self.device)

    def _restyle(
        self, network: Any, photos: Tensor, styles: Tensor, rng: sampling.Rng
    ) -> tuple[Tensor, dict[int, Tensor]]:
        """The results, and the styles' codes."""
        transform: stats.Transform = "zca" if rng.random() < 0.1 else "optimal"

        def recolour(level: int, features: Tensor, content: Tensor) -> Tensor:
            with torch.autocast(self.device.type, enabled=False):
                source, target = (stats.moments(x).gaussian(network.ridge) for x in (features, style_codes[level]))
                return stats.transport(source, target, transform, steps=6)(features)

        with self.autocast():
            codes = {level: both.chunk(2) for level, both in network.describe(torch.cat([photos, styles])).items()}
            content_codes, style_codes = ({level: both[n] for level, both in codes.items()} for n in (0, 1))
            return network.decode(content_codes, recolour, codes, self.noise(photos, rng)).float(), style_codes

    def losses(self, rng: sampling.Rng) -> tuple[Tensor, dict[str, Tensor]]:
        photos, styles = self._draw(rng)
        result, codes = self._restyle(self.networks[0], photos, styles, rng)
        photos, result = jittered(rng, photos, result)
        features, style_features = self.features(result.clamp(0, 1)), self.features(styles)
        style = losses.style_loss(features, losses.style_targets(style_features))
        content, kept = self.layout(features, self.features(photos))
        distillation = torch.stack([_unexplained(codes[n], style_features[name]) for n, name in _LEVELS]).mean()
        inversion = self._inversion(codes, styles)
        total = style + content + 0.2 * losses.tone_loss(result, photos) + losses.gamut_loss(result)
        total = total + 0.5 * distillation + inversion
        if self.settings.adversarial:
            with self.autocast():
                fooling, judging = self.helpers[0](style_features, features)
            total = total + self.settings.adversarial * fooling + judging
        return total, {"style": style, "layout": kept, "distillation": distillation, "inversion": inversion}

    def _inversion(self, codes: dict[int, Tensor], pictures: Tensor) -> Tensor:
        """Each block undoes its level, so that levels can be left out and strength can blend with the content."""
        network: Any = self.networks[0]
        few = {level: code[:2] for level, code in codes.items()}
        with self.autocast():
            loss = 2 * F.l1_loss(network.decoders[0](few[1]).float(), pictures[:2])
            for level in range(2, 6):
                below = few[level - 1].detach().float()
                error = F.mse_loss(network.decoders[level - 1](few[level].detach()).float(), below)
                loss = loss + 0.02 * error / below.var((0, 2, 3)).mean()
        return loss

    def samples(self, networks: nn.ModuleList, rng: sampling.Rng) -> list[Tensor]:
        photos, styles = self._draw(rng)
        return [photos, styles, self._restyle(networks[0], photos, styles, rng)[0]]


_LEVELS = list(enumerate(STYLE_LAYERS, 1))


def _unexplained(code: Tensor, features: Tensor) -> Tensor:
    """The share of a VGG layer's variance that the best linear reading of the code misses."""
    thin = max(1, code.shape[2] // 48)
    step = thin * features.shape[2] // code.shape[2]
    x, y = (stats.rows(f).flatten(0, 1).float() for f in (code[:, :, ::thin, ::thin], features[:, :, ::step, ::step]))
    x, y = x - x.mean(0), y - y.mean(0)
    with torch.no_grad():
        factor = stats.Moments(x[:1], (x.T @ x)[None]).gaussian(1e-3).factor[0]
        half = torch.linalg.solve_triangular(factor, x.T @ y, upper=False)
        reading = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return (x @ reading - y).square().mean() / y.square().mean()
