"""From what the heads see in a photo to the mask of each name."""

from collections.abc import Collection

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub import hub
from stylehub.imaging.matting import refine
from stylehub.imaging.picture import Picture, Pixels, Share, at_depth
from stylehub.portrait.sitters import Sitter, sitters
from stylehub.regions import Name, heads
from stylehub.regions.finding import Odds, log_odds

_NEVER = np.float32(-8)  # log-odds
# The log-odds that a part must reach, and over what share of the photo: each part of a figure, and the sky as a whole.
_EVIDENCE = {"person": (2.0, 1e-4), "face": (1.5, 5e-5), "subject": (2.0, 8e-3), "sky": (2.0, 3e-3)}
_SKIN_EVIDENCE = 1.8, 2e-5  # orange or tan clothes seldom reach it


def find(picture: Picture, name: str, device: str | None = None, model: hub.Model | None = None) -> Pixels:
    """A mask of the picture's size; all black if the region is not in it."""
    picture, names = picture.filled(), [Name(name)]
    return masks(see(picture, names, device, model), picture, names)[names[0]]


def see(picture: Picture, names: Collection[Name], device: str | None, model: hub.Model | None = None) -> Odds:
    closely = {"subject" if name is Name.BACKGROUND else str(name) for name in names}
    return log_odds(picture.rgb, sorted(closely), model or heads(), device)


def masks(odds: Odds, picture: Picture, names: Collection[Name]) -> dict[Name, Pixels]:
    """Each at the picture's size. They do not overlap."""
    rgb, found = at_depth(picture.rgb, np.uint8), dict[Name, Pixels]()
    taken = None
    for name in (name for name in Name if name in names):
        mask = refine(chance_of(believed(odds, name)), rgb)
        found[name] = mask if taken is None else cv2.subtract(mask, taken)
        taken = mask if taken is None else cv2.add(taken, found[name])
    return found


def people(odds: Odds) -> list[Sitter]:
    sure, share = _SKIN_EVIDENCE
    skin = _grown_from(odds["skin"] > sure, odds["skin"], share)
    planes = believed(odds, Name.PERSON), believed(odds, Name.FACE), skin, odds["features"]
    return list(sitters(*map(chance_of, planes)))


def chance_of(odds: Share) -> Share:
    return 1 / (1 + np.exp(-odds.clip(_NEVER, -_NEVER)))


def believed(odds: Odds, name: Name) -> Share:
    """A region's log-odds, less the parts that the heads only suspect."""
    if name is Name.BACKGROUND:
        return -believed(odds, Name.SUBJECT)
    plane, (sure, share) = odds[name], _EVIDENCE[name]
    if name is Name.SKY:  # it shows in scraps between leaves
        return plane if (plane > sure).mean() > share else np.full_like(plane, _NEVER)
    if name is Name.FACE:
        plane = np.minimum(plane, believed(odds, Name.PERSON) + 2)
    seeds = plane > sure
    if name is Name.SUBJECT and seeds.any() and (plane < 0).any():
        # The heads are less sure of a kind of thing that they have not met, so it ends halfway to its ground.
        plane = 1.5 * (plane - (plane[seeds].mean() + np.median(plane[plane < 0])) / 2 + 0.5)
    plane = _grown_from(seeds, plane, share)
    return np.maximum(plane, believed(odds, Name.PERSON)) if name is Name.SUBJECT else plane


def _grown_from(seeds: NDArray[np.bool_], plane: Share, share: float) -> Share:
    """Only those parts of a plane whose seeds cover this share of it."""
    count, parts = cv2.connectedComponents((plane > -1).view(np.uint8))
    kept = np.bincount(parts[seeds].astype(np.intp), minlength=count) > share * plane.size
    near = cv2.dilate(np.take(kept, parts.astype(np.intp)).view(np.uint8), np.ones((25, 25), np.uint8))
    return np.where(near, plane, _NEVER)
