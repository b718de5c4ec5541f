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
from stylehub.nets.layers import luminance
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
# Of pasted people, in octaves of the crop. Distant ones are missed most.
_PEOPLE_SIZES = (-1.8, 1.3), (-2.5, -0.8), (-3, -1.8), (-4, -2.5)
_CARE = 4  # how much more it costs to take a person for land than the other way round


class Season(Recipe):
    """A batch holds photos, their people, their terrain, the looks of the first few, and real examples."""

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
        self.helpers.append(losses.Discriminator(conditional=True))
        surveyed = terrain.Surveyor(scenes, device).collections([*data, *target])
        self.photos = [surveyed[folder] for folder in data]
        examples = sorted((one for folder in target for one in surveyed[folder].pictures()), key=self._out_of_season)
        self.examples = examples[: max(1, round(settings.typical * len(examples)))]

    def _out_of_season(self, surveyed: Pixels) -> float:
        """How much the rule would change a photo's ground and trees. Many winter photos show no snow."""
        photo, _, kinds = _apart(surveyed[::2, ::2])
        change = np.log((weather.laid(photo, kinds, self.rule(photo, kinds)) + 0.05) / (photo + 0.05))
        share = _growing(kinds)
        return float(((np.abs(cv2.blur(change, (5, 5))) * share).mean() + 0.05) / (share.mean() + 1e-3))

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        *planes, looks = zip(*(self._lesson(n < self.painted, rng) for n in range(self.batch)), strict=True)
        examples = [self._view(self.examples[n], rng) for n in rng.integers(len(self.examples), size=self.painted)]
        groups = *planes, [np.dstack(one) for one in looks if one], [np.dstack(one) for one in examples]
        return [[(255 * picture.clip(0, 1) + 0.5).astype(np.uint8) for picture in group] for group in groups]

    def _view(self, surveyed: Pixels, rng: sampling.Rng) -> list[Share]:
        """Most of a photo, since the finder goes by the whole scene."""
        zoom = max(1, 2 ** rng.uniform(-0.5, 0.9)) * self.crop / min(surveyed.shape[:2])
        parts = np.dsplit(surveyed, 3)  # OpenCV shrinks at most four channels at a time
        return _apart(np.dstack(sampling.aligned_crops(parts, self.crop, rng, zoom)))

    def _lesson(self, with_looks: bool, rng: sampling.Rng) -> tuple[Share, Share, Share, Sequence[Share]]:
        drawn = [self.photos[n].draw(rng) for n in rng.integers(len(self.photos), size=3 if with_looks else 1)]
        photo, people, kinds = self._view(max(drawn, key=lambda one: _growing(_apart(one[::8, ::8])[2]).mean()), rng)
        gamma, tint = 2 ** rng.normal(0, 0.25), np.float32(2 ** rng.normal(0, 0.06, 3))
        photo = (photo**gamma * tint).clip(0, 1)
        kinds = weather.visible(photo, kinds)
        looks = self.rule(photo, kinds) if with_looks else ()
        if self.settings.season == "summer" and rng.random() < 0.15:  # photos of snow are scarce
            photo = weather.laid(photo, kinds, weather.winter(photo, kinds))
        for sizes in _PEOPLE_SIZES:
            if self.people and rng.random() < 0.5:
                person, cover = np.dsplit(self.people.draw(self.crop, rng, sizes) / np.float32(255), [3])
                photo, people, kinds = photo + cover * (person - photo), np.maximum(people, cover), kinds * (1 - cover)
        return photo, people, kinds, looks

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """Whether the discriminator takes part. A step without it takes about half as long."""
        return progress >= self.settings.by_rule

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        photos, people, kinds, wanted, examples = batch
        network: Any = self.networks[0]
        labels = torch.cat([(1 - kinds.sum(1, keepdim=True)).relu() + _CARE * people, kinds], 1)
        given, kinds = photos[: self.painted], kinds[: self.painted]
        with self.autocast():
            coarse = network.find(photos).float()
            logits, looks = network.paint(given, self.noise(given), tone_of(given), coarse[: self.painted].detach())
        readings = {"terrain": F.cross_entropy(coarse, F.adaptive_avg_pool2d(labels, coarse.shape[2]))}
        # A look is also learnt a little away from its own terrain, for the places that the finder gets wrong.
        error = (looks - wanted.unflatten(1, (-1, 3))).flatten(0, 1) * (kinds + 0.03).flatten(0, 1)[:, None]
        readings["rule"] = len(terrain.KINDS) * error.abs().mean()
        total = readings["terrain"] + 4 * F.cross_entropy(logits.float(), labels[: self.painted])
        if not kind:
            return total + 30 * readings["rule"], readings
        # The rule now holds the hues and the broad tones, and leaves the texture to the discriminator.
        held = (error - luminance(error)).abs().mean() + F.avg_pool2d(error, 8).abs().mean()
        total = total + 10 * readings["rule"] + 30 * len(terrain.KINDS) * held
        # Water is left out, or it would gain ripples, and so is the top quarter, which is mostly sky.
        made = torch.cat([attended(given, kinds[:, 1:], looks[:, 1:]).clamp(0, 1), kinds], 1)
        sky = self.crop // 4
        seen = jittered(*(one[:, :, sky:, sky // 2 :] for one in (examples, made)), by=sky)
        real, fake = (self.features(one[:, :3] + 0.01 * torch.randn_like(one[:, :3])) for one in seen)
        readings["adversarial"] = self.adversarial_loss(real, fake, self.settings.adversarial, *map(_land, seen[::-1]))
        return total + readings["adversarial"] + 2 * losses.grid_loss(seen[1][:, :3], fake), readings

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        given, kinds = batch[0][: self.painted], batch[2][: self.painted]
        return [given, self.generate(networks[0], given), attended(given, kinds, batch[3].unflatten(1, (-1, 3)))]


def _apart(surveyed: Pixels) -> list[Share]:
    """A photo, its people and its terrain."""
    return np.dsplit(surveyed / np.float32(255), [3, 4])


def _growing(kinds: Share) -> Share:
    """Ground and trees, where a season shows most."""
    _, ground, _, trees, _ = np.dsplit(kinds, len(terrain.KINDS))
    return ground + trees


def _land(surveyed: Tensor) -> Tensor:
    """The three planes that a discriminator is told of: what is flat, trees and rock."""
    _, ground, paving, trees, rock = surveyed[:, -len(terrain.KINDS) :].detach().split(1, 1)
    return torch.cat([ground + paving, trees, rock], 1)
