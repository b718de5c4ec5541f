"""What the loop needs from a method's recipe."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import hub
from stylehub.errors import ModelError
from stylehub.hub import vgg
from stylehub.imaging.picture import Pixels
from stylehub.nets.building import assemble, build
from stylehub.nets.generator import tone_of
from stylehub.nets.layers import noise_field
from stylehub.training import optimizers
from stylehub.training.losses import LAYERS, Features
from stylehub.training.options import Training
from stylehub.training.sampling import Rng, as_batch, stacked

Losses = tuple[Tensor, dict[str, Tensor]]  # the total to minimise, and the readings to show


class Recipe(nn.Module):
    """Its state is everything that a run needs to resume."""

    method: ClassVar[str]
    has_example = True  # whether one of the example pictures suits it, for the card's sample
    rate: ClassVar[float]
    momentum: ClassVar[float] = 0.9
    discriminator_rate: ClassVar[float] = 5e-4
    own_switches: ClassVar[tuple[str, ...]] = ()  # of its architecture, which a starting model does not overrule
    kin: ClassVar[tuple[str, ...]] = ()  # other architectures that it can go on training
    shapes: ClassVar[dict[str, tuple[int, int]]]  # (batch, crop) on "cpu" and on "gpu"

    layers: tuple[str, ...] = LAYERS

    def __init__(self, options: Training, device: torch.device) -> None:
        super().__init__()
        self.device = device
        batch, crop = self.shapes["cpu" if device.type == "cpu" else "gpu"]
        self.batch, self.crop = options.batch or batch, (options.crop or crop) // 32 * 32
        self.learning_rate = options.learning_rate or self.rate
        # What gets saved, keyed by the suffix of its folder's name, and the fields of each one's card.
        self.networks = nn.ModuleList()
        self.cards: dict[str, dict[str, Any]] = {}
        self.helpers = nn.ModuleList()  # trained, but not saved in a model

    def add_network(self, architecture: Mapping[str, Any], start: str | None, suffix: str = "", **card: Any) -> Any:
        if start in (None, "scratch"):
            network = _fresh(architecture)
        else:
            model = hub.resolve(start)
            if model.method != self.method or model.card.architecture["name"] not in (architecture["name"], *self.kin):
                raise ModelError(f"{start!r} cannot start this run. Name a model that this command trained.")
            architecture = model.card.architecture | {name: architecture[name] for name in self.own_switches}
            with torch.random.fork_rng([]):  # a switch may add a part, which starts anew
                network = assemble(architecture, _fresh(architecture).state_dict() | model.load().state_dict())
        self.networks.append(network)
        self.cards[suffix] = {"architecture": dict(architecture), **card}
        return network

    def rebuild(self, suffix: str, architecture: Mapping[str, Any]) -> None:
        """Swap a network for one of this architecture, for a saved state to fill."""
        index, network = list(self.cards).index(suffix), build(architecture)
        frozen = {name for name, weight in self.networks[index].named_parameters() if not weight.requires_grad}
        for name, weight in network.named_parameters():
            weight.requires_grad_(name not in frozen)
        self.networks[index], self.cards[suffix]["architecture"] = network, dict(architecture)

    def draw(self, rng: Rng) -> list[list[Pixels]]:
        """One step's crops, in groups of one size."""
        raise NotImplementedError

    def kind_of_step(self, step: int, progress: float) -> Hashable:
        """For a recipe whose steps differ. On a GPU each kind is recorded once, so nothing else may branch."""
        return None

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        raise NotImplementedError

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        """Batches to show as the rows of a sheet."""
        raise NotImplementedError

    def batch_of(self, rng: Rng) -> list[Tensor]:
        return [as_batch(stacked(group).to(self.device)) for group in self.draw(rng)]

    def optimizers(self) -> list[torch.optim.Optimizer]:
        made = optimizers.for_networks(self.networks, self.learning_rate, self.momentum)
        if helpers := list(self.helpers.parameters()):
            made.append(optimizers.adam(helpers, self.discriminator_rate, 0.5))
        return made

    def features(self, picture: Tensor) -> Features:
        return vgg.load(self.device)(picture, self.layers)

    def at_two_scales(self, picture: Tensor) -> list[Features]:
        """Strokes show at full size, and a painting's larger shapes at half."""
        return [self.features(picture), self.features(F.avg_pool2d(picture, 2))]

    def adversarial_loss(
        self, real: Features, fake: Features, weight: float, *condition: Tensor, which: int = 0
    ) -> Tensor:
        """A discriminator's own loss, plus `weight` times the generator's loss against it."""
        if not weight:
            return torch.zeros((), device=self.device)
        with self.autocast():
            fooling, judging = self.helpers[which](real, fake, *condition)
        return weight * fooling + judging

    def autocast(self) -> torch.autocast:
        """For convolutions only: statistics must stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, vgg.load(self.device).mean.dtype == torch.bfloat16)

    def noise(self, picture: Tensor) -> Tensor:
        return noise_field(picture.shape[2], picture.shape[3], len(picture), device=self.device)

    def generate(self, generator: nn.Module, picture: Tensor, tone: Tensor | None = None) -> Tensor:
        tone = tone_of(picture.detach()) if tone is None else tone
        with self.autocast():
            return generator(picture, self.noise(picture), tone).float()


def _fresh(architecture: Mapping[str, Any]) -> nn.Module:
    optimizers.initialise(network := build(architecture))
    return network


def jittered(*pictures: Tensor, by: int = 16) -> list[Tensor]:
    """The same random window of each. Unless VGG's grid moves against the network's, the network learns that grid."""
    side, device = pictures[0].shape[2], pictures[0].device
    rows, columns = torch.arange(side - by, device=device) + torch.randint(by + 1, (2, 1), device=device)
    return [picture.index_select(2, rows).index_select(3, columns) for picture in pictures]
