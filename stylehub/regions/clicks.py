"""The thing under a click, by Segment Anything (Kirillov et al. 2023): a slow step a photo, and a quick one a click.

Masks here are log-odds, on a grid of four cells to a patch.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stylehub import inference
from stylehub.errors import ParameterError
from stylehub.hub.backbones import SAM
from stylehub.imaging.matting import refine
from stylehub.imaging.picture import Picture, Pixels, Size, resize, size_of
from stylehub.regions.patches import grid, standardised

MAX_POINTS = 64
Point = tuple[float, float]  # x and y, as shares of the width and the height
Odds = NDArray[Any]

# Differs from the paper, which pads to a square of 4096 patches: this is six times as quick, and overlaps as well.
_PATCHES, _PATCH, _CELLS = 1200, 16, 4
_SURE = 8.0  # log-odds
_WHOLE, _STABLE = 0.15, 0.3  # the worth of a mask's log area beside its predicted IoU; the stability that suffices
_DRAFT_SLOPE, _MATTE_SLOPE = 2.0, 1.0  # log-odds a cell, away from a border
_ISLAND, _HOLE = 0.02, 0.004  # the least that each must weigh, beside the mask


@dataclass(frozen=True, eq=False)
class Embedding:
    """What the slow step makes of a photo."""

    features: Tensor  # (1, 256, rows, columns)

    @property
    def size(self) -> Size:
        """Of its masks."""
        return self.features.shape[3] * _CELLS, self.features.shape[2] * _CELLS


def select(picture: Picture, points: Any, exclude: Any = (), device: str | None = None) -> Pixels:
    """The things at `points`, less the things or parts at `exclude`. Both hold (x, y) in the picture's pixels."""
    wanted, unwanted = checked(points, "points", picture.size), checked(exclude, "exclude", picture.size)
    if not wanted:
        raise ParameterError("points is empty. Give at least one (x, y) on the thing to select.")
    if set(wanted) & set(unwanted):
        raise ParameterError("A point is in both points and exclude. Take it out of one of them.")
    picture = picture.filled()
    small = _shrunk(picture.rgb)
    embedding = _remembered(small.tobytes(), small.shape, device)
    odds = np.full(embedding.size[::-1], -_SURE, np.float32)
    for point in wanted:
        odds = _union(odds, _thing(embedding, point))
    for point in unwanted:
        odds = -_union(-odds, _thing(embedding, point, wanted))
    return _matte(odds, picture.rgb)


def thing_at(embedding: Embedding, rgb: Pixels, point: Point, avoid: Sequence[Point] = ()) -> Pixels:
    """The quick step: the thing at `point`, or its largest part that holds no point to `avoid`."""
    return _matte(_thing(embedding, point, avoid), rgb)


