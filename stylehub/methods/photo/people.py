"""People stand in the new light, and keep their own skin, hair and clothes.

Matched like the rest, a face would turn green in a forest, and take another person's colour from a portrait.
"""

import torch
from torch import Tensor

FOLLOWING = 0.6  # the power of the scene's change in lightness that a person gets
DARKEST, LIGHTEST = 0.68, 1.08  # of a person's lightness, over their own
# How far the light may tint skin, in Lab: towards green and blue, and towards red and yellow.
COOLEST, WARMEST = (-4.0, -9.0), (9.0, 13.0)
CLOTHES = 0.3  # the share of the grade's chroma in all but skin, which ties a figure into the scene
_FLOOR = 16  # L plus this is the cube root of luminance, so light multiplies it and the chroma alike


def relit(lab: Tensor, graded: Tensor, person: Tensor, skin: Tensor, weights: Tensor, toned: float) -> Tensor:
    """`graded`, with the people of `lab` under one exposure and one tint. `toned` leaves them the grade's chroma."""
    before, after = (_mean(colours[..., 0], weights) + _FLOOR for colours in (lab, graded))
    gain = ((after / before) ** FOLLOWING).clamp(DARKEST, LIGHTEST)
    light, chroma = lab[..., :1], lab[..., 1:] * gain
    # The change fades out towards black, and a lift towards white, which would clip.
    room = torch.where(gain > 1, 1 - (light / 100) ** 3, 1)
    light = light + (gain - 1) * room * (light + _FLOOR * (light / (2 * _FLOOR)).tanh())
    shown = skin * person + 1e-3 * person
    tint = _mean(graded[..., 1:] - chroma, shown)
    limit = torch.where(tint > 0, tint.new_tensor(WARMEST), tint.new_tensor(COOLEST)) * gain
    # Coloured light shows in proportion to what it falls on, so black hair stays black.
    chroma = chroma + limit * (tint / limit).tanh() * (light / 60).clamp_max(1)
    chroma = chroma.lerp(graded[..., 1:], (CLOTHES * (1 - skin[..., None])).clamp_min(toned))
    return graded.lerp(torch.cat([light, chroma], 2), person[..., None])


def toning(colours: Tensor) -> float:
    """1 for the (samples, 3) of a sepia print, whose chroma is warm and follows its lightness; 0 for other colours."""
    powers = torch.linalg.vander(colours[:, 0].cpu().double() / 50 - 1, N=4)
    chroma = colours[:, 1:].cpu().double()
    stray = (chroma - powers @ torch.linalg.lstsq(powers, chroma, driver="gelsd").solution).norm(dim=1).quantile(0.95)
    return float(((5 - stray) / 2).clamp(0, 1) * (1 + chroma.mean(0).min() / 2).clamp(0, 1))


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return torch.tensordot(weights, values) / (weights.sum() + 1e-9)
