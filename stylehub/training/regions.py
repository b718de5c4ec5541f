"""The region heads, on frozen DINOv2 patches. The backbone is most of the cost, so it describes each view once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import trange

from stylehub.imaging.colour import to_grey
from stylehub.imaging.picture import Pixels, blend, resize, size_of
from stylehub.imaging.reading import read
from stylehub.nets.segmenter import LAYERS, PLANES
from stylehub.regions import patches
from stylehub.training import options, region_labels, region_probe, sampling
from stylehub.training.recipe import Losses, Recipe
from stylehub.training.region_labels import Labelled
from stylehub.training.sampling import Rng

_INPUTS = len(LAYERS) * patches.WIDTH
ARCHITECTURE = {
    "name": "segmenter",
    "inputs": _INPUTS,
    "width": 96,
    "fine": 16,
    "cells": patches.PATCH // 2,
}
_SMOOTHING = 0.002  # of the labels, which have errors


class Regions(Recipe):
    method = "regions"
    has_example = False
    rate = 2e-3
    shapes: ClassVar = {"cpu": (4, 336), "gpu": (8, 336)}

    def __init__(
        self, settings: options.Regions, device: torch.device, scenes: Path, portraits: Path, nobody: Path
    ) -> None:
        super().__init__(settings, device)
        self.add_network(ARCHITECTURE, settings.start_from)
        side = round(self.crop / patches.PATCH) * patches.PATCH
        sources = (
            [region_labels.scene(*files) for files in region_labels.scene_files(scenes, held_out=False)],
            [region_labels.portrait(*files) for files in region_labels.portrait_files(portraits, held_out=False)],
            [region_labels.nobody(read(path).rgb) for path in sampling.files_in(nobody)],
        )
        shapes = [(side, side, 3), *[(side // 2, side // 2, len(PLANES))] * 2]
        self._views = [torch.empty(settings.views, *shape, dtype=torch.uint8, device=device) for shape in shapes]
        cells = side // patches.PATCH
        self._patches = torch.empty(settings.views, cells, cells, _INPUTS, dtype=torch.bfloat16, device=device)
        for number in trange(settings.views, desc="describing", leave=False):
            view = _view(*sources, side, sampling.seeded(settings.seed, number))
            for store, planes in zip(self._views, view, strict=True):
                store[number] = torch.from_numpy(resize(planes, (store.shape[2], store.shape[1])))
            picture = sampling.as_batch(self._views[0][number : number + 1])
            self._patches[number] = patches.encode(picture, LAYERS)[0].permute(1, 2, 0)
        region_probe.complete(self._patches[..., -patches.WIDTH :], *self._views[1:])

    def draw(self, rng: Rng) -> list[list[Pixels]]:
        return []

    def forward(self, batch: list[Tensor], kind: Any) -> Losses:
        _, logits, labels, known = self._predict(self.networks[0])
        labels = labels * (1 - 2 * _SMOOTHING) + _SMOOTHING
        entropy = F.binary_cross_entropy_with_logits(logits, labels, known)
        # Dice, for each view, so that a small face counts as much as a large one (Milletari et al. 2016).
        found = logits.sigmoid() * known
        both, either = (found * labels).sum((2, 3)), (found + labels * known).sum((2, 3))
        dice = 1 - ((2 * both + 200) / (either + 200)).mean()
        return entropy + 0.25 * dice, {"entropy": entropy, "dice": dice}

    def _predict(self, network: nn.Module) -> list[Tensor]:
        chosen = torch.randint(len(self._patches), (self.batch,), device=self.device)
        pictures, labels, known = (sampling.as_batch(store[chosen]) for store in self._views)
        with self.autocast():
            logits = network(pictures, self._patches[chosen].permute(0, 3, 1, 2).float())
        return [pictures, logits.float(), labels, known]

    def samples(self, networks: nn.ModuleList, batch: list[Tensor]) -> list[Tensor]:
        pictures, logits, *_ = self._predict(networks[0])
        return [F.avg_pool2d(pictures, 2), *logits.sigmoid().split(3, 1)]


def _view(
    scenes: Sequence[Labelled], portraits: Sequence[Labelled], empty: Sequence[Labelled], side: int, rng: Rng
) -> Labelled:
    """People are cut out and pasted at many sizes and places, or the heads would learn where portraits have them."""

    def any_of(pictures: Sequence[Labelled]) -> Labelled:
        return pictures[int(rng.integers(len(pictures)))]

    chance = rng.random()
    if chance < 0.2:
        view = _placed(any_of(portraits), side, 2 ** rng.uniform(-0.5, 0.7), rng)
    else:
        view = _placed(any_of(empty if 0.5 < chance < 0.74 else scenes), side, 2 ** rng.uniform(-0.25, 1.1), rng)
    if chance > 0.95:  # as in a shop's picture
        corners = rng.uniform(0, 1, 3) ** 0.4 * rng.uniform(0.85, 1, (2, 2, 1)) * 255
        nothing = np.zeros_like(view.labels)
        backdrop = Labelled(cv2.resize(corners.astype(np.uint8), (side, side)), nothing, ~nothing)
        view = _pasted(view, backdrop, view.plane("subject"))
    elif chance > 0.65:
        for _ in range(rng.integers(1, 4)):
            source, zoom = (
                (portraits, rng.uniform(-2.8, -0.6)) if rng.random() < 0.5 else (scenes, rng.uniform(-1, 0.3))
            )
            piece = _placed(any_of(source), side, 2**zoom, rng, cv2.BORDER_CONSTANT)
            view = _pasted(piece, view, piece.plane("person"))
    return view._replace(rgb=_relit(view.rgb, rng))


def _placed(picture: Labelled, side: int, zoom: float, rng: Rng, border: int = cv2.BORDER_REFLECT) -> Labelled:
    """Turned, maybe mirrored, and anywhere in a square. At a zoom of 1 its short side fills it."""
    size = np.array(size_of(picture.rgb))
    size = (size * zoom * side / size.min()).round()
    move = cv2.getRotationMatrix2D(tuple(size / 2), rng.normal(0, 7) * (4 if rng.random() < 0.1 else 1), 1)
    move[:, 2] += (side - size) * rng.random(2)
    mirror = np.s_[:, :: rng.choice([1, -1])]

    def moved(planes: Pixels) -> Pixels:
        parts = (
            resize(planes[mirror][..., n : n + 3].copy(), (int(size[0]), int(size[1])))
            for n in range(0, planes.shape[2], 3)
        )
        return np.dstack([cv2.warpAffine(part, move, (side, side), borderMode=border) for part in parts])

    return Labelled(*map(moved, picture))


def _pasted(over: Labelled, under: Labelled, matte: Pixels) -> Labelled:
    return Labelled(*(blend(below, above, matte) for below, above in zip(under, over, strict=True)))


def _relit(rgb: Pixels, rng: Rng) -> Pixels:
    """Some dark, some pale, some in coloured light, and some in black and white."""
    if rng.random() < 0.5:
        curve = np.linspace(0, 1, 256)[:, None] ** 2 ** rng.uniform(-0.7, 1.1) * rng.uniform(0.55, 1.1)
        rgb = cv2.LUT(rgb, (curve * 2 ** rng.normal(0, 0.17, 3) * 255).clip(0, 255).astype(np.uint8)[:, None])
    return to_grey(rgb) if rng.random() < 0.15 else rgb
