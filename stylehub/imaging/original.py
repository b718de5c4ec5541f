"""A photo as its file holds it, and the way back to its depth and its colours for a result.

Methods work in sRGB. What a wide-gamut photo has beyond sRGB goes round them, and is added to the result.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging import colour, metadata
from stylehub.imaging.metadata import Metadata
from stylehub.imaging.picture import MAX_PIXELS, Picture, Pixels, from_levels, level, resize, strips, to_levels
from stylehub.imaging.raster import Raster, changes_colours, from_srgb
from stylehub.imaging.reading import contents, read_raster


@dataclass(frozen=True, eq=False)
class Original:
    picture: Picture  # for the method
    metadata: Metadata
    raster: Raster | None  # None if the result is to be plain 8-bit sRGB

    @classmethod
    def read(
        cls, path: Path, role: str, *, deep: bool, keep_metadata: bool = False, max_pixels: int = MAX_PIXELS
    ) -> Self:
        data, role = contents(path, role)
        raster = read_raster(data, role, max_pixels)
        return cls(raster.picture(deep), metadata.read(data, keep_metadata), raster if deep else None)

    def restore(self, result: Picture) -> Raster:
        """A result in the photo's own colours, with its opacity at full depth. What was left alone is as it was."""
        if self.raster is None:
            return Raster.of_picture(result)
        rgb, alpha, profile = result.rgb, result.alpha, self.raster.rgb_profile
        if profile and changes_colours(profile, 3):
            own, seen = self.raster.samples[..., :3], self.picture.rgb
            rgb = _widened(rgb, resize(seen, result.size), resize(own, result.size), profile)
        if alpha is not None:
            alpha = resize(self.raster.samples[..., self.raster.colours], result.size)
        return replace(Raster.of_picture(Picture(rgb, alpha)), profile=profile)


def _widened(result: Pixels, seen: Pixels, own: Pixels, profile: bytes) -> Pixels:
    """`seen` is `own` in sRGB. What that lost comes back as far as the result keeps the colour, so never in grey."""
    widened = from_srgb(result, profile)
    for strip in strips(result):
        rows = [one[strip].reshape(1, -1, 3) for one in (result, seen, own, widened)]
        # Bytes come back from sRGB to within a level unless they were clipped. 16 bits are converted less exactly.
        chosen = _clipped_or_kept(*rows[:2]) if level(result) == 1 else slice(None)
        after, before, wide, converted = (row[:, chosen] for row in rows)
        if after.size:
            lost = to_levels(wide) - to_levels(from_srgb(before, profile))
            was, now = colour.to_ycc(before), colour.to_ycc(after)
            shared, whole = (cv2.transform(was * one, np.array([[0, 1, 1, 1.0]])) for one in (now, was))
            kept = cv2.cvtColor((shared / whole).clip(0, 1), cv2.COLOR_GRAY2RGB)
            rows[3][:, chosen] = from_levels(cv2.accumulateProduct(lost, kept, to_levels(converted)), result.dtype)
    return widened


def _clipped_or_kept(result: Pixels, seen: Pixels) -> NDArray[np.intp]:
    inside = cv2.inRange(seen, (1, 1, 1), (254, 254, 254))
    return np.flatnonzero(cv2.inRange(cv2.absdiff(result, seen), (0, 0, 0), (0, 0, 0)) >= inside)
