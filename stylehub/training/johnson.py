"""A generator for one painting, trained with the perceptual loss (Johnson et al. 2016)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from stylehub.hub import catalogue
from stylehub.imaging.colour import is_grey
from stylehub.imaging.picture import Pixels, fit
from stylehub.imaging.reading import read
from stylehub.inference import to_tensor
from stylehub.losses import total_variation
from stylehub.training import losses, options, sampling
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {
    "name": "generator",
    "widths": [16, 48, 80, 64],
    "blocks": [1, 2, 3, 2],
    "first_skip": 1,
    "motifs": False,
}

_WHOLE_STYLE = 288  # a smaller crop has no room for all of a painting, so the batch shares that task


class Johnson(Recipe):
    method = "johnson"
    rate = 4e-3
    shapes: ClassVar = {"cpu": (2, 192), "gpu": (4, 320)}

    def __init__(self, settings: options.Johnson, device: torch.device, style: Path, data: Sequence[Path]):
        super().__init__(settings, device)
        if device.type == "cpu" and not settings.learning_rate:
            self.learning_rate /= 2  # the batch is a fifth of a GPU's
        painting = read(style, "style").filled()
        width, height = fit(painting.size, settings.style_size)
        self.painting, self.settings = painting.resized((max(width, 32), max(height, 32))).rgb, settings
        target = self.features(to_tensor(self.painting, device))
        self.style_loss = losses.style_loss_for(target)
        if settings.matching:
            self.matching_loss = losses.MatchingLoss([target, self.features(to_tensor(self.painting[:, ::-1], device))])
        self.photos = sampling.Mixture(data, 384)
        self.layout = losses.AdaptiveLayoutLoss(settings.layout, 0.5)
        self.grey = is_grey(self.painting)
        self.add_network(ARCHITECTURE, settings.start_from or self._nearest_bundled(), work_size=768, detail=0.4)
        self.helpers.append(losses.Discriminator())

    def _nearest_bundled(self) -> str | None:
        """The bundled model whose results are already closest to the painting."""
        photos, gaps = self.batch_of(sampling.seeded(0))[0], {}
        for model in catalogue.shipped():
            if model.card.architecture == ARCHITECTURE:
                with torch.no_grad():
                    result = self.generate(model.load().to(self.device), photos)
                    gaps[model.name] = self.style_loss(self.features(result)).item()
        return min(gaps, key=gaps.__getitem__, default=None)

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        photos = [sampling.photo_crop(self.photos.draw(rng), self.crop, rng) for _ in range(self.batch)]
        return [photos, [sampling.crop(self.painting, self.crop * 3 // 4, rng) for _ in range(max(1, self.batch // 2))]]

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, result = jittered(batch[0], self.generate(self.networks[0], batch[0]))
        features = self.features(result.clamp(0, 1))
        style = self.style_loss(losses.as_one(features) if self.crop < _WHOLE_STYLE else features)
        content, kept = self.layout(features, self.features(photos))
        total = style + content + 0.1 * losses.tone_loss(result, photos)
        total = total + losses.gamut_loss(result) + 0.5 * total_variation(result) + losses.grid_loss(result, features)
        total = total + self.settings.restraint * losses.invention_loss(result, photos)
        if self.settings.matching:
            total = total + self.settings.matching * self.matching_loss(features)
        if self.grey:  # else the content loss keeps a wash of the photo's colours
            total = total + 10 * (result - result.mean(1, keepdim=True)).abs().mean()
        # Statistics alone are met by a few motifs stamped on the photo. The discriminator looks at every patch.
        total = total + self.adversarial_loss(self.features(batch[1]), features, self.settings.adversarial)
        return total, {"style": style, "layout": kept}

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        return [batch[0], self.generate(networks[0], batch[0])]
