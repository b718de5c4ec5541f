"""From the masks that users bring to one plane for each style, and blending by those planes."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from stylehub.errors import ParameterError
from stylehub.imaging.files import PictureSource, read
from stylehub.imaging.picture import Picture, Pixels, Size, fit, resize, size_of

_LABEL_DISTANCE = 40  # colours closer than this are one label, blurred by compression


def read_masks(mask: PictureSource | Sequence[PictureSource], styles: int) -> list[Pixels]:
    """One plane for each style, from a mask each or from one label picture."""
    if isinstance(mask, list | tuple):
        if len(mask) != styles:
            raise ParameterError(f"There are {len(mask)} masks for {styles} styles. Give one mask for each style.")
        return [_plane(read(one, "mask")) for one in mask]
    picture = read(mask, "mask")
    return [_plane(picture)] if styles == 1 else _split_labels(picture, styles)


def _plane(picture: Picture) -> Pixels:
    grey = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY)
    if picture.alpha is not None and picture.opacity is not None:
        # A mask that is black wherever it shows can only mean its opacity.
        painted = cv2.multiply(grey, picture.alpha, scale=1 / 255)
        return painted if painted.any() else picture.alpha
    # Segmentation tools write their masks as 0 and 1.
    return grey * 255 if grey.max() == 1 else grey


def _split_labels(picture: Picture, styles: int) -> list[Pixels]:
    """Greys from dark to light, then colours by hue. Black is left alone unless it is needed as a label."""
    rgb = picture.rgb if picture.alpha is None else cv2.copyTo(picture.rgb, (picture.alpha > 127).astype(np.uint8))
    labels = sorted(_label_colours(rgb, styles), key=_label_order)
    spare = int(len(labels) == styles + 1 and max(labels[0]) < _LABEL_DISTANCE)
    if len(labels) - spare != styles:
        raise ParameterError(
            f"The mask has {len(labels)} flat colours, but there are {styles} styles. Paint one colour for each "
            "style, with black for what stays as it is, or give a list with a mask for each style."
        )
    nearest, least = np.zeros(rgb.shape[:2], np.uint8), np.full(rgb.shape[:2], np.inf, np.float32)
    for index, colour in enumerate(labels):
        distance = cv2.transform(cv2.absdiff(rgb, np.full_like(rgb, colour)).astype(np.float32), np.ones((1, 3)))
        nearest[distance < least] = index
        np.minimum(least, distance, out=least)
    return [(nearest == index).astype(np.uint8) * 255 for index in range(spare, len(labels))]


def _label_colours(rgb: Pixels, styles: int) -> list[tuple[int, ...]]:
    if exact := Picture(rgb).to_pil().getcolors(styles + 1):
        return [colour for _, colour in exact]  # type: ignore[misc]
    # Antialiasing and JPEG invent colours along the borders, so only flat areas vote.
    small = cv2.resize(rgb, fit(size_of(rgb), min(512, max(size_of(rgb)))), interpolation=cv2.INTER_NEAREST)
    flat = small[cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) < 8]
    colours, counts = np.unique(flat, axis=0, return_counts=True)
    labels: list[tuple[int, ...]] = []
    for index in np.argsort(-counts)[: np.count_nonzero(counts >= len(flat) / 2000)]:
        if all(np.abs(colours[index].astype(int) - label).max() > _LABEL_DISTANCE for label in labels):
            labels.append(tuple(colours[index].tolist()))
    return labels


def _label_order(colour: tuple[int, ...]) -> tuple[bool, float]:
    coloured = max(colour) - min(colour) > _LABEL_DISTANCE
    # The offset keeps a red that leans to blue at the start of the circle.
    return coloured, (colorsys.rgb_to_hsv(*colour)[0] + 0.05) % 1 if coloured else sum(colour)


def coverage(planes: Sequence[Pixels], size: Size) -> Pixels:
    """How much of each pixel any style covers. Black stays exactly black, however the mask is enlarged."""
    total, touched = np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], np.uint8)
    for plane in planes:
        cv2.add(total, resize(plane, size), total)
        cv2.max(touched, cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT), touched)
    return cv2.copyTo(total, touched)


def blend(under: Pixels, over: Pixels, amount: Pixels) -> Pixels:
    """`over` where the amount is 255 and exactly `under` where it is 0. Works in strips, to bound memory."""
    result = np.empty_like(under)
    rows = max(1, 2**19 // under.shape[1])
    for top in range(0, len(under), rows):
        strip = slice(top, top + rows)
        share = amount[strip].astype(np.float32) / 255
        result[strip] = cv2.blendLinear(over[strip], under[strip], share, 1 - share)
    return result
