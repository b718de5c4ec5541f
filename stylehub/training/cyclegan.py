"""Two generators between two unpaired collections (Zhu et al. 2017)."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.training import losses, options, sampling
from stylehub.training.recipe import Recipe, jittered

ARCHITECTURE = {"name": "generator", "widths": [16, 32, 64, 128, 128], "blocks": [1, 2, 2, 2, 1], "residual": True}
REVERSE = "-reverse"


class CycleGan(Recipe):
    method = "cyclegan"
    rate = 1.5e-3
    momentum = 0.6
    shapes: ClassVar = {"cpu": (2, 128), "gpu": (8, 224)}

    def __init__(
        self, settings: options.CycleGan, device: torch.device, source: Sequence[Path], target: Sequence[Path]
    ) -> None:
        super().__init__(settings, device)
        self.settings = settings
        self.sides = sampling.Mixture(source, 288), sampling.Mixture(target, 288)
        self.layouts = nn.ModuleList(losses.LayoutLoss(settings.layout, 2.0) for _ in self.sides)
        start = settings.start_from
        reverse = f"{Path(start)}{REVERSE}" if start and Path(f"{Path(start)}{REVERSE}").is_dir() else None
        self.add_network(ARCHITECTURE, start, work_size=512, detail=1.0 if settings.photographic else 0.4)
        self.add_network(ARCHITECTURE, reverse, REVERSE, work_size=512, detail=1.0)
        self.helpers.extend(losses.Discriminator() for _ in self.sides)

    def _draw(self, rng: sampling.Rng) -> list[Tensor]:
        # Photos are also seen enlarged, as they are in use. The collection to imitate stays as sharp as it is.
        source_crop = sampling.crop if self.settings.photographic else sampling.photo_crop
        return [
            sampling.to_batch([crop(side.draw(rng), self.crop, rng) for _ in range(self.batch)], self.device)
            for side, crop in zip(self.sides, (source_crop, sampling.crop), strict=True)
        ]

    def losses(self, rng: sampling.Rng) -> tuple[Tensor, dict[str, Tensor]]:
        settings, reals, few = self.settings, self._draw(rng), max(1, self.batch // 4)
        # Each generator also gets a few pictures of its own target, which it should leave alone.
        outputs = [self.generate(self.networks[n], torch.cat([reals[n], reals[1 - n][:few]]), rng) for n in (0, 1)]
        fakes = [output[: self.batch] for output in outputs]
        seen = jittered(rng, *reals, *(fake.clamp(0, 1) for fake in fakes), by=32)
        # A little noise keeps the discriminators off compression marks, and the cycle off hidden signals.
        features = [self.features(picture + 0.01 * torch.randn_like(picture)) for picture in seen]
        terms, readings = [], {}
        for n in (1, 0):
            with self.autocast():
                fooling, judging = self.helpers[n](features[1 - n], features[2 + n])
            content, kept = self.layouts[n](features[2 + n], features[n])
            back = self.generate(self.networks[1 - n], fakes[n] + 0.02 * torch.randn_like(fakes[n]), rng)
            cycle = F.l1_loss(back, reals[n])
            identity = F.l1_loss(outputs[n][self.batch :], reals[1 - n][:few])
            colour = F.avg_pool2d(fakes[n] - reals[n], 16).abs().mean()
            terms += [fooling, judging, content, settings.cycle * cycle, settings.identity * identity]
            terms += [settings.colour * colour, losses.tone_loss(fakes[n], reals[n]), 5 * losses.gamut_loss(fakes[n])]
            readings = {"generator": fooling, "discriminator": judging, "cycle": cycle, "layout": kept}
        return torch.stack(terms).sum(), readings

    def samples(self, networks: nn.ModuleList, rng: sampling.Rng) -> list[Tensor]:
        pairs = zip(networks, self._draw(rng), strict=True)
        return [row for network, real in pairs for row in (real, self.generate(network, real, rng))]
