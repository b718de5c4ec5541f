"""From the masks that users bring to one plane for each style."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from stylehub.errors import ParameterError
from stylehub.imaging import labels
from stylehub.imaging.picture import Picture, Pixels, Share, Size, fit, resize
from stylehub.imaging.reading import PictureSource, read


@dataclass(frozen=True, eq=False)
class Regions:
    """Where each style applies."""

    planes: Sequence[Pixels]  # one for each style, each at its own size
    weights: Sequence[float]
    feather: float = 0.0  # width of the soft border, as a share of the long side

    @property
    def _used(self) -> list[Pixels]:
        return [plane for plane, weight in zip(self.planes, self.weights, strict=True) if weight]

    @property
    def empty(self) -> bool:
        return not any(plane.any() for plane in self._used)

    def claim(self, index: int, size: Size) -> Share:
        """One style's mask times its weight."""
        return self._softened(self.planes[index], size) * np.float32(self.weights[index] / 255)

    def shares(self, size: Size) -> list[Share]:
        """Each style's share of each pixel. Where masks overlap, the weights divide it."""
        claims = [self.claim(index, size) for index in range(len(self.planes))]
        covered = self._sum(self._used, size).astype(np.float32) / 255
        scale = covered / np.maximum(sum(claims), 1e-12)
        return [claim * scale for claim in claims]

    def coverage(self, size: Size) -> Pixels:
        """How much of each pixel any style covers. Black stays exactly black: borders fade on their inner side."""
        supports = [cv2.threshold(plane, 0, 255, cv2.THRESH_BINARY)[1] for plane in self._used]
        inside = self._sum(supports, size)
        covered = cv2.min(self._sum(self._used, size), cv2.addWeighted(inside, 2, inside, 0, -255))
        touched = np.zeros_like(covered)
        for support in supports:
            cv2.max(touched, cv2.resize(support, size, interpolation=cv2.INTER_NEAREST_EXACT), touched)
        return cv2.min(covered, touched)

    def _sum(self, planes: Sequence[Pixels], size: Size) -> Pixels:
        total = np.zeros(size[::-1], np.uint8)
        for plane in planes:
            cv2.add(total, self._softened(plane, size), total)
        return total

    def _softened(self, plane: Pixels, size: Size) -> Pixels:
        if self.feather:
            # Blurred at a size where the border is a few pixels wide, so that a wide one costs no more.
            small = fit(size, 12 / self.feather, enlarge=False)
            plane = cv2.GaussianBlur(resize(plane, small), (0, 0), self.feather * max(small) / 2.5)
        return resize(plane, size)


def read_planes(mask: PictureSource, styles: int = 1) -> list[Pixels]:
    """One plane for each style: a mask for one, or the labels of a picture for several."""
    picture = read(mask, "mask")
    return [_plane(picture)] if styles == 1 else _split_labels(picture, styles)


def _plane(picture: Picture) -> Pixels:
    # The brightest channel, so that a red brush counts as fully as a white one.
    red, green, blue = cv2.split(picture.rgb)
    plane = cv2.max(cv2.max(red, green), blue)
    if plane.max() == 1:  # segmentation tools write their masks as 0 and 1
        plane *= 255
    if picture.alpha is None:
        return plane
    painted = cv2.multiply(plane, picture.alpha, scale=1 / 255)
    # A mask that is black wherever it shows can only mean its opacity.
    return painted if painted.any() or picture.is_uniformly_opaque else picture.alpha


def _split_labels(picture: Picture, styles: int) -> list[Pixels]:
    """Greys from dark to light, then colours by hue. Black is left alone unless it is needed as a label."""
    shown = None if picture.is_uniformly_opaque else cv2.threshold(picture.alpha, 127, 255, cv2.THRESH_BINARY)[1]  # type: ignore[arg-type]
    rgb = picture.rgb if shown is None else cv2.copyTo(picture.rgb, shown)
    exact: Any = Picture(rgb).to_pil().getcolors(styles + 1)
    colours = sorted([colour for _, colour in exact] if exact else labels.colours_of(rgb), key=_label_order)
    spare = int(len(colours) == styles + 1 and max(colours[0]) < labels.DISTANCE)
    if len(colours) - spare != styles:
        raise ParameterError(
            f"The mask has {len(colours)} flat colours, but there are {styles} styles. Paint one colour for each "
            "style, with black for what stays as it is, or give a list with a mask for each style."
        )
    nearest = labels.nearest(rgb, colours)
    planes = [(nearest == index).view(np.uint8) * 255 for index in range(spare, len(colours))]
    return planes if shown is None else [cv2.min(plane, shown) for plane in planes]


def _label_order(colour: labels.Colour) -> tuple[bool, float]:
    coloured = max(colour) - min(colour) > labels.DISTANCE
    # The offset keeps a red that leans to blue at the start of the circle.
    return coloured, (colorsys.rgb_to_hsv(*colour)[0] + 0.05) % 1 if coloured else sum(colour)
