"""Running the region heads: one look at the whole photo, then a closer one at what was small in it."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from stylehub import hub, inference
from stylehub.imaging.picture import Pixels, Share, at_depth, fit_extent, resize, size_of
from stylehub.nets.segmenter import LAYERS, PLANES
from stylehub.regions import patches

Odds = dict[str, Share]  # log-odds for each of `PLANES`
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture
_EXTENT = 768  # of the planes
_WHOLE, _CLOSER = 800, 800  # patches for the first look, and for the closer ones together
_WINDOWS, _ZOOMS = 8, (1.25, 5.0)  # the most closer looks; the least zoom that is worth one, and the most
_CROWD, _CROWD_SIZES = 6, (0.3, 12)  # so many faces of these sizes, in patches, are a group photo
_HINT = -1.5  # log-odds that earn a closer look
_TRUST = 0.7  # in a closer look, which has less of the scene to go by


def log_odds(rgb: Pixels, closely: Sequence[str], model: hub.Model, device: str | None) -> Odds:
    """At a size of their own. `closely` names the planes that earn a closer look."""
    network, size = model.network(inference.choose_device(device)), fit_extent(size_of(rgb), _EXTENT)
    planes = [resize(plane, size).copy() for plane in _look(network, rgb, _WHOLE)]
    wanted = np.max([planes[PLANES.index(name)] for name in closely], 0)
    for box, count in _windows(wanted, of_faces="face" in closely):
        window = _cut(wanted, box)
        trust = _TRUST * np.outer(_ramp(len(window), *box[1::2]), _ramp(window.shape[1], *box[::2]))
        for plane, closer in zip(planes, _look(network, _cut(rgb, box), count), strict=True):
            window = _cut(plane, box)
            window += trust * (resize(closer, size_of(window)) - window)
    return dict(zip(PLANES, planes, strict=True))


def _look(network: Any, rgb: Pixels, count: int) -> Share:
    small = at_depth(patches.on_grid(rgb, count), np.uint8)
    return _remembered(network, small.tobytes(), small.shape)


@functools.lru_cache(12)  # one photo is tried in many styles
@torch.inference_mode()
def _remembered(network: Any, pixels: bytes, shape: tuple[int, ...]) -> Share:
    picture = network.as_input(inference.as_batch(np.frombuffer(pixels, np.uint8).reshape(shape).copy()))
    return read_patches(network, picture)[1]


def read_patches(network: Any, picture: Tensor) -> tuple[Tensor, Share]:
    """The backbone's patches of a picture on their grid, and the heads' log-odds for them, a plane at a time."""
    grid = patches.encode(picture, LAYERS)
    return grid, network(picture.to(grid), grid)[0].float().contiguous().cpu().numpy()


def _windows(odds: Share, of_faces: bool) -> Iterator[tuple[Box, int]]:
    """A box around each of the largest groups, with its share of the patches."""
    hints, (width, height) = (odds > _HINT).view(np.uint8), size_of(odds)
    boxes = np.zeros_like(hints)
    for x, y, w, h, _ in (parts := cv2.connectedComponentsWithStats(hints)[2][1:]):
        margin = round(0.15 * max(w, h) + 0.05 * _EXTENT)
        cv2.rectangle(boxes, (x - margin, y - margin), (x + w + margin, y + h + margin), 1, cv2.FILLED)
    groups = sorted(cv2.connectedComponentsWithStats(boxes)[2][1:, :4].tolist(), key=lambda box: -box[2] * box[3])
    covered = sum(w * h for *_, w, h in groups[:_WINDOWS]) / odds.size
    sizes = parts[:, cv2.CC_STAT_AREA] * _WHOLE / odds.size
    if of_faces and ((sizes > _CROWD_SIZES[0]) & (sizes < _CROWD_SIZES[1])).sum() >= _CROWD and covered > 0.4:
        yield from _quarters(cv2.boundingRect(boxes), width, height)
    elif (density := min(_CLOSER / max(covered, 1e-9), _WHOLE * _ZOOMS[1] ** 2)) > _WHOLE * _ZOOMS[0] ** 2:
        for x, y, w, h in groups[:_WINDOWS]:
            yield (
                (x / width, y / height, (x + w) / width, (y + h) / height),
                max(round(w * h / odds.size * density), 16),
            )


def _quarters(group: Sequence[int], width: int, height: int) -> Iterator[tuple[Box, int]]:
    """Four overlapping windows, for a group too wide for one."""
    x, y, w, h = group
    for (left, right), (top, bottom) in itertools.product(((0, 0.56), (0.44, 1)), repeat=2):
        box = (x + left * w) / width, (y + top * h) / height, (x + right * w) / width, (y + bottom * h) / height
        yield box, round(_CLOSER * w * h / width / height)


def _cut(plane: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = np.multiply(box, size_of(plane) * 2).round().astype(int)
    top, left = min(top, len(plane) - 1), min(left, plane.shape[1] - 1)
    return plane[top : max(bottom, top + 1), left : max(right, left + 1)]


def _ramp(length: int, start: float, stop: float) -> Share:
    """Fades in from each end of a window's side, but for an end at the picture's rim."""
    places = np.arange(length, dtype=np.float32) / (0.03 * _EXTENT)
    return np.minimum(places + (start == 0), places[::-1] + (stop == 1)).clip(0, 1)
