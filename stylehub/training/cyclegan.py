"""Two generators between two unpaired collections (Zhu et al. 2017)."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.imaging.picture import Pixels
from stylehub.methods.feedforward.passes import outlined
from stylehub.nets.layers import luminance
from stylehub.training import cutouts, losses, options, palettes, sampling
from stylehub.training.recipe import Losses, Recipe, jittered

ARCHITECTURE = {"name": "generator", "widths": [16, 32, 64, 128, 128], "blocks": [1, 2, 2, 2, 1]}
REVERSE = "-reverse"


class CycleGan(Recipe):
    """A batch holds each generator's inputs, then each side as its discriminator sees it, then any cut-out people."""

    method = "cyclegan"
    rate = 2e-3
    momentum = 0.6
    kin = ("seasonal",)
    shapes: ClassVar = {"cpu": (2, 128), "gpu": (8, 224)}

    def __init__(
        self,
        settings: options.CycleGan,
        device: torch.device,
        source: Sequence[Path],
        target: Sequence[Path],
        data: Sequence[Path] = (),
        portraits: Sequence[Path] = (),
    ) -> None:
        super().__init__(settings, device)
        self.settings, photographic = settings, settings.photographic
        self.sides = sampling.Mixture(source, 288), sampling.Mixture(target, 288)
        self.others = sampling.Mixture(data, 288) if data else None
        self.people = cutouts.Cutouts(portraits) if portraits and photographic else None
        self.portraits = sampling.Mixture(portraits, 448) if portraits and not photographic else None
        whole = [side.pictures() for side in self.sides]
        self.typical = palettes.most_typical(whole, settings.typical) if settings.typical < 1 else None
        self.moves = palettes.exchange(*(self.typical or whole)).to(device) if settings.exchange else None
        self.layouts = nn.ModuleList(
            losses.AdaptiveLayoutLoss(settings.layout, settings.layout_weight) for _ in self.sides
        )
        start = settings.start_from
        reverse = f"{Path(start)}{REVERSE}" if start and Path(f"{Path(start)}{REVERSE}").is_dir() else None
        architecture = {**ARCHITECTURE, "residual": photographic}
        self.add_network(
            architecture,
            start,
            work_size=512 if photographic else 896,
            detail=1.0 if photographic else 0.4,
            two_passes=not photographic,
            outlines=settings.outlines,
        )
        self.add_network(architecture, reverse, REVERSE, work_size=512, detail=1.0)
        self.helpers.extend(losses.Discriminator() for _ in self.sides)
        # A batch of inputs starts with the side's own pictures, goes on with other photos, and ends with portraits.
        self.sitters = sampling.sitters_among(self.batch) if self.portraits else 0
        self.own = max(1, self.batch // 2) if self.others else self.batch

    def draw(self, rng: sampling.Rng) -> list[list[Pixels]]:
        places = range(self.batch)
        inputs = [[self._input(side, place, rng) for place in places] for side in (0, 1)]
        examples = [[sampling.crop(self._example(side, rng), self.crop, rng) for _ in places] for side in (0, 1)]
        return inputs + examples + ([[self.people.draw(self.crop, rng) for _ in places]] if self.people else [])

    def _input(self, side: int, place: int, rng: sampling.Rng) -> Pixels:
        photographic = self.settings.photographic
        if side and not photographic:
            return sampling.crop(self.sides[side].draw(rng), self.crop, rng)
        if self.portraits and place >= self.batch - self.sitters:
            return sampling.crop(self.portraits.draw(rng), self.crop, rng, 2 ** rng.uniform(-1, 0.3))
        source = self.others if self.others and place >= self.own else self.sides[side]
        # A painter also sees photos enlarged, as they are in use. Between photos, that would ask for a false grain.
        return (sampling.crop if photographic else sampling.photo_crop)(source.draw(rng), self.crop, rng)

    def _example(self, side: int, rng: sampling.Rng) -> Pixels:
        return self.typical[side][rng.integers(len(self.typical[side]))] if self.typical else self.sides[side].draw(rng)

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """The directions to train. From paintings back to photos is the lesser aim, and gets a third of the steps."""
        return (0, 1) if self.settings.photographic or step % 3 == 0 else (0,)

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        totals, readings = zip(*(self._one_way(n, batch[n], batch[3 - n], *batch[4:]) for n in kind), strict=True)
        return torch.stack(totals).sum(), readings[0]

    def _one_way(self, n: int, given: Tensor, wanted: Tensor, people: Tensor | None = None) -> Losses:
        settings, few, terms = self.settings, max(1, self.batch // 4), []
        if people is not None:
            given = cutouts.pasted(given, people)
        # The generator also gets a few pictures of its own target, which it should leave alone.
        made, same = self.generate(self.networks[n], torch.cat([given, wanted[:few]])).split([self.batch, few])
        terms += [settings.identity * F.l1_loss(same, wanted[:few]), 5 * losses.gamut_loss(made)]
        if settings.outlines and not n:  # judged under its lines, the generator learns the colour that suits them
            made = outlined(made, given, settings.outlines)
        if people is not None:  # they are held as they are, and are the same on both sides, so nothing else sees them
            terms.append(10 * settings.restraint * ((made - given).abs() * people[:, 3:]).mean())
            made, wanted = (cutouts.pasted(x, people) for x in (made, wanted))
        # Tints keep the discriminators from demanding one colour cast; noise keeps them off compression marks.
        tint = (0.015 if settings.photographic else 0.05) * torch.randn(self.batch, 3, 1, 1, device=self.device)
        seen = jittered(given, wanted, made.clamp(0, 1), by=32)
        before, real, fake = (self.features(picture + tint + 0.01 * torch.randn_like(picture)) for picture in seen)
        adversarial = self.adversarial_loss(real, fake, 1, which=n)
        content, kept = self.layouts[n](fake, before)
        if self.moves is not None and not n:
            terms.append(settings.exchange * self._exchange_loss(given, made, people))
        # Noise drowns the faint signals in which a generator would otherwise hide the way back.
        noisy = (made + 0.02 * torch.randn_like(made))[: self.own]
        cycle = F.l1_loss(self.generate(self.networks[1 - n], noisy), given[: self.own])
        colour = F.avg_pool2d(made - given, 16).abs().mean() + 0.6 * losses.tone_loss(made, given)
        terms += [adversarial, content, settings.cycle * cycle, settings.colour * colour]
        terms.append(3 * losses.grid_loss(seen[2], fake))
        if settings.statistics and not n:
            terms.append(settings.statistics * losses.style_loss_for(losses.as_one(real))(losses.as_one(fake)))
        if settings.calm and not n:
            terms.append(settings.calm * losses.calm_loss(made, given))
        if self.sitters and not n:
            terms.append(settings.restraint / 4 * losses.likeness_loss(made[-self.sitters :], given[-self.sitters :]))
        return torch.stack(terms).sum(), {"adversarial": adversarial, "cycle": cycle, "layout": kept}

    def _exchange_loss(self, given: Tensor, made: Tensor, people: Tensor | None) -> Tensor:
        """With its colours exchanged, a picture is what one generator should make and the other should undo."""
        assert self.moves is not None
        hint = palettes.exchanged(given, self.moves)
        # Paler and tinted, or the way back would be read from faint colours that no real picture has.
        dice = torch.rand(4, self.batch, 1, 1, 1, device=self.device)
        disguised = hint.lerp(luminance(hint), 0.6 * dice[0]) + 0.08 * (torch.cat([*dice[1:]], 1) - 0.5)
        if people is not None:
            hint, disguised = (cutouts.pasted(x, people) for x in (hint, disguised))
        undone = self.generate(self.networks[1], disguised)
        return F.avg_pool2d(made - hint, 4).abs().mean() + F.l1_loss(undone, given)

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        inputs = [cutouts.pasted(x, batch[4]) if self.people else x for x in batch[:2]]
        pairs = zip(networks, inputs, strict=True)
        return [row for network, given in pairs for row in (given, self.generate(network, given))]
