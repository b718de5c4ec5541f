"""A generator for one season: first it copies `weather`'s rules, then a discriminator makes the land look real."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import hub
from stylehub.imaging.picture import Pixels
from stylehub.nets.generator import tone_of
from stylehub.nets.layers import NOISE_STRIDE, luminance, noise_field
from stylehub.nets.seasonal import GROUND, at_noise_size, attended
from stylehub.nets.terrain import odds_against_land, surroundings
from stylehub.nets.turf import turf
from stylehub.training import losses, options, sampling, terrain
from stylehub.training.lessons import Lessons
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {
    "name": "seasonal",
    "kinds": len(terrain.KINDS),
    "finder": [16, 32, 64, 128, 128],
    "widths": [24, 32, 48, 64],
    "blocks": [1, 1, 1, 1],
}
_CARE = 4  # how much more it costs to take a person for land than the other way round


class Season(Recipe):
    method = "cyclegan"
    rate = 2e-3
    momentum = 0.8
    own_switches = "matte", "grass"
    shapes: ClassVar = {"cpu": (8, 256), "gpu": (32, 256)}

    def __init__(
        self,
        settings: options.Season,
        device: torch.device,
        data: Sequence[Path],
        target: Sequence[Path],
        scenes: Path,
        portraits: Sequence[Path] = (),
    ) -> None:
        super().__init__(settings, device)
        # Finding terrain takes many more photos to learn than painting it.
        self.settings, self.painted = settings, max(1, self.batch // 4)
        architecture = ARCHITECTURE | {"matte": True, "grass": settings.season == "summer"}
        encoders = self.add_network(architecture, settings.start_from, work_size=640, detail=1.0).finder.encoders
        if settings.start_from in (None, "scratch"):
            encoders.load_state_dict(hub.resolve("wct").load().get_submodule("encoders").state_dict())
        self.helpers.append(losses.Discriminator(conditional=True))
        self.lessons = Lessons(settings, self.crop, device, data, target, scenes, portraits)

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        return self.lessons.draw(self.batch, self.painted, rng)

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """Whether the discriminator takes part. A step without it takes about half as long."""
        return progress >= self.settings.by_rule

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, people, kinds, trust, wanted, examples = batch
        network: Any = self.networks[0]
        rest, first = (1 - kinds.sum(1, keepdim=True)).relu(), slice(self.painted)
        rough, fine = torch.cat([rest + _CARE * people, kinds], 1), trust * torch.cat([rest + 0.5 * people, kinds], 1)
        given, kinds = photos[first], kinds[first]
        with self.autocast():
            cells = network.finder(glance := network.glance(photos)).float()
            guess = _misled(cells.detach())
            coarse, nearby = (at_noise_size(x, photos) for x in (guess, surroundings(glance, guess)))
            outline = network.outline(photos, coarse, nearby).float()
            told = coarse[first], outline[first].detach()
            logits, looks = network.paint(given, self.noise(given), tone_of(given), *told)
        odds = F.interpolate(odds_against_land(coarse), self.crop, mode="bilinear") + outline
        readings = {
            "terrain": F.cross_entropy(cells, F.adaptive_avg_pool2d(rough, cells.shape[2])),
            "outline": (fine[:, :1] * F.softplus(-odds) + fine[:, 1:].sum(1, keepdim=True) * F.softplus(odds)).mean(),
        }
        # A look is also learnt a little away from its own terrain, for the places that the finder gets wrong.
        error = (looks - wanted.unflatten(1, (-1, 3))).flatten(0, 1) * (kinds + 0.03).flatten(0, 1)[:, None]
        readings["rule"] = len(terrain.KINDS) * error.abs().mean()
        total = readings["terrain"] + readings["outline"] + 4 * F.cross_entropy(logits.float(), fine[first])
        if not kind:
            return total + 30 * readings["rule"], readings
        # The rule now holds the hues and the broad tones, and leaves the texture to the discriminator.
        held = (error - luminance(error)).abs().mean() + F.avg_pool2d(error, 8).abs().mean()
        total = total + 10 * readings["rule"] + 30 * len(terrain.KINDS) * held
        # Water is left out, or it would gain ripples, and so is the top quarter, which is mostly sky.
        looks = network.sown(given, looks, turf(F.avg_pool2d(kinds[:, GROUND, None], NOISE_STRIDE), self._field))
        made = torch.cat([attended(given, kinds[:, 1:], looks[:, 1:]).clamp(0, 1), kinds], 1)
        sky = self.crop // 4
        seen = jittered(*(one[:, :, sky:, sky // 2 :] for one in (examples, made)), by=sky)
        real, fake = (self.features(one[:, :3] + 0.01 * torch.randn_like(one[:, :3])) for one in seen)
        readings["adversarial"] = self.adversarial_loss(real, fake, self.settings.adversarial, *map(_land, seen[::-1]))
        return total + readings["adversarial"] + 2 * losses.grid_loss(seen[1][:, :3], fake), readings

    def _field(self, height: int, width: int) -> Tensor:
        return noise_field(height, width, device=self.device)

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        given, kinds = batch[0][: self.painted], batch[2][: self.painted]
        return [given, self.generate(networks[0], given), attended(given, kinds, batch[4].unflatten(1, (-1, 3)))]


def _misled(cells: Tensor) -> Tensor:
    """As rough as the finder is on a new and larger photo. It soon knows the labelled scenes by heart."""
    blurred = F.interpolate(F.avg_pool2d(cells, 2), scale_factor=2, mode="bilinear")
    cells = cells.lerp(blurred, torch.rand_like(cells[:, :1, :1, :1]))
    rest = cells[:, :1]
    wider = rest.lerp(F.max_pool2d(rest, 3, 1, 1), 0.6 * torch.rand_like(rest[:, :, :1, :1]) ** 2)
    return torch.cat([wider + 0.3 * torch.randn_like(rest), cells[:, 1:]], 1)


def _land(surveyed: Tensor) -> Tensor:
    """The three planes that a discriminator is told of: what is flat, trees and rock."""
    _, ground, paving, trees, rock = surveyed[:, -len(terrain.KINDS) :].detach().split(1, 1)
    return torch.cat([ground + paving, trees, rock], 1)
