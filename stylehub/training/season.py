"""A generator for one season: first it copies `weather`'s rules, then a discriminator makes the land look real."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import hub
from stylehub.imaging.picture import Pixels, Share
from stylehub.nets.generator import tone_of
from stylehub.nets.seasonal import attended
from stylehub.training import cutouts, losses, options, sampling, terrain, weather
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {
    "name": "seasonal",
    "kinds": len(terrain.KINDS),
    "finder": [16, 32, 64, 128, 128],
    "widths": [24, 32, 48, 64],
    "blocks": [1, 1, 1, 1],
}


class Season(Recipe):
    """A batch holds photos and their terrain, the looks of the first few, then real examples with their terrain."""

    method = "cyclegan"
    rate = 2e-3
    momentum = 0.8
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
        self.rule = weather.RULES[settings.season]
        self.people = cutouts.Cutouts(portraits) if portraits else None
        encoders = self.add_network(ARCHITECTURE, settings.start_from, work_size=640, detail=1.0).finder.encoders
        if settings.start_from in (None, "scratch"):
            encoders.load_state_dict(hub.resolve("wct").load().get_submodule("encoders").state_dict())
        encoders.requires_grad_(False)
        self.helpers.append(losses.Discriminator(conditional=True))
        surveyed = terrain.Surveyor(scenes, device).collections([*data, *target])
        self.photos = [surveyed[folder] for folder in data]
        examples = sorted((one for folder in target for one in surveyed[folder].pictures()), key=self._out_of_season)
        self.examples = examples[: max(1, round(settings.typical * len(examples)))]

    def _out_of_season(self, surveyed: Pixels) -> float:
        """How much the rule would change a photo's ground and trees. Many winter photos show no snow."""
        photo, kinds = np.dsplit(surveyed[::2, ::2] / np.float32(255), [3])
        change = np.log((weather.laid(photo, kinds, self.rule(photo, kinds)) + 0.05) / (photo + 0.05))
        _, ground, _, trees, _ = np.dsplit(kinds, len(terrain.KINDS))
        return float(
            ((np.abs(cv2.blur(change, (5, 5))) * (ground + trees)).mean() + 0.05) / ((ground + trees).mean() + 1e-3)
        )

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        photos, kinds, looks = zip(*(self._lesson(n < self.painted, rng) for n in range(self.batch)), strict=True)
        examples = [self._view(self.examples[n], rng) for n in rng.integers(len(self.examples), size=self.painted)]
        groups = photos, kinds, [np.dstack(one) for one in looks if one], [np.dstack(one) for one in examples]
        return [[(255 * picture.clip(0, 1) + 0.5).astype(np.uint8) for picture in group] for group in groups]

    def _view(self, surveyed: Pixels, rng: sampling.Rng) -> list[Share]:
        """Most of a photo, since the finder goes by the whole scene, and its terrain."""
        zoom = max(1, 2 ** rng.uniform(-0.5, 0.9)) * self.crop / min(surveyed.shape[:2])
        window = int(rng.integers(2**31))  # OpenCV shrinks four channels at a time
        parts = [sampling.crop(part, self.crop, sampling.seeded(window), zoom) for part in np.dsplit(surveyed, 2)]
        return np.dsplit(np.dstack(parts) / np.float32(255), [3])

    def _lesson(self, with_looks: bool, rng: sampling.Rng) -> tuple[Share, Share, Sequence[Share]]:
        photo, kinds = self._view(self.photos[rng.integers(len(self.photos))].draw(rng), rng)
        photo = (photo**2 ** rng.normal(0, 0.25) * np.float32(2 ** rng.normal(0, 0.06, 3))).clip(0, 1)
        kinds = weather.visible(photo, kinds)
        looks = self.rule(photo, kinds) if with_looks else ()
        if self.settings.season == "summer" and rng.random() < 0.15:  # photos of snow are scarce
            photo = weather.laid(photo, kinds, weather.winter(photo, kinds))
        if self.people and rng.random() < 0.4:
            person, cover = np.dsplit(self.people.draw(self.crop, rng) / np.float32(255), [3])
            photo, kinds = photo + cover * (person - photo), kinds * (1 - cover)
        return photo, kinds, looks

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """Whether the discriminator takes part. A step without it takes less than half as long."""
        return progress >= self.settings.by_rule

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, kinds, wanted, examples = batch
        network: Any = self.networks[0]
        labels = torch.cat([(1 - kinds.sum(1, keepdim=True)).relu(), kinds], 1)
        given, kinds = photos[: self.painted], kinds[: self.painted]
        with self.autocast():
            coarse = network.find(photos).float()
            logits, looks = network.paint(given, self.noise(given), tone_of(given), coarse[: self.painted].detach())
        readings = {"terrain": F.cross_entropy(coarse, F.adaptive_avg_pool2d(labels, coarse.shape[2]))}
        # A look is also learnt a little away from its own terrain, for the places that the finder gets wrong.
        error = (looks - wanted.unflatten(1, (-1, 3))).flatten(0, 1) * (kinds + 0.03).flatten(0, 1)[:, None]
        readings["rule"] = len(terrain.KINDS) * error.abs().mean()
        total = readings["terrain"] + F.cross_entropy(logits.float(), labels[: self.painted])
        if not kind:
            return total + 30 * readings["rule"], readings
        # The rule now holds the broad colours, and leaves the texture to the discriminator.
        total = total + 10 * readings["rule"] + 30 * len(terrain.KINDS) * F.avg_pool2d(error, 8).abs().mean()
        made = torch.cat([attended(given, kinds, looks).clamp(0, 1), kinds], 1)
        seen = jittered(examples, made, by=self.crop // 2)
        real, fake = (self.features(one[:, :3] + 0.01 * torch.randn_like(one[:, :3])) for one in seen)
        readings["adversarial"] = self.adversarial_loss(real, fake, self.settings.adversarial, *map(_land, seen[::-1]))
        return total + readings["adversarial"] + 2 * losses.grid_loss(seen[1][:, :3], fake), readings

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        given, kinds = (x[: self.painted] for x in batch[:2])
        network: Any = networks[0]
        made = network(given, self.noise(given), tone_of(given), network.find(given))
        return [given, made, attended(given, kinds, batch[2].unflatten(1, (-1, 3)))]


def _land(surveyed: Tensor) -> Tensor:
    """The three planes that a discriminator is told of: what is flat, trees and rock."""
    _, ground, paving, trees, rock = surveyed[:, 3:].detach().split(1, 1)
    return torch.cat([ground + paving, trees, rock], 1)
