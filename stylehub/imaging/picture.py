"""The one form that a picture takes inside stylehub."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image, ImageColor

from stylehub.errors import PictureError

Pixels = NDArray[Any]  # sRGB, (height, width, 3), or one plane; uint8, or uint16 where depth is kept
Levels = NDArray[Any]  # float32 on the scale of bytes, whatever the depth; free to leave 0..255
Share = NDArray[Any]  # float32 from 0 to 1, (height, width)
Size = tuple[int, int]  # width, height

MAX_PIXELS = 250_000_000
WIDESCREEN = 16 / 9


def check_size(size: tuple[int, ...], role: str, max_pixels: int = MAX_PIXELS) -> None:
    width, height = size
    if not width * height:
        raise PictureError(f"The {role} is empty ({width}x{height}). Give it at least one pixel.")
    if width * height > max_pixels:
        raise PictureError(
            f"The {role} is {width}x{height}, past the limit of {max_pixels / 1e6:g} megapixels. Use a smaller size."
        )


def size_of(array: NDArray[Any]) -> Size:
    return array.shape[1], array.shape[0]


def level(pixels: Pixels) -> int:
    """What one level of a byte is at these pixels' depth."""
    return 257 if pixels.dtype == np.uint16 else 1


def to_levels(pixels: Pixels) -> Levels:
    return pixels.astype(np.float32) if level(pixels) == 1 else np.divide(pixels, 257, dtype=np.float32)


def from_levels(levels: Levels, depth: DTypeLike = np.uint8, out: Pixels | None = None) -> Pixels:
    """Rounded and clipped. `levels` may be overwritten."""
    if depth == np.uint16:
        return cv2.addWeighted(levels, 257, levels, 0, 0, out, cv2.CV_16U)
    return cv2.convertScaleAbs(cv2.threshold(levels, 0, 0, cv2.THRESH_TOZERO, levels)[1], out)


def at_depth(pixels: Pixels, depth: DTypeLike) -> Pixels:
    if pixels.dtype == depth:
        return pixels
    return pixels * np.uint16(257) if depth == np.uint16 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


def fit(size: Size, long_side: float, *, enlarge: bool = True) -> Size:
    """The size of the same shape whose long side is given."""
    scale = long_side / max(size) if enlarge or long_side < max(size) else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def extent(size: Size) -> int:
    """How large a picture is to a painter: its long side, or for a panorama that of a 16:9 picture of its area."""
    return min(max(size), round((size[0] * size[1] * WIDESCREEN) ** 0.5))


def fit_extent(size: Size, wanted: float) -> Size:
    return fit(size, wanted * max(size) / extent(size))


def resize(array: NDArray[Any], size: Size) -> NDArray[Any]:
    """Average when shrinking, interpolate when enlarging. Returns the array itself if it has that size."""
    if size_of(array) == size:
        return array
    if size[0] > array.shape[1] and size[1] > array.shape[0]:
        return cv2.resize(array, size, interpolation=cv2.INTER_CUBIC if array.ndim == 3 else cv2.INTER_LINEAR)
    # Exact halving is OpenCV's fast path, several times quicker than one averaging step by an odd factor.
    while array.shape[1] >= 3 * size[0] and array.shape[0] >= 3 * size[1] and not any(n % 2 for n in size_of(array)):
        array = cv2.resize(array, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA)


def enlarged_part(planes: NDArray[Any], whole: Pixels, part: tuple[slice, slice]) -> NDArray[Any]:
    """These rows and columns of `planes`, as if they had been enlarged to the size of `whole`."""
    x, y = np.divide(size_of(planes), size_of(whole))
    place = np.array([[x, 0, (part[1].start + 0.5) * x - 0.5], [0, y, (part[0].start + 0.5) * y - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(planes, place, size_of(whole[part]), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def strips(array: NDArray[Any], pixels: int = 2**19) -> list[slice]:
    """Runs of rows of about so many pixels, for work that should stay in the cache or in bounded memory."""
    rows = max(1, pixels // array.shape[1])
    return [slice(top, top + rows) for top in range(0, len(array), rows)]


def blend(under: Pixels, over: Pixels, amount: Pixels) -> Pixels:
    """`over` where the amount is 255 and exactly `under` where it is 0."""
    result = np.empty(under.shape, under.dtype)
    for strip in strips(under):
        share = amount[strip].astype(np.float32) / 255
        if level(under) == 1:
            result[strip] = cv2.blendLinear(over[strip], under[strip], share, 1 - share)
        else:  # OpenCV's blend has no 16 bits, and in floats it is not exact at the ends
            change = np.subtract(over[strip], under[strip], dtype=np.float32)
            result[strip] = np.rint(under[strip] + change * (share[..., None] if under.ndim == 3 else share))
    return result


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright sRGB with optional 8-bit opacity. The arrays may be the caller's own: never write to them."""

    rgb: Pixels
    alpha: Pixels | None = None

    @property
    def size(self) -> Size:
        return size_of(self.rgb)

    @property
    def is_uniformly_opaque(self) -> bool:
        return self.alpha is None or self.alpha.min() == self.alpha.max()

    @property
    def opacity(self) -> Share | None:
        """How much each pixel should count in statistics; None when all count alike."""
        if self.alpha is None or self.is_uniformly_opaque:
            return None
        return self.alpha.astype(np.float32) / 255

    def at_depth(self, depth: DTypeLike) -> "Picture":
        return self if self.rgb.dtype == depth else Picture(at_depth(self.rgb, depth), self.alpha)

    def resized(self, size: Size) -> "Picture":
        return Picture(resize(self.rgb, size), None if self.alpha is None else resize(self.alpha, size))

    def fitted(self, long_side: float, *, enlarge: bool = True) -> "Picture":
        return self.resized(fit(self.size, long_side, enlarge=enlarge))

    def filled(self) -> "Picture":
        """Replace what hides under full transparency by the visible colours nearby, so it cannot leak."""
        if self.alpha is None or self.alpha.all() or not self.alpha.any():
            return self
        visible = (self.alpha > 0).astype(np.uint8) * 255
        small = fit(self.size, 256, enlarge=False)
        colours = to_levels(resize(cv2.copyTo(self.rgb, visible), small))
        fill = _spread(colours, resize(visible, small)[..., None].astype(np.float32) / 255)
        return Picture(cv2.copyTo(self.rgb, visible, resize(from_levels(fill, self.rgb.dtype), self.size)), self.alpha)

    def on(self, colour: str) -> "Picture":
        """Laid on a blank canvas, and so opaque."""
        if self.alpha is None:
            return self
        canvas = np.full_like(self.rgb, np.multiply(ImageColor.getrgb(colour), level(self.rgb)))
        return Picture(blend(canvas, self.rgb, self.alpha))

    def to_pil(self) -> Image.Image:
        image = Image.fromarray(at_depth(self.rgb, np.uint8))
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        return image


def _spread(weighted: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    """Push-pull: where the weight falls short of 1, make up the colour from a coarser copy."""
    size = size_of(weight)
    if max(size) == 1:
        return weighted / np.maximum(weight, 1e-9)
    half = fit(size, max(size) // 2)
    coarse = _spread(resize(weighted, half), resize(weight[..., 0], half)[..., None])
    return weighted + (1 - weight) * cv2.resize(coarse, size)
