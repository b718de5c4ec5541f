"""A generator for one painting, trained with the perceptual loss (Johnson et al. 2016)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import ParameterError
from stylehub.hub import catalogue
from stylehub.imaging.colour import is_grey
from stylehub.imaging.picture import Picture, Pixels, fit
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
    "motifs": True,
    "currents": True,
}

_EXAMPLE_PHOTOS = ("castle", "river", "mountains", "red-panda", "dandelions", "print")
_INSIDE_THE_RIM = 0.02, 0.02, 0.98, 0.98  # a scan often holds a sliver of frame or wall


def _part(painting: Picture, long_side: int, box: Sequence[float]) -> Pixels:
    width, height = (max(length, 36) for length in fit(painting.size, long_side))
    left, top, right, bottom = (round(share * length) for share, length in zip(box, (width, height) * 2, strict=True))
    if min(right - left, bottom - top) < 32:
        raise ParameterError("That part of the painting is under 32 pixels across. Give left, top, right, bottom.")
    return painting.resized((width, height)).rgb[top:bottom, left:right]


class _Aims:
    """What a batch as a whole must hold of the painting. Asked of each crop, it would force stamps onto a bare sky."""

    def __init__(self, scales: Sequence[losses.Features]) -> None:
        self._style = losses.style_loss_for(losses.as_one(scales[0]))
        self._matching = [losses.MatchingLoss(features, pooled=True) for features in scales]

    def style(self, features: losses.Features) -> Tensor:
        return self._style(losses.as_one(features))

    def matching(self, scales: Sequence[losses.Features]) -> Tensor:
        return torch.stack([loss(features) for loss, features in zip(self._matching, scales, strict=True)]).mean()


class Johnson(Recipe):
    method = "johnson"
    rate = 4e-3
    own_switches = "motifs", "currents"
    shapes: ClassVar = {"cpu": (3, 192), "gpu": (6, 256)}

    def __init__(
        self,
        settings: options.Johnson,
        device: torch.device,
        style: Path,
        data: Sequence[Path] = (),
        portraits: Sequence[Path] = (),
    ) -> None:
        super().__init__(settings, device)
        if device.type == "cpu" and not settings.learning_rate:
            self.learning_rate /= 2  # the batch is a quarter of a GPU's
        self.painting = _part(read(style, "style").filled(), settings.style_size, settings.part or _INSIDE_THE_RIM)
        photos = data or [catalogue.EXAMPLES / f"{name}.jpg" for name in _EXAMPLE_PHOTOS]
        self.photos = sampling.Photos(photos, portraits or [catalogue.EXAMPLES / "astronaut.jpg"])
        self.settings = settings
        both_ways = torch.cat([to_tensor(one, device) for one in (self.painting, self.painting[:, ::-1])])
        self.aims = _Aims(self.at_two_scales(both_ways))
        self.layout = losses.AdaptiveLayoutLoss(settings.layout, 0.5)
        self.grey = is_grey(self.painting)
        self.add_network(ARCHITECTURE, settings.start_from or self._nearest_bundled(), work_size=768, detail=0.4)
        self.helpers.append(losses.Discriminator())

    def _nearest_bundled(self) -> str | None:
        """The bundled model whose results are already closest to the painting."""
        photos, gaps = self.batch_of(sampling.seeded(0))[0], {}
        for model in catalogue.shipped():
            if model.method == self.method and model.card.architecture["name"] == ARCHITECTURE["name"]:
                with torch.no_grad():
                    result = self.generate(model.load().to(self.device), photos)
                    gaps[model.name] = self.aims.style(self.features(result)).item()
        return min(gaps, key=gaps.__getitem__, default=None)

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        photos = self.photos.crops(self.batch, self.crop, rng)
        count, side = (self.batch, self.crop) if self.settings.colour else ((self.batch + 1) // 2, self.crop * 3 // 4)
        return [photos, [sampling.crop(self.painting, side, rng) for _ in range(count)]]

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, result = jittered(batch[0], self.generate(self.networks[0], batch[0]))
        settings, scales = self.settings, self.at_two_scales(result.clamp(0, 1))
        if settings.colour:
            pieces = self.at_two_scales(losses.in_colours_of(batch[1], losses.thinned(batch[0], settings.wash)))
            aims, real = _Aims(pieces), pieces[0]
        else:
            aims, real = self.aims, self.features(batch[1])
        features = scales[0]
        style, matching = aims.style(features), aims.matching(scales)
        if settings.loose:
            content, kept = self.layout(scales[1], self.features(F.avg_pool2d(photos, 2)))
        else:
            content, kept = self.layout(features, self.features(photos))
        total = style + settings.matching * matching + content + 0.1 * losses.tone_loss(result, photos)
        total = total + losses.gamut_loss(result) + 0.5 * total_variation(result) + losses.grid_loss(result, features)
        total = total + settings.colour * losses.colour_loss(result, losses.thinned(photos, settings.wash))
        total = total + settings.tone * losses.tone_loss(losses.tall(result), losses.tall(photos))
        if settings.follow:
            total = total + settings.follow * losses.direction_loss(result, photos)
        if count := self.photos.portraits_among(self.batch):
            total = total + settings.restraint / 20 * losses.likeness_loss(result[:count], photos[:count])
        if self.grey:  # else the content loss keeps a wash of the photo's colours
            total = total + 10 * (result - result.mean(1, keepdim=True)).abs().mean()
        total = total + self.adversarial_loss(real, features, settings.adversarial)
        return total, {"style": style, "matching": matching, "layout": kept}

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        return [batch[0], self.generate(networks[0], batch[0])]
