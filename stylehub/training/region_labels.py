"""What the region heads learn from: panoptic maps, and portraits with mattes and landmarks.

Neither says where skin is, or which thing a photo is of. Those labels are guessed here, and the heads average out
the errors.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.errors import PictureError
from stylehub.imaging.colour import is_grey, to_ycc
from stylehub.imaging.picture import Pixels
from stylehub.imaging.reading import read
from stylehub.nets.segmenter import PLANES
from stylehub.training.sampling import files_in, matte_of

Mask = NDArray[np.bool_]
HELD_OUT = 4  # every fourth picture is left for scoring
# COCO's panoptic classes, counted from 1.
PERSON, TIE, SKY, LAST_THING = 1, 28, 120, 80
ANIMALS, _FURNITURE = range(15, 25), (14, 57, 58, 60, 61, 72)
_PROMINENT, _SLIGHT = 0.035, 0.012  # shares of a picture: from which a thing is its subject, and below which it is not
# Among the 49 landmarks.
_BROWS, _EYES, _MOUTH, _NOSE_TIP = (np.s_[:5], np.s_[5:10]), (np.s_[19:25], np.s_[25:31]), np.s_[31:43], 13


class Labelled(NamedTuple):
    rgb: Pixels
    labels: Pixels  # a plane for each of `PLANES`
    known: Pixels  # where each plane's label holds

    @classmethod
    def of(cls, rgb: Pixels, **planes: tuple[Mask, Mask | bool]) -> "Labelled":
        """Each plane is given as where it is, and where that is not known."""
        labels, unknown = (
            np.dstack([np.broadcast_to(planes[name][part], rgb.shape[:2]) for name in PLANES]) for part in (0, 1)
        )
        return cls(rgb, labels * np.uint8(255), ~unknown * np.uint8(255))

    def plane(self, name: str) -> Pixels:
        return self.labels[..., PLANES.index(name)]


def scene_files(folder: Path, held_out: bool) -> Iterator[tuple[Pixels, Pixels]]:
    """Each of images/, with its classes from masks/."""
    for number, path in enumerate(files_in(folder / "images"), 1):
        if (number % HELD_OUT == 0) == held_out:
            yield read(path).rgb, classes_of(path)


def classes_of(scene: Path) -> Pixels:
    return read(scene.parent.with_name("masks") / f"{scene.stem}.png", "mask").rgb[..., 0]


def portrait_files(folder: Path, held_out: bool) -> Iterator[tuple[Pixels, Mask, NDArray[Any]]]:
    """Each picture that landmarks.csv names, with its matte from mattes/ and its points."""
    try:
        rows = [
            (row[0], np.array(row[1:], np.float32).reshape(49, 2))
            for row in csv.reader((folder / "landmarks.csv").read_text("utf-8-sig").splitlines())
        ]
    except (OSError, ValueError, IndexError):
        raise PictureError(f"{folder} needs a landmarks.csv: on each line a file name, then 49 x and y.") from None
    for number, (name, points) in enumerate(rows, 1):
        if (number % HELD_OUT == 0) == held_out:
            matte = read(matte_of(folder / name), "matte").rgb[..., 0]
            yield read(folder / name).rgb, matte > 127, points


def scene(rgb: Pixels, classes: Pixels) -> Labelled:
    person, nowhere, unlabelled = np.isin(classes, (PERSON, TIE)), np.zeros(classes.shape, bool), classes == 0
    subject, doubtful = person | np.isin(classes, ANIMALS), unlabelled.copy()
    has_sitter = subject.mean() > _PROMINENT
    for kind in np.unique(classes[~subject & ~unlabelled & (classes <= LAST_THING)]):
        _, parts, sizes, _ = cv2.connectedComponentsWithStats((thing := classes == kind).view(np.uint8))
        share = thing * (sizes[:, cv2.CC_STAT_AREA] / thing.size)[parts]
        if kind not in _FURNITURE:
            subject |= share > _PROMINENT * (2 if has_sitter else 1)
            doubtful |= thing if has_sitter else share > _SLIGHT
    tone = _tone(rgb)
    # Skin of every shade lies in one small range of chroma (Chai and Ngan 1999).
    unlike = np.hypot((tone[..., 1] + 0.12) / 0.11, (tone[..., 2] - 0.18) / 0.11)
    skin = person & (unlike < 1)
    return Labelled.of(
        rgb,
        person=(person, _grown(~_grown(~unlabelled, 4), 4)),  # crowds are often left unlabelled
        face=(nowhere, _grown(person, 2)),
        skin=(skin, person & (is_grey(rgb) | (~skin & (unlike < 1.5)) | (tone[..., 0] < 3.9))),
        features=(nowhere, person),
        sky=(classes == SKY, unlabelled),
        subject=(subject, doubtful & ~subject),
    )


def nobody(rgb: Pixels) -> Labelled:
    nowhere = np.zeros(rgb.shape[:2], bool)
    return Labelled.of(rgb, **{name: (nowhere, ~nowhere if name in ("sky", "subject") else False) for name in PLANES})


def portrait(rgb: Pixels, person: Mask, points: NDArray[Any]) -> Labelled:
    def hull(corners: NDArray[Any]) -> Mask:
        return cv2.fillConvexPoly(np.zeros(person.shape, np.uint8), cv2.convexHull(corners.astype(np.int32)), 1) > 0

    left, right = (points[eye].mean(0) for eye in _EYES)
    middle, across = (left + right) / 2, right - left
    down = points[_MOUTH].mean(0) - middle
    axes = np.linalg.inv(np.c_[across, down])
    # In the face's own measure: the eyes are 1 apart, and the mouth is 1 below them.
    x, y = np.moveaxis((np.dstack([*np.indices(person.shape)[::-1]]) - middle) @ axes.T, 2, 0)
    turn = (axes @ (points[_NOSE_TIP] - middle))[0]
    oval = np.hypot((x + 1.6 * turn) / 1.1, (y - 0.3) / 1.38)
    features = np.any([hull(points[part]) for part in (*_BROWS, *_EYES, _MOUTH)], 0)
    features, inner = _grown(features, 0.07 * np.hypot(*across)), hull(points)
    tone = _tone(rgb)
    cheeks = tone[(oval < 0.75) & person & ~features & (y > -0.1) & (y < 0.8)]
    scatter = np.linalg.inv(np.cov(cheeks.T) + np.diag([0.12, 0.014, 0.014]) ** 2)
    unlike = np.sqrt(((tone - cheeks.mean(0)) @ scatter * (tone - cheeks.mean(0))).sum(2))
    like = cv2.medianBlur((unlike < 3).view(np.uint8), 7) > 0
    face = inner | (person & (oval < 1) & (like | ((y > 0.2) & (oval < 0.88))))
    # Beside and above a face, what has the colour of skin is fair hair as often as not.
    hair = (oval > 1.12) & ((y < 0) | ((y < 2) & (np.abs(x + 1.6 * turn) > 1.15)))
    skin = face | (person & like & ~hair)
    nowhere = np.zeros_like(person)
    return Labelled.of(
        rgb,
        person=(person, False),
        face=(face, person & like & (oval > 1) & (oval < 1.25) & (y < 0.6)),
        skin=(skin, person & ~face & (is_grey(rgb) | (~skin & (unlike < np.where(hair, 2.5, 4.5))))),
        features=(features, False),
        sky=(nowhere, ~person),
        subject=(person, False),
    )


def _tone(rgb: Pixels) -> NDArray[Any]:
    """The logarithm of lightness, and chroma over lightness, which shade leaves alone."""
    ycc = to_ycc(cv2.GaussianBlur(rgb, (0, 0), 1))
    light = ycc[..., :1] + 20
    return np.dstack([np.log(light), ycc[..., 1:] / light])


def _grown(mask: Mask, radius: float) -> Mask:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= radius
