"""Which kind of land each place of a photo is, by a linear probe on the patches that the region heads read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference
from stylehub.imaging.matting import refine
from stylehub.imaging.picture import Pixels, Share, resize, size_of
from stylehub.nets.segmenter import PLANES
from stylehub.regions import heads, patches
from stylehub.regions.finding import read_patches
from stylehub.regions.named import chance_of
from stylehub.training import region_labels, sampling

# COCO's panoptic classes, counted from 1. Every other one is a thing that no season changes.
KINDS = {
    "water": [100, 104, 114],
    "ground": [98, 106, 126, 127],  # playing field, snow, grass and dirt
    "paving": [91, 101, 103, 124],  # gravel, road, sand and pavement
    "trees": [117],
    "rock": [125, 131],
}
_GROUPS = [region_labels.SKY], *KINDS.values()  # the sky gets a class of its own, or it blurs that of the things
SIDE = 256  # the short side at which photos are labelled
_PATCHES = 324
_DECAY = 0.05  # of the probe's weights. A few dozen scenes are soon learnt by heart


class Surveyor:
    def __init__(self, scenes: Path, device: torch.device) -> None:
        self._heads = heads().network(device)
        planes = np.zeros((256, len(_GROUPS) + 1), np.float32)  # for each class; 0 is unlabelled
        planes[1:, -1] = 1
        for kind, classes in enumerate(_GROUPS):
            planes[classes] = np.eye(len(_GROUPS) + 1)[kind]
        features, shares = [], []
        for path in sampling.files_in(scenes / "images"):
            features.append(grid := self._look(sampling.load(path, SIDE))[0])
            labels = torch.from_numpy(planes[region_labels.classes_of(path)]).permute(2, 0, 1)
            shares.append(F.adaptive_avg_pool2d(labels, (len(grid), grid.shape[1])).flatten(1).T)
        self._probe = _fitted(torch.cat([grid.flatten(0, 1) for grid in features]), torch.cat(shares))

    def _look(self, rgb: Pixels) -> tuple[Tensor, Share]:
        """The patches of the two deeper layers, as (rows, columns, channels), and the heads' log-odds."""
        with torch.no_grad():
            picture = self._heads.as_input(inference.as_batch(patches.on_grid(rgb, _PATCHES)))
            grid, odds = read_patches(self._heads, picture)
        return grid[0, patches.WIDTH :].permute(1, 2, 0).float().cpu(), odds

    def survey(self, rgb: Pixels) -> Pixels:
        """At the photo's size: a plane for people, then one for each of `KINDS`."""
        grid, odds = self._look(rgb)
        chances = (1.3 * self._probe(grid)).softmax(2).permute(2, 0, 1).numpy()
        # A little of the plain chance decides where no kind is sure.
        planes = np.dstack([refine(chance, rgb) + 40 * resize(chance, size_of(rgb)) for chance in chances])
        # The heads find the edges of the sky and of people better.
        sky, person = (refine(chance_of(odds[PLANES.index(name)]), rgb)[..., None] / 255 for name in ("sky", "person"))
        kinds = planes[..., 1:-1] / planes.sum(2, keepdims=True) * (1 - sky) * (1 - person)
        return (255 * np.dstack([person, kinds])).astype(np.uint8)

    def collections(self, folders: Sequence[Path]) -> dict[Path, sampling.Collection]:
        """Each photo has its survey behind its three colours."""

        def surveyed(path: Path) -> Pixels:
            rgb = sampling.load(path, SIDE)
            return np.dstack([rgb, self.survey(rgb)])

        # No more than stay in memory, since the processes that cut crops cannot run the backbone.
        return {
            folder: sampling.Collection(sampling.files_in(folder)[: sampling.IN_MEMORY], surveyed)
            for folder in dict.fromkeys(folders)
        }


def as_labelled(rgb: Pixels, classes: Pixels) -> Pixels:
    """A scene with the survey that its own labels give."""
    size = sampling.shrunk(size_of(rgb), SIDE)
    planes = (np.isin(classes, group) * np.uint8(255) for group in ([region_labels.PERSON], *KINDS.values()))
    return np.dstack([resize(part, size) for part in (rgb, *planes)])


def _fitted(features: Tensor, shares: Tensor) -> torch.nn.Linear:
    """Logistic regression, with rare kinds weighed up."""
    shares = shares * (shares.mean(0) + 1e-4) ** -0.6
    shares /= shares.sum(1).mean()
    probe = torch.nn.utils.skip_init(torch.nn.Linear, features.shape[1], shares.shape[1])
    optimizer = torch.optim.LBFGS(
        map(torch.nn.init.zeros_, probe.parameters()), max_iter=40, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        (total := F.cross_entropy(probe(features), shares) + _DECAY * probe.weight.square().sum()).backward()
        return total

    optimizer.step(loss)
    return probe.requires_grad_(False)
