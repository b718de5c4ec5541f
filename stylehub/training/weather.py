"""A season painted by rule on a photo whose terrain is known. It is what a generator is first taught to make.

Pictures are (height, width, 3) in 0..1, and a terrain has a plane for each of `terrain.KINDS`.
A rule gives one look for each kind.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Share

# From shade to full light.
_SNOW = (0.04, 0.05, 0.08), (0.44, 0.52, 0.64), (0.78, 0.83, 0.91), (0.92, 0.94, 0.97), (0.99, 0.99, 1.00)
_GRASS = (0.04, 0.07, 0.03), (0.17, 0.26, 0.08), (0.35, 0.45, 0.13), (0.54, 0.60, 0.22), (0.74, 0.73, 0.42)
_LEAVES = (0.01, 0.02, 0.01), (0.15, 0.23, 0.10), (0.30, 0.41, 0.14), (0.46, 0.55, 0.20), (0.58, 0.64, 0.30)
_COLD, _WARM, _STONE = np.array([(0.96, 1.0, 1.06), (1.04, 1.02, 0.95), (0.80, 0.76, 0.68)], np.float32)


def winter(photo: Share, terrain: Share) -> Sequence[Share]:
    _, ground, paving, trees, rock = np.dsplit(terrain, 5)
    light, daylight, green = _light(photo), _daylight(photo), _greenness(photo)
    flecks, boughs = (_relief(light, ground + paving + trees + rock, reach) for reach in (2, 8))
    # Snow settles on what stands out from its surroundings and faces up.
    exposed = 0.15 * flecks + 0.85 * boughs + 0.3 * (flecks - np.roll(flecks, 1, 0))
    lit = light / _light(daylight)  # deep shadows stay, or the picture turns to haze
    settled = daylight * _ramp(_SNOW, (0.58 + 0.15 * exposed) * np.tanh(6.5 * lit))
    drifts = 0.63 + 0.19 * _relief(light, ground + paving, 24) - 0.07 * flecks
    lying = daylight * _ramp(_SNOW, drifts * np.tanh(8 * _blurred(lit, 1)))
    cold = light * _COLD
    bare = _mixed(photo, cold, np.minimum(0.45 + green, 0.9))
    frosted = _mixed(_mixed(photo, cold, 0.85), settled, 0.95 * _step(2.2 * exposed))
    dusted = _mixed(bare, settled, 0.95 * _step(2.2 * (exposed - 0.5 + green)))
    return bare, lying, _mixed(bare, lying, 0.85), frosted, dusted


def summer(photo: Share, terrain: Share) -> Sequence[Share]:
    _, ground, _, trees, _ = np.dsplit(terrain, 5)
    light, daylight, green = _light(photo), _daylight(photo), _greenness(photo)
    warm, lit = photo * _WARM, light / _light(daylight)
    snowy = _step(8 * (lit - 0.55)) * _step(40 * (0.05 - photo[..., :1] + photo[..., 2:]))  # light, and white or blue
    # The photo's own small changes of hue keep a green from looking dyed.
    hues = 0.7 * (photo - light - _blurred(photo - light, 6))
    # Only the snow's broad shading stays, or its ripples and tracks make the grass look moulded.
    swell = _blurred(0.2 + 0.34 * lit + 0.09 * _relief(light, ground, 24), 1)
    grass = daylight * _ramp(_GRASS, swell * np.tanh(5 * lit)) + 0.6 * hues
    leaves = daylight * _ramp(_LEAVES, 0.85 * lit**0.85 + 0.09 * _relief(light, trees, 3)) + hues
    stone = light * _STONE
    slopes = _mixed(_mixed(warm, leaves, 0.5 * _step(10 * (0.33 - lit))), _mixed(0.85 * stone, leaves, 0.2), snowy**2)
    meadow, wood = _mixed(grass, photo, 0.08 + 0.7 * green), _mixed(leaves, photo, 0.2 + 0.6 * green)
    return warm, meadow, _mixed(warm, 0.8 * stone, 0.8 * snowy), wood, slopes


RULES = {"winter": winter, "summer": summer}


def laid(photo: Share, terrain: Share, looks: Sequence[Share]) -> Share:
    """Each look where its kind of terrain is."""
    changes = (share * (look - photo) for share, look in zip(np.dsplit(terrain, len(looks)), looks, strict=True))
    return sum(changes, photo).clip(0, 1)


def visible(photo: Share, terrain: Share) -> Share:
    """Less what is too dark to make out. A silhouette has no season."""
    return terrain * _step(150 * (_blurred(_light(photo), 1) - 0.025))


def _daylight(photo: Share) -> Share:
    """The colour of a white thing in the scene: dim at night, and tinted by a sunset."""
    light, above = _light(photo), photo[: len(photo) // 2].mean((0, 1), keepdims=True) + 0.05
    return ((light.mean() + 1.5 * light.std()) / 0.65).clip(0.02, 1) ** 0.8 * (above / _light(above)) ** 0.15


def _greenness(photo: Share) -> Share:
    red, green, blue = np.dsplit(photo, 3)
    return (4 * np.minimum(green - blue, 2 * (green - 0.85 * red)) / (green + 0.15)).clip(0, 1)


def _relief(light: Share, share: Share, reach: int) -> Share:
    """How much lighter each pixel is than the same terrain around it, in deviations. Faint grain stays faint."""
    tone, weight = np.sqrt(light + 0.01), share**2 + 1e-3
    total = _blurred(weight, reach)
    lighter = tone - _blurred(weight * tone, reach) / total
    return lighter / np.sqrt(_blurred(weight * lighter**2, reach) / total + 0.045**2)


def _ramp(colours: Sequence[Sequence[float]], places: Share) -> Share:
    stops = np.linspace(0, 1, len(colours))
    return np.dstack([np.interp(places, stops, channel) for channel in np.transpose(colours)]).astype(np.float32)


def _light(photo: Share) -> Share:
    return np.atleast_3d(luminance(photo))


def _blurred(x: Share, reach: int) -> Share:
    box = (2 * reach + 1,) * 2
    return np.atleast_3d(cv2.blur(cv2.blur(x, box), box))


def _mixed(x: Share, other: Share, share: Share | float) -> Share:
    return x + share * (other - x)


def _step(x: Share) -> Share:
    return (1 + np.tanh(x / 2)) / 2