def seam(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The slivers between two masks that meet: two outlines of one edge never quite agree."""
    width = 2 * max(1, round(one.size**0.5 / 80)) + 1
    first, second, both = (
        cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
        for mask in (one, other, one | other)
    )
    return both > np.maximum(first, second)


def checked(points: Any, name: str, size: Size) -> list[Point]:
    """From pixels, as a caller gives them."""
    try:
        array = np.asarray(points)
    except (ValueError, TypeError):
        array = np.asarray(None)
    if array.shape in ((0,), (0, 2)):
        return []
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iuf":
        raise ParameterError(f"{name} is {points!r:.60}. Give a list of (x, y) in pixels, such as [(410, 220)].")
    if len(array) > MAX_POINTS:
        raise ParameterError(f"{name} has {len(array)} points, past the limit of {MAX_POINTS}. Give fewer.")
    for x, y in array.tolist():
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            raise ParameterError(
                f"{name} has ({x:g}, {y:g}), which is outside the {size[0]}x{size[1]} photo. "
                "Give (x, y) in pixels from its top left corner."
            )
    return [((int(x) + 0.5) / size[0], (int(y) + 0.5) / size[1]) for x, y in array.tolist()]


def _shrunk(rgb: Pixels) -> Pixels:
    columns, rows = grid(size_of(rgb), _PATCHES)
    return resize(rgb, (columns * _PATCH, rows * _PATCH))


@functools.lru_cache(4)
def _remembered(pixels: bytes, shape: tuple[int, ...], device: str | None) -> Embedding:
    return embed(np.frombuffer(pixels, np.uint8).reshape(shape), device)


@torch.no_grad()
def embed(rgb: Pixels, device: str | None = None, progress: Callable[[int, int, None], Any] | None = None) -> Embedding:
    """The slow step. It goes layer by layer, because the encoder's own `forward` takes only its square."""
    chosen = inference.choose_device(device)
    encoder, picture = SAM.load(chosen).vision_encoder, inference.to_tensor(_shrunk(rgb), chosen)
    x = encoder.patch_embed.projection(standardised(picture).to(encoder.dtype))
    places = encoder.pos_embed.permute(0, 3, 1, 2).float()
    width, height = (max(1, round(places.shape[2] * share)) for share in _extent(x))
    x = x + functional.interpolate(places[:, :, :height, :width], x.shape[2:], mode="bicubic").to(x)
    x = x.permute(0, 2, 3, 1)
    for done, layer in enumerate(encoder.layers, 1):
        x = layer(x)
        if progress:
            progress(done, len(encoder.layers), None)
    return Embedding(encoder.neck(x).float())


def _extent(features: Tensor) -> tuple[float, float]:
    """How much of SAM's square the photo would fill, across and down."""
    rows, columns = features.shape[2:]
    return columns / max(rows, columns), rows / max(rows, columns)


@functools.cache
def _decoder(device: torch.device) -> tuple[Any, Any]:
    """In float32, since bfloat16 would move a click by several pixels."""
    network = SAM.load(device)
    with torch.inference_mode(False):
        return copy.deepcopy(network.prompt_encoder).float(), copy.deepcopy(network.mask_decoder).float()


@torch.no_grad()
def _decode(
    embedding: Embedding, point: Point, avoid: Sequence[Point] = (), draft: Odds | None = None
) -> tuple[Odds, NDArray[Any]]:
    """Three masks (a whole, a part and a part of that), or a draft redrawn, with the IoU predicted for each."""
    features = embedding.features
    (prompter, decoder), extent = _decoder(features.device), features.new_tensor(_extent(features))
    centres = [(torch.arange(count, device=features.device) + 0.5) / count for count in inference.size_of(features)]
    places = prompter.shared_embedding(torch.stack(torch.meshgrid(*centres, indexing="xy"), -1) * extent)
    scale, box, dense = extent * prompter.input_image_size, None, prompter.no_mask_embed.weight[..., None, None]
    if draft is not None:
        x, y, width, height = cv2.boundingRect((draft > 0).view(np.uint8))
        corners = np.divide([(x, y), (x + width, y + height)], embedding.size)
        box = (features.new_tensor(corners) * scale).view(1, 1, 4)
        dense = prompter.mask_embed(features.new_tensor(draft)[None, None])
    points, labels = features.new_tensor([[[point, *avoid]]]), features.new_tensor([[[1] + [0] * len(avoid)]])
    sparse, _ = prompter(points * scale, labels, box, None)
    masks, overlaps = decoder(features, places.permute(2, 0, 1)[None], sparse, dense, draft is None)[:2]
    return masks[0, 0].cpu().numpy(), overlaps[0, 0].cpu().numpy()


class _Candidate(NamedTuple):
    fit: tuple[bool, int]  # whether it holds the click, and how few points to avoid
    score: float
    odds: Odds


def _thing(embedding: Embedding, point: Point, avoid: Sequence[Point] = ()) -> Odds:
    def best(told: Sequence[Point] = (), draft: Odds | None = None) -> _Candidate:
        masks = zip(*_decode(embedding, point, told, draft), strict=True)
        return max((_judged(odds, overlap, point, avoid) for odds, overlap in masks), key=lambda one: one[:2])

    chosen = best()
    # Told what to avoid, SAM cuts a thing anywhere between the points. So its own parts come first.
    if told := _held(chosen.odds, avoid):
        chosen = max(chosen, best(told), key=lambda one: one.fit)
    # Redrawing firms the outline. A draft that showed its doubts would lose its doubtful parts.
    return max(best(told, _firmed(chosen.odds, _DRAFT_SLOPE)), chosen, key=lambda one: one.fit).odds


def _judged(odds: Odds, overlap: float, point: Point, avoid: Sequence[Point]) -> _Candidate:
    """SAM's own favourite is the shirt and not the person, so size counts too. A whole that it guesses is unstable."""
    stability = (odds > 1).sum() / (odds > -1).sum().clip(1)
    score = overlap + _WHOLE * np.log((odds > 0).mean() + 1e-4) + min(stability, _STABLE)
    odds = _without_specks(odds, point)
    return _Candidate((bool(odds[_cell(odds, point)] > 0), -len(_held(odds, avoid))), score, odds)


def _cell(odds: Odds, point: Point) -> tuple[int, int]:
    return int(point[1] * odds.shape[0]), int(point[0] * odds.shape[1])


def _held(odds: Odds, points: Sequence[Point]) -> list[Point]:
    """Those in the mask or at its rim, where the matte could go either way."""
    reach = cv2.dilate(odds, np.ones((3, 3), np.uint8))
    return [point for point in points if reach[_cell(odds, point)] > 0]


def _without_specks(odds: Odds, point: Point) -> Odds:
    """Drop islands and fill holes that are small or faint. The island under the click stays."""
    odds = odds.clip(-_SURE, _SURE)
    whole = odds.clip(0).sum()
    for sign, least in ((1, _ISLAND), (-1, _HOLE)):
        _, parts = cv2.connectedComponents((sign * odds > 0).view(np.uint8), connectivity=4)
        specks = np.bincount(parts.ravel().astype(np.intp), np.abs(odds).ravel()) < least * whole
        specks[0] = False
        specks[parts[_cell(odds, point)]] &= sign < 0
        odds[specks[parts]] = -sign * _SURE
    return odds


def _union(odds: Odds, other: Odds) -> Odds:
    return np.where(seam(odds > 0, other > 0), _SURE, np.maximum(odds, other))


def _firmed(odds: Odds, slope: float) -> Odds:
    """SAM is sure of borders that it cannot see and has doubts far from any, so distance from the border decides."""
    inside = (odds > 0).view(np.uint8)
    depth = np.maximum(*(cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside)))
    most = np.minimum(1 + slope * depth.clip(0, _SURE), _SURE)
    return np.where(depth < 1.5, odds.clip(-most, most), np.where(inside, most, -most))


def _matte(odds: Odds, rgb: Pixels) -> Pixels:
    return refine(1 / (1 + np.exp(-_firmed(odds, _MATTE_SLOPE))), rgb)
