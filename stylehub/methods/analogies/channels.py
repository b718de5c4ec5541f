"""What is compared and what is copied: luminance or colour, after remapping."""

from typing import Literal

import cv2
import numpy as np

from stylehub.imaging import colour, grading
from stylehub.imaging.labels import is_label_map
from stylehub.imaging.palette import Palette
from stylehub.imaging.picture import Picture, Pixels
from stylehub.methods.analogies import relation
from stylehub.methods.analogies.filters import Filter
from stylehub.methods.analogies.relation import Planes, blurred
from stylehub.methods.analogies.synthesis import Analogy, Field, render

Transfer = Literal["auto", "luminance", "color"]


class Channels:
    """Turns the pictures into an `analogy` to solve, and its answer into pixels."""

    def __init__(
        self,
        source: Pixels | None,
        style: Picture,
        content: Picture,
        transfer: Transfer,
        remap: bool,
        correct: bool,
        learned: Filter | None,
    ) -> None:
        own_colours = colour.to_ycc(content.rgb)[..., 1:] if transfer == "luminance" else None
        if learned and source is not None:  # the search is for what the filter leaves unexplained
            source, content = learned(source), Picture(learned(content.rgb), content.alpha)
        before = Picture(_smoothed(style.rgb, 2.0) if source is None else source, style.alpha)
        if source is None:  # B has to be the same kind of picture as A
            content = Picture(_smoothed(content.rgb, 0.7), content.alpha)
        in_colour = transfer == "color" or (transfer == "auto" and relation.covers(before, content))
        labels = source is not None and is_label_map(source) and (in_colour or is_label_map(content.rgb))
        self._in_colour = in_colour or (labels and transfer == "auto")
        self._own_colours = own_colours
        a, a_prime, b = (colour.to_ycc(picture.rgb) for picture in (before, style, content))
        usable = relation.usable(style)
        lights = a[..., 0], a_prime[..., 0], usable

        # How far the broad luminance and chroma of A' follow those of A. Labels and ink have no tones to follow.
        tone = 0.0 if labels or relation.is_ink(*lights) else relation.slope(*lights, prior=1)
        chroma = 0.0 if labels else relation.slope(a[..., 1:], a_prime[..., 1:], usable, 0 if source is None else tone)
        self._blur = 1.2
        if learned and learned.kernel is not None:  # its response is as sharp as it should be, and has its own tones
            tone, chroma, self._blur = 1.0, relation.slope(a[..., 1:], a_prime[..., 1:], usable, prior=1), 0.1
        elif remap and not labels:
            (mean, deviation), (wanted_mean, wanted_deviation) = map(_luminance_moments, (before, content))
            shift = (min(wanted_deviation / deviation, 4) - 1) * (a[..., 0] - mean) + (wanted_mean - mean)
            a[..., 0] += shift
            # The paper remaps A' as it does A. Moving only its broad tones keeps the strokes at their own contrast.
            a_prime[..., 0] += tone * blurred(shift, self._blur)

        self._a, self._a_prime, self._b = a, a_prime, b
        self._kept_chroma = float(np.interp(chroma, [0.1, 0.5], [0, 1]))
        self._correction = np.array([tone, chroma, chroma], np.float32) * correct
        if correct and source is None and tone > 0.5:
            # Few places in A are very light or dark, and a white sky would repeat one of them like wallpaper.
            common = np.quantile(blurred(a[..., 0], 4)[usable], [0.15, 0.8])
            a, b = (_with_broad_tones_within(planes, *common) for planes in (a, b))
        channels = np.s_[..., : 3 if self._in_colour else 1]
        self.analogy = Analogy(a[channels], a_prime[channels], b[channels], usable, labels)

    def pixels(self, field: Field, blend: bool) -> Pixels:
        copied = render(self._a_prime, field, blend)
        # One example cannot hold every shape. What the match missed is put back, too softly to spoil the strokes.
        made = copied + self._correction * blurred(self._b - render(self._a, field, blend), self._blur)
        if self._own_colours is not None:
            made[..., 1:] = self._own_colours
        elif not self._in_colour:
            # As far as the style keeps its source's colours, the content keeps its own and takes only their grain.
            broad = render(self._a + blurred(self._a_prime - self._a, 4), field, blend)
            made[..., 1:] = (copied + self._kept_chroma * (blurred(self._b, self._blur) - broad))[..., 1:]
        return colour.from_ycc(made)


def _smoothed(rgb: Pixels, sigma: float) -> Pixels:
    """A picture without its strokes, but with its larger edges."""
    soft = cv2.medianBlur(cv2.GaussianBlur(rgb, (0, 0), sigma), 2 * round(2 * sigma) + 1)
    return cv2.bilateralFilter(soft, 9, 40, 4)


def _with_broad_tones_within(ycc: Planes, low: float, high: float) -> Planes:
    broad, held = blurred(ycc[..., 0], 4), ycc.copy()
    held[..., 0] += broad.clip(low, high) - broad
    return held


def _luminance_moments(picture: Picture) -> tuple[float, float]:
    colours, weights = grading.sample(picture)
    mean, covariance = Palette.of_samples(colour.luminance(colours), weights)
    return float(mean[0]), float(covariance[0, 0] + 1) ** 0.5
