"""Two generators between two unpaired collections (Zhu et al. 2017)."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.imaging.picture import Pixels
from stylehub.training import losses, options, sampling
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {"name": "generator", "widths": [16, 32, 64, 128, 128], "blocks": [1, 2, 2, 2, 1]}
REVERSE = "-reverse"


class CycleGan(Recipe):
    method = "cyclegan"
    rate = 2e-3
    momentum = 0.6
    shapes: ClassVar = {"cpu": (2, 128), "gpu": (8, 224)}

    def __init__(
        self, settings: options.CycleGan, device: torch.device, source: Sequence[Path], target: Sequence[Path]
    ) -> None:
        super().__init__(settings, device)
        self.settings = settings
        self.sides = sampling.Mixture(source, 288), sampling.Mixture(target, 288)
        self.layouts = nn.ModuleList(losses.AdaptiveLayoutLoss(settings.layout, 2.0) for _ in self.sides)
        start = settings.start_from
        reverse = f"{Path(start)}{REVERSE}" if start and Path(f"{Path(start)}{REVERSE}").is_dir() else None
        architecture = {**ARCHITECTURE, "residual": settings.photographic}
        self.add_network(
            architecture,
            start,
            work_size=512 if settings.photographic else 896,
            detail=1.0 if settings.photographic else 0.4,
            two_passes=not settings.photographic,
        )
        self.add_network(architecture, reverse, REVERSE, work_size=512, detail=1.0)
        self.helpers.extend(losses.Discriminator() for _ in self.sides)

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        # Photos are also seen enlarged, as they are in use. The collection to imitate stays as sharp as it is.
        source_crop = sampling.crop if self.settings.photographic else sampling.photo_crop
        return [
            [crop(side.draw(rng), self.crop, rng) for _ in range(self.batch)]
            for side, crop in zip(self.sides, (source_crop, sampling.crop), strict=True)
        ]

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """The directions to train. From paintings back to photos is the lesser aim, and gets a third of the steps."""
        return (0, 1) if self.settings.photographic or step % 3 == 0 else (0,)

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        settings, few = self.settings, max(1, self.batch // 4)
        # Each generator also gets a few pictures of its own target, which it should leave alone.
        outputs = [self.generate(self.networks[n], torch.cat([batch[n], batch[1 - n][:few]])) for n in kind]
        fakes = [output[: self.batch] for output in outputs]
        # Tints keep the discriminators from demanding one colour cast; noise keeps them off compression marks.
        tint = (0.015 if settings.photographic else 0.05) * torch.randn(self.batch, 3, 1, 1, device=self.device)
        seen = jittered(*batch, *(fake.clamp(0, 1) for fake in fakes), by=32)
        features = [self.features(picture + tint + 0.01 * torch.randn_like(picture)) for picture in seen]
        terms, readings = [], {}
        for n in reversed(kind):
            real, fake = batch[n], fakes[n]
            adversarial = self.adversarial_loss(features[1 - n], features[2 + n], 1, which=n)
            content, kept = self.layouts[n](features[2 + n], features[n])
            # Noise drowns the faint signals in which a generator would otherwise hide the way back.
            cycle = F.l1_loss(self.generate(self.networks[1 - n], fake + 0.02 * torch.randn_like(fake)), real)
            identity = F.l1_loss(outputs[n][self.batch :], batch[1 - n][:few])
            colour = F.avg_pool2d(fake - real, 16).abs().mean() + 0.6 * losses.tone_loss(fake, real)
            terms += [adversarial, content, settings.cycle * cycle, settings.identity * identity]
            terms += [settings.colour * colour, 5 * losses.gamut_loss(fake)]
            terms.append(3 * losses.grid_loss(seen[2 + n], features[2 + n]))
            if settings.statistics and not n:
                style_loss = losses.style_loss_for(losses.as_one(features[1]))
                terms.append(settings.statistics * style_loss(losses.as_one(features[2])))
            readings = {"adversarial": adversarial, "cycle": cycle, "layout": kept}
        return torch.stack(terms).sum(), readings

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        pairs = zip(networks, batch, strict=True)
        return [row for network, real in pairs for row in (real, self.generate(network, real))]
