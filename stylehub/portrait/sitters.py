"""The parts of a picture that a portrait paints again."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from stylehub.imaging.picture import Share, Size, size_of

_HEAD = 0.15, 0.7  # from a face, in its own sides: how far the head surely reaches, and how far it may
_MARGIN = np.ones((25, 25), np.uint8)


@dataclass(frozen=True)
class Sitter:
    """One person, or several who touch. The planes are probabilities, in a box around their heads and skin."""

    box: tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture
    face: float  # a face's side, as a share of the box's width
    person: Share
    skin: Share
    head: Share
    features: Share  # eyes, brows and mouth

    def place(self, size: Size) -> tuple[slice, slice]:
        left, top, right, bottom = np.multiply(self.box, size * 2).round().astype(int)
        return np.s_[top:bottom, left:right]


def sitters(person: Share, face: Share, skin: Share, features: Share) -> Iterator[Sitter]:
    """None unless there is a face."""
    if not (faces := face > 0.5).any():
        return
    person = np.maximum(person, face)
    distance, nearest = cv2.distanceTransformWithLabels((~faces).view(np.uint8), cv2.DIST_L2, 5)
    owners = nearest.astype(np.intp)
    side = np.take(np.sqrt(np.bincount(owners[faces])), owners)
    head = np.interp(distance / side, _HEAD, (1, 0)).astype(np.float32) * (person > 0.05)
    skin, (width, height) = np.maximum(skin * person, face), size_of(face)
    near = cv2.dilate(((skin > 0.4) | (head > 0)).view(np.uint8), _MARGIN)
    _, groups, boxes, _ = cv2.connectedComponentsWithStats(near)
    for number, (x, y, w, h, _) in enumerate(boxes[1:].tolist(), 1):
        inside = np.s_[y : y + h, x : x + w]
        own = groups[inside] == number
        yield Sitter(
            (x / width, y / height, (x + w) / width, (y + h) / height),
            float(side[inside][own].mean()) / w,
            person[inside],
            *(plane[inside] * own for plane in (skin, head, features * (head > 0.9))),
        )
