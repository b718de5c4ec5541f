"""Dividing a picture into soft zones of like meaning, whose borders lie on its edges."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.regions import patches
from stylehub.regions.correspondence import Places, shares

ZONES = 10
NODES = 700
REACH, TOLERANCE = 0.06, 12.0  # how far apart two pixels of one surface are: as a share of the side, and in Lab


def cluster(places: Places) -> Tensor:
    """Each patch's share in each zone, by soft k-means from greedily chosen patches. Nothing in it is random."""
    features = places.centred()
    likeness, covered, seeds = features @ features.T, torch.zeros_like(places.weights), []
    for _ in range(ZONES):
        seed = ((likeness - covered).clamp_min(0) @ places.weights * places.weights).argmax(0, keepdim=True)
        covered = torch.maximum(covered, likeness[seed])
        seeds.append(features[seed])
    centres = torch.cat(seeds)
    for _ in range(8):
        zones = shares(features @ centres.T, 0.05)
        centres = F.normalize((zones.T * places.weights) @ features)
    return zones


def positions(lab: Tensor) -> Tensor:
    """Each pixel's y and x from the middle, (height, width, 2), where a square of the picture's area has sides of 1."""
    axes = [torch.arange(length, device=lab.device) + (1 - length) / 2 for length in lab.shape[:2]]
    return torch.stack(torch.meshgrid(axes, indexing="ij"), 2) / lab[..., 0].numel() ** 0.5


class Zones:
    """The patches' zones at any pixel, by a dense CRF (Krähenbühl and Koltun 2011) on a grid of nodes.

    A pixel takes after the nodes of its own colour over a wide area. So the sky beside a tower, or between twigs,
    belongs with the rest of the sky, where a filter with a small window would leave a halo.
    """

    def __init__(self, lab: Tensor, places: Places, zones: Tensor) -> None:
        height, width = lab.shape[:2]
        columns, rows = patches.grid((width, height), min(NODES, width * height))
        points = torch.cat([positions(lab) / REACH, lab / TOLERANCE], 2)
        self._points = points.flatten(0, 1)
        self._nodes = F.interpolate(points.permute(2, 0, 1)[None], (rows, columns), mode="nearest-exact")[0].flatten(1)
        self._zones = prior = places.resampled(zones, (rows, columns))
        near = self._near(self._nodes.T)
        for _ in range(3):
            self._zones = F.normalize((near @ self._zones + 1e-4).square() * (prior + 0.02).sqrt(), 1, 1)

    def _near(self, points: Tensor) -> Tensor:
        return shares(torch.addmm(-self._nodes.square().sum(0) / 2, points, self._nodes))

    def at(self, pixels: Tensor | slice = slice(None)) -> Tensor:
        """For pixels counted in reading order: (pixels, zones), where each row sums to 1."""
        points = self._points[pixels]
        return torch.cat([self._near(part) @ self._zones for part in points.split(512 if points.is_cpu else 2**16)])
