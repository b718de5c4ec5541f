"""A generator for one painting, trained with the perceptual loss (Johnson et al. 2016)."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from stylehub import hub, stats
from stylehub.devices import to_tensor
from stylehub.imaging.files import read
from stylehub.imaging.picture import fit
from stylehub.training import losses, options, sampling
from stylehub.training.recipe import Recipe, jittered

ARCHITECTURE = {"name": "generator", "widths": [16, 48, 80, 64], "blocks": [1, 2, 3, 2]}


class Johnson(Recipe):
    method = "johnson"
    rate = 4e-3
    shapes: ClassVar = {"cpu": (2, 192), "gpu": (6, 352)}

    def __init__(self, settings: options.Johnson, device: torch.device, style: Path, data: Sequence[Path]):
        super().__init__(settings, device)
        painting = read(style, "style").filled()
        width, height = fit(painting.size, settings.style_size)
        painting = painting.resized((max(width, 32), max(height, 32)))
        self.targets = losses.style_targets(self.features(to_tensor(painting.rgb, device)))
        self.photos = sampling.Mixture(data, 384)
        self.layout = losses.LayoutLoss(settings.layout, 0.5)
        self.add_network(ARCHITECTURE, settings.start_from or self._nearest_bundled(), work_size=1024, detail=0.4)

    def _nearest_bundled(self) -> str | None:
        """The bundled model whose results are already closest to the painting."""
        photos, gaps = self._photos(rng := sampling.seeded(0)), {}
        for model in hub.models():
            if model.method == self.method and model.card.architecture == ARCHITECTURE:
                with torch.no_grad():
                    result = self.generate(model.load().to(self.device), photos, rng)
                    gaps[model.name] = losses.style_loss(self.features(result), self.targets).item()
        return min(gaps, key=gaps.__getitem__, default=None)

    def _photos(self, rng: sampling.Rng) -> Tensor:
        crops = [sampling.photo_crop(self.photos.draw(rng), self.crop, rng) for _ in range(self.batch)]
        return sampling.to_batch(crops, self.device)

    def losses(self, rng: sampling.Rng) -> tuple[Tensor, dict[str, Tensor]]:
        photos = self._photos(rng)
        photos, result = jittered(rng, photos, self.generate(self.networks[0], photos, rng))
        features = self.features(result.clamp(0, 1))
        style = losses.style_loss(features, self.targets)
        content, kept = self.layout(features, self.features(photos))
        tidiness = losses.gamut_loss(result) + 0.5 * stats.total_variation(result)
        return style + content + 0.15 * losses.tone_loss(result, photos) + tidiness, {"style": style, "layout": kept}

    def samples(self, networks: nn.ModuleList, rng: sampling.Rng) -> list[Tensor]:
        photos = self._photos(rng)
        return [photos, self.generate(networks[0], photos, rng)]
