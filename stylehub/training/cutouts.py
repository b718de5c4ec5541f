"""People pasted into both collections of photographs, so that a generator learns that they belong to neither."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor

from stylehub.errors import PictureError
from stylehub.imaging.picture import Pixels, resize
from stylehub.training import sampling
from stylehub.training.region_labels import ANIMALS, LAST_THING, PERSON


class Cutouts:
    """People on nothing, as RGBA, to be pasted into both collections."""

    def __init__(self, folders: Sequence[Path]) -> None:
        files = [file for folder in folders for file in sampling.files_in(folder) if sampling.matte_of(file).exists()]
        if not files:
            raise PictureError(
                f"With --photographic, each portrait needs a matte: a PNG of its name in {sampling.MATTES}/ beside it."
            )
        self._people = sampling.Collection(files, self._read)

    @staticmethod
    def _read(path: Path) -> Pixels:
        rgb, matte = (sampling.load(file, 448) for file in (path, sampling.matte_of(path)))
        return np.dstack([rgb, resize(matte, (rgb.shape[1], rgb.shape[0]))[..., 0]])

    def draw(self, side: int, rng: sampling.Rng) -> Pixels:
        """Every other square is empty. The rest hold one person."""
        if rng.random() < 0.5:
            return np.zeros((side, side, 4), np.uint8)
        return placed(self._people.draw(rng), side, rng, (-1.8, 1.3))


def placed(person: Pixels, side: int, rng: sampling.Rng, sizes: tuple[float, float]) -> Pixels:
    """In an empty square, at a height within `sizes`, in octaves of the side."""
    scale = side / person.shape[0] * 2 ** rng.uniform(*sizes)
    person = cv2.resize(person[:, :: rng.choice([-1, 1])], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    person = cv2.multiply(person, (*(2 ** (rng.uniform(-0.5, 0.3) + rng.uniform(-0.12, 0.12, 3))), 1))
    top, left = (rng.uniform(0, 1, 2) * (side - np.array(person.shape[:2]))).round()
    return cv2.warpAffine(person, np.array([[1, 0, left], [0, 1, top]]), (side, side))


def figures(rgb: Pixels, classes: Pixels) -> Iterator[Pixels]:
    """A labelled scene's whole people and animals, with what they hold or ride, as RGBA."""
    things = ((classes > 0) & (classes <= LAST_THING)).view(np.uint8)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(things)
    for number, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        box = np.s_[top : top + height, left : left + width]
        own = parts[box] == number
        whole = min(left, top) > 0 and left + width < rgb.shape[1]
        if whole and 48 < height < 8 * width and np.isin(classes[box][own], (PERSON, *ANIMALS)).mean() > 0.3:
            # Labels are drawn a little wide.
            yield np.dstack([rgb[box], (2 * cv2.blur(np.where(own, 255.0, 0), (3, 3)) - 255).clip(0).astype(np.uint8)])


def pasted(pictures: Tensor, cutouts: Tensor) -> Tensor:
    return pictures.lerp(cutouts[:, :3], cutouts[:, 3:])
