"""The WCT autoencoder: prune VGG-16, teach each decoder block to invert it, then tune through the transforms."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import stats
from stylehub.imaging.picture import Pixels
from stylehub.training import losses, optimizers, options, patterns, pruning, sampling
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {
    "name": "autoencoder",
    "widths": [16, 32, 64, 128, 128],
    "before": [1, 2, 2, 1],
    "after": [0, 1, 1],
    "code": 48,
    "patches": 128,
}
_INVERSION_STEPS, _INVERSION_SHARE = 600, 0.2


class Wct(Recipe):
    method = "wct"
    rate = 3e-3
    layers = losses.SHALLOW_LAYERS
    shapes: ClassVar = {"cpu": (2, 160), "gpu": (8, 256)}

    def __init__(
        self,
        settings: options.Wct,
        device: torch.device,
        styles: Sequence[Path],
        data: Sequence[Path],
        portraits: Sequence[Path] = (),
    ) -> None:
        super().__init__(settings, device)
        self.settings = settings
        self.photos, self.paintings = sampling.Photos(data, portraits), sampling.Mixture(styles, 768)
        self.layout = losses.AdaptiveLayoutLoss(settings.layout, 0.2)
        network = self.add_network(ARCHITECTURE, settings.start_from, work_size=1024, detail=0.4).to(device)
        self.from_scratch = settings.start_from in (None, "scratch")
        if self.from_scratch:
            rng = sampling.seeded(settings.seed)
            pictures = torch.cat([part for _ in range(8) for part in self.batch_of(rng)])
            pruning.prune_into([m for m in network.encoders.modules() if isinstance(m, nn.Conv2d)], pictures)
            with torch.no_grad():
                codes = network.encode(pictures)
            for level, decorator in network.decorators.items():
                optimizers.start_decorator(decorator, codes[int(level)])
            last = network.decoders[0].weight.detach().zero_()
            last[range(3), range(3), 1, 1] = 1 / pruning.COLOUR_GAIN
        network.encoders.requires_grad_(False)
        self.helpers.append(losses.Discriminator())

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        makers = [patterns.abstract if rng.random() < 0.12 else patterns.varied for _ in range(self.batch)]
        styles = [make(self.paintings.draw(rng), self.crop, rng) for make in makers]
        return [self.photos.views(self.batch, self.crop, rng), styles]

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        if self.from_scratch and step < _INVERSION_STEPS and progress < _INVERSION_SHARE:
            return "inversion"
        return {0: "zca", 5: "fine", 11: "fine"}.get(step % 16, "optimal")

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, styles = batch
        if kind == "inversion":
            inversion = self._inversion(torch.cat([photos[::2], styles[::2]]))
            return inversion, {"inversion": inversion}
        # From here on a transform follows every deeper block, and whitening makes the scale of its output moot.
        inversion = self._inversion(torch.cat([photos[:1], styles[:1]]), levels=1)
        # The fine levels finish a first pass on a large picture, so they learn on one.
        under = photos
        if kind == "fine":
            with torch.no_grad():
                small = self._restyle(self.networks[0], F.avg_pool2d(photos, 2), F.avg_pool2d(styles, 2), "optimal")
                under = F.interpolate(small.clamp(0, 1), scale_factor=2, mode="bicubic")
        photos, result = jittered(photos, self._restyle(self.networks[0], under, styles, kind))
        scales, targets = self.at_two_scales(result.clamp(0, 1)), self.at_two_scales(styles)
        features, settings = scales[0], self.settings
        style = losses.style_loss_for(targets[0])(features)
        matching = torch.stack([losses.MatchingLoss(a)(b) for a, b in zip(targets, scales, strict=True)]).mean()
        content, kept = self.layout(features, self.features(photos))
        total = style + settings.matching * matching + content + 0.08 * losses.tone_loss(result, photos)
        total = total + losses.gamut_loss(result) + losses.grid_loss(result, features) + 0.4 * inversion
        if count := self.photos.portraits_among(self.batch):
            total = total + 0.35 * losses.likeness_loss(result[:count], photos[:count])
        total = total + self.adversarial_loss(targets[0], features, settings.adversarial)
        return total, {"style": style, "matching": matching, "layout": kept, "inversion": inversion}

    def _restyle(self, network: Any, photos: Tensor, styles: Tensor, kind: str) -> Tensor:
        def recolour(level: int, features: Tensor, content: Tensor) -> Tensor:
            if level == 0:
                return codes[0].mean((2, 3), keepdim=True)
            with torch.autocast(self.device.type, enabled=False):
                step = 3 if level == 1 else 1
                both = (x[:, :, ::step, ::step] for x in (features, codes[level]))
                source, target = (stats.moments(x).gaussian(network.ridge) for x in both)
                moved = stats.transport(source, target, "zca" if kind == "zca" else "optimal", steps=6)(features)
            if kind != "optimal" or str(level) not in network.decorators:
                return moved
            decorator = network.decorators[str(level)]
            return decorator(moved, decorator.patches(codes[level]))

        with self.autocast():
            codes = network.encode(styles)
            return network.restyle(photos, recolour, range(1, 4 if kind == "fine" else 6), self.noise(photos)).float()

    def _inversion(self, pictures: Tensor, levels: int = 5) -> Tensor:
        """Each block undoes its level, and what it returns encodes to the same features again, or it would blur."""
        network: Any = self.networks[0]
        with self.autocast():
            codes = network.encode_to(levels, pictures)
            terms = [20 * F.l1_loss(network.decode(1, codes[1], codes[1]).float(), pictures)]
            for level in range(2, levels + 1):
                below = network.decode(level, codes[level], codes[level])
                again = network.encoders[level - 1](below)
                terms += [
                    F.mse_loss(a.float(), b.float()) for a, b in ((below, codes[level - 1]), (again, codes[level]))
                ]
        return torch.stack(terms).sum()

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        return [*batch, self._restyle(networks[0], batch[0], batch[1], "optimal")]
