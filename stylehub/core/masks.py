"""Telling what a caller means by a mask."""

from typing import Any

from stylehub.errors import ParameterError
from stylehub.imaging.masks import read_planes
from stylehub.imaging.picture import Pixels
from stylehub.regions import Name, name_of

Mask = Pixels | Name  # a plane, or a region that is still to be found in each picture


def resolve(mask: Any, styles: int) -> list[Mask]:
    """One for each style. A single name serves them all, and they blend inside it."""
    if not isinstance(mask, list | tuple):
        return [name] * styles if (name := name_of(mask)) else [*read_planes(mask, styles)]
    if len(mask) != styles:
        raise ParameterError(f"There are {len(mask)} masks for {styles} styles. Give one mask for each style.")
    return [name_of(one) or read_planes(one)[0] for one in mask]
