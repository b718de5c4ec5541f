"""A U-Net, a conditional patch discriminator and L1 on aligned pairs (Isola et al. 2017)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.errors import ParameterError, PictureError
from stylehub.imaging import colour, labels
from stylehub.imaging.picture import Pixels, resize, size_of
from stylehub.losses import layout_loss
from stylehub.nets.generator import tone_of
from stylehub.nets.vgg import CONTENT_LAYER
from stylehub.training import losses, options, sampling, sketches
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE: dict[str, Any] = {
    "name": "generator",
    "widths": [32, 64, 112, 128, 128],
    "blocks": [1, 2, 2, 1, 1],
    "palettes": 64,
}


class Pix2Pix(Recipe):
    method = "pix2pix"
    rate = 2e-3
    momentum = 0.6
    shapes: ClassVar = {"cpu": (2, 128), "gpu": (12, 256)}

    def __init__(
        self,
        settings: options.Pix2Pix,
        device: torch.device,
        pairs: Path | None = None,
        source: Path | None = None,
        target: Path | None = None,
        paintings: Sequence[Path] | None = None,
    ) -> None:
        super().__init__(settings, device)
        self.settings, self.sketching = settings, bool(paintings)
        if [bool(pairs), bool(source and target), bool(paintings)].count(True) != 1 or bool(source) != bool(target):
            raise ParameterError("Give one of: --pairs, --source with --target, or --paintings.")
        if source and target:
            self.pairs = [_matched(source, target)]
        elif pairs:
            self.pairs = [sampling.Collection(sampling.files_in(pairs), _side_by_side)]
        else:
            self.pairs = [sampling.Collection(sampling.files_in(folder), _with_contours) for folder in paintings or ()]
        self.has_example, takes = self.sketching, {"input": "sketch"} if paintings else self._input_fields()
        network = self.add_network(ARCHITECTURE, settings.start_from, work_size=_SIDE, detail=0.0, **takes)
        if not (settings.keep_palettes and network.palettes.any()):  # a new network has none
            rng, count = sampling.seeded(settings.seed), len(network.palettes)
            tones = [tone_of(self.batch_of(rng)[1]) for _ in range(count // self.batch + 1)]
            network.palettes.copy_(torch.cat(tones)[:count])
        self.helpers.append(losses.Discriminator(conditional=True))

    def _pair(self, rng: sampling.Rng) -> list[Pixels]:
        backwards = self.settings.direction == "right-to-left" and not self.sketching
        return np.dsplit(self.pairs[rng.integers(len(self.pairs))].draw(rng), 2)[:: -1 if backwards else 1]

    def _input_fields(self) -> dict[str, Any]:
        """What the card says of the input, judged from some of it. The app offers a canvas for all but photos."""
        rng = sampling.seeded(0)
        inputs = np.concatenate([self._pair(rng)[0][:_SIDE, :_SIDE] for _ in range(32)])
        if (kind := self.settings.input) == "auto":
            on_paper = colour.is_grey(inputs) and np.mean(inputs > 230) > 0.7
            kind = "edges" if on_paper else "labels" if labels.is_label_map(inputs) else "photo"
        found = labels.colours_of(inputs, side=len(inputs))[:_MOST_LABELS] if kind == "labels" else []
        return {"input": kind, "palette": {f"label {n}": f"#{bytes(rgb).hex()}" for n, rgb in enumerate(found, 1)}}

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        crops = []
        for _ in range(self.batch):
            first, second = self._pair(rng)
            if self.sketching:
                first = sketches.sketch(first, rng)
            crops += sampling.aligned_crops([first, second], self.crop, rng, zoom=max(1, rng.uniform(0.8, 1.25)))
        return [crops[::2], crops[1::2]]

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        settings, (inputs, targets) = self.settings, batch
        # Unlike the paper's, it is told the target's mean colours. A drawing says nothing of them, so under L1 it
        # would paint their average, a brown. In use the seed picks them from the training pictures'.
        result = self.generate(self.networks[0], inputs, tone_of(targets))
        readings = {"l1": F.l1_loss(result, targets)}
        total = settings.l1 * readings["l1"] + 5 * losses.gamut_loss(result)
        if settings.adversarial or settings.perceptual:
            inputs, *seen = jittered(inputs, targets, result.clamp(0, 1), by=32)
            real, fake = (self.features(picture + 0.01 * torch.randn_like(picture)) for picture in seen)
            unlike = sum(layout_loss(real[layer], fake[layer]) for layer in ("relu3_1", CONTENT_LAYER)) / 2
            total = total + 2 * losses.grid_loss(seen[1], fake)
            readings["adversarial"] = self.adversarial_loss(real, fake, settings.adversarial, inputs)
            total = total + settings.perceptual * unlike + readings["adversarial"]
        return total, readings

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        inputs, targets = batch
        return [inputs, self.generate(networks[0], inputs, tone_of(targets)), targets]


_SIDE, _MOST_LABELS = 256, 32


def _side_by_side(path: Path) -> Pixels:
    both = sampling.load(path, 4 * _SIDE)
    half = both.shape[1] // 2
    if not half:
        raise PictureError("It is too narrow to hold two pictures side by side.")
    return _stacked(both[:, :half], both[:, -half:])


def _matched(source: Path, target: Path) -> sampling.Collection:
    partners = {path.relative_to(target).with_suffix(""): path for path in sampling.files_in(target)}

    def decode(path: Path) -> Pixels:
        if (partner := partners.get(path.relative_to(source).with_suffix(""))) is None:
            raise PictureError(f"{target} has no picture of the same name.")
        return _stacked(sampling.load(path, _SIDE), sampling.load(partner, _SIDE))

    return sampling.Collection(sampling.files_in(source), decode)


def _with_contours(path: Path) -> Pixels:
    painting = sampling.load(path, _SIDE)
    return np.dstack([sketches.rank_contours(painting), painting])


def _stacked(first: Pixels, second: Pixels) -> Pixels:
    width, height = size_of(second)
    size = round(width * _SIDE / min(width, height)), round(height * _SIDE / min(width, height))
    return np.dstack([resize(first, size), resize(second, size)])
