"""Like to like: the photo's sky, its faces and the rest, each with its counterpart in the style.

The region heads read the photo. They were not trained on paint, so its regions reach the style by correspondence.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch

from stylehub import inference
from stylehub.core.method import Job, Painter, Setup
from stylehub.imaging.picture import Picture, Pixels, Share, resize
from stylehub.regions import Name, named
from stylehub.regions.correspondence import Places, correspond

# The vote that gives a patch of the style to a region. The sky's is low, to take in its stars and suns.
VOTES = {Name.FACE: 0.5, Name.SKY: 0.35}
LEAST_CONFIDENCE = 0.2  # of a counterpart as a whole
LEAST_PART, LEAST_REST = 0.01, 0.1  # of the style: less would be one stroke repeated


def painter(setup: Setup, prepare: Callable[[Setup], Painter]) -> Painter:
    """Each part of a style is painted as a style of its own, transparent elsewhere, under its region's mask."""
    device = inference.choose_device(setup.device)
    styles = [(picture, Places.of(picture, device)) for picture in setup.pictures]

    def paint(job: Job) -> Pixels:
        photo = Places.of(job.content, device)
        found = named.masks(photo.odds, job.content, VOTES)
        masks = [found[name].astype(np.float32) / 255 for name in VOTES]
        pairs = [
            (part, region * whole)
            for style, whole in zip(styles, job.regions or job.weights, strict=True)
            for part, region in _divided(*style, photo, masks)
        ]
        if len(pairs) == len(styles):
            return prepare(setup)(job)
        parts, regions = zip(*pairs, strict=True)
        areas = np.mean(regions, (1, 2)) + 1e-9
        job = replace(job, regions=regions, weights=(areas / areas.sum()).tolist())
        return prepare(replace(setup, pictures=parts))(job)

    return paint


def _divided(style: Picture, places: Places, photo: Places, masks: list[Share]) -> Iterator[tuple[Picture, Share]]:
    """The parts of the style, each with the region of the photo that takes from it. The regions sum to 1."""
    plan, confidence = correspond(places, photo)
    rest, elsewhere = places.weights > 0.01, np.ones_like(masks[0])
    seen = rest.sum()
    for mask, needed in zip(masks, VOTES.values(), strict=True):
        votes = plan @ torch.from_numpy(resize(mask, photo.shape[::-1])).flatten().to(plan)
        inside = rest & (votes > needed)
        if inside.sum() > LEAST_PART * seen and confidence[inside].mean() > LEAST_CONFIDENCE:
            yield _part(style, inside.view(places.shape)), mask
            rest, elsewhere = rest & ~inside, elsewhere - mask
    yield _part(style, rest.view(places.shape)) if rest.sum() > LEAST_REST * seen else style, elsewhere.clip(0)


def _part(style: Picture, inside: torch.Tensor) -> Picture:
    mask = resize(255 * inside.byte().cpu().numpy(), style.size)
    return Picture(style.rgb, mask if style.alpha is None else cv2.min(mask, style.alpha))
