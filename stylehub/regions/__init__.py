"""What is in a photo: regions by name, the thing under a click, and which places of two pictures correspond."""

import functools
import os
from enum import StrEnum
from pathlib import Path
from typing import Any

from stylehub import hub
from stylehub.errors import ParameterError, suggest


class Name(StrEnum):
    """Where several are asked for, each gives way to those before it."""

    FACE = "face"
    PERSON = "person"
    SUBJECT = "subject"
    SKY = "sky"
    BACKGROUND = "background"

    @classmethod
    def parse(cls, text: Any) -> "Name":
        if not isinstance(text, str) or text not in NAMES:
            raise ParameterError(f"There is no region {text!r:.60}. {suggest(str(text)[:60], NAMES)}")
        return cls(text)

    @property
    def absence(self) -> str:
        return f"No {self} was found in the photo."


NAMES = tuple(map(str, Name))


def name_of(mask: Any) -> Name | None:
    """The region that a mask names, or None if it is a picture."""
    if isinstance(mask, Name):
        return mask
    if not isinstance(mask, str):
        return None
    if mask in NAMES:
        if os.path.isfile(mask):  # noqa: PTH113
            raise ParameterError(
                f"{mask!r} is both a region and a file here. Write './{mask}' for the file, or else rename it."
            )
        return Name(mask)
    if mask.isalpha() and not os.path.exists(mask):  # noqa: PTH110 (pathlib raises on a name that is too long)
        raise ParameterError(f"The mask {mask!r:.80} is neither a file nor a region. {suggest(mask, NAMES)}")
    return None


@functools.cache
def heads() -> hub.Model:
    """The bundled heads. They paint nothing, so they are not in the catalogue."""
    return hub.Model.open(Path(__file__).with_name("heads"))
