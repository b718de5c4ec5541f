"""Giving a photograph the large-scale tones, the local texture and the toning of a model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stylehub.imaging import colour, grading
from stylehub.imaging.picture import Picture, Pixels, strips, to_levels
from stylehub.methods.two_scale.bilateral import Plane
from stylehub.methods.two_scale.layers import Layers, from_log, to_log
from stylehub.methods.two_scale.poisson import with_gradient_between

_TEXTURE_BINS = 6  # to a level, since textureness is small
_NOISE = 3.0  # levels: differences below this are taken for noise
_BASE_GAIN, _DETAIL_GAIN, _FINAL_GAIN = 3.0, 5.0, 2.5  # the most that each step multiplies contrast


@dataclass(frozen=True)
class ToneModel:
    """All that is kept of a model: three histograms, and its colour at each luminance."""

    base: NDArray[Any]
    texture: NDArray[Any]
    light: NDArray[Any]
    toning: NDArray[Any]  # (256, 2)

    @classmethod
    def of(cls, model: Picture, scale: float) -> Self:
        layers = Layers(_log_luminance(model), model.opacity, scale)
        planes = layers.base, layers.textureness(layers.light) * _TEXTURE_BINS, layers.light
        base, texture, light = map(layers.histogram, planes)
        return cls(base, texture, light, _toning(model))


def transfer(photo: Picture, tones: ToneModel, texture: float, toned: bool, keep_exposure: bool) -> Pixels:
    light = _log_luminance(photo)
    clean = _without_grain(light)
    layers = Layers(clean, photo.opacity)
    if keep_exposure:
        tones = replace(tones, base=layers.histogram(layers.base), light=layers.histogram(layers.light))
    # The grain goes round the transfer, and comes back no stronger than it was.
    light += _relit(layers, tones, texture) - clean
    result = np.empty(photo.rgb.shape, photo.rgb.dtype)
    for strip in strips(light, 2**15):
        luminance = from_log(light[strip]).clip(0, 255)
        if toned:
            chroma = cv2.split(tones.toning.take(np.rint(luminance).astype(np.intp), axis=0))
            result[strip] = colour.from_ycc(cv2.merge([luminance, *chroma]), result.dtype)
        else:
            result[strip] = colour.relit(photo.rgb[strip], luminance)
    return result


def _log_luminance(picture: Picture) -> Plane:
    return to_log(to_levels(colour.luminance(picture.rgb)))


def _without_grain(light: Plane) -> Plane:
    """Smooths differences the size of those in the picture's calmest parts."""
    roughness = cv2.blur(cv2.absdiff(light, cv2.blur(light, (3, 3))), (9, 9))
    noise = float(np.quantile(roughness[::9, ::9], 0.25))
    return cv2.bilateralFilter(light, 5, min(1.5 + 4 * noise, 8), 2)


def _relit(photo: Layers, tones: ToneModel, texture: float) -> Plane:
    base = photo.matched(photo.base, tones.base, _BASE_GAIN)
    light = base + _detail_gain(photo, base, tones, texture) * photo.detail
    light = photo.matched(light, tones.light, _FINAL_GAIN)
    contrast = photo.spread(light) / photo.spread(photo.light)

    def limits(slope: Plane) -> tuple[Plane, Plane]:
        # Slopes are neither flattened nor blown up, and those as faint as noise grow least.
        signal = (np.abs(slope) * (0.5 / _NOISE) - 0.5).clip(0, 1)
        return slope * (contrast * min(texture, 1) / 2), slope * (max(contrast, 1.25) + 3 * contrast * signal)

    return with_gradient_between(light, photo.gradient, limits, photo.sigma / 2)


def _detail_gain(photo: Layers, base: Plane, tones: ToneModel, texture: float) -> Plane:
    """How much detail makes up, with what the new base brings, the textureness that the model has at that rank."""
    wanted = photo.matched(photo.textureness(photo.light) * _TEXTURE_BINS, tones.texture, 8) * (texture / _TEXTURE_BINS)
    present = photo.textureness(photo.detail)
    gain = (wanted - photo.textureness(base)) / (present + 1e-3)
    # A clear sky has nothing but noise to amplify.
    energy = np.square(present)
    most = 1 + (_DETAIL_GAIN - 1) * max(texture, 1) * energy / (energy + (_NOISE * 0.75) ** 2)
    return np.minimum(np.maximum(gain, texture), most)


def _toning(model: Picture) -> NDArray[Any]:
    colours, weights = grading.sample(model)
    ycc = colour.to_ycc(colours)[0]
    nearness = np.exp(-0.5 * np.square((np.arange(256)[:, None] - np.arange(256)) / 12)) + 1e-12
    levels = np.rint(ycc[:, 0]).astype(np.intp)
    total, *sums = (nearness @ np.bincount(levels, weights * values, 256) for values in (1, ycc[:, 1], ycc[:, 2]))
    return (np.stack(sums, 1) / total[:, None]).astype(np.float32)
