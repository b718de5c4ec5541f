"""Fitting one smooth grade for each zone, so that the zone takes the colours of its counterpart.

A pixel's change in Lab is linear in the parameters: its zones' shares times curves over lightness, a matrix on chroma
and a gradient from top to bottom. Sliced optimal transport says where colours should go, and bounds on contrast keep
the result a photograph. ADMM settles between the two.
"""

import torch
from torch import Tensor

from stylehub.methods.photo.transport import Target
from stylehub.methods.photo.zones import positions

STEPS = 16
KNOTS, KNOT_POWER = 9, 0.75  # of the curves; they lie closer in the shadows
TERMS = KNOTS + 3
NEAR, FAR = 2.0, 0.1  # between the two of a pair: in pixels, and as a share of the side
LEAST_GAIN = 0.35  # of an edge's contrast
MOST_LIFT = 1.3  # of a shadow, over that of its zone as a whole
RESTRAINT = 0.3  # the share of its change in lightness that is withheld from what has no counterpart
STRAY = 8.0  # how far a chroma may lie outside those of its zone in the reference
GLARE = 0.5
# What each fault costs, beside the mean squared miss of the colours: in the picture, and in the parameters.
EDGES, BLOTCHES, HAZE, HALOS = 30.0, 4.0, 10.0, 1.0
DISAGREEMENT, BENDS, CHROMA, GRADIENT = 0.002, 0.003, 0.001, 0.01
_PENALTY = 0.5  # ADMM's, as a share of a bound's cost; much less, and a tight bound makes the steps swing


def graded(lab: Tensor, zones: Tensor, chosen: Tensor, target: Target, max_gain: float) -> Tensor:
    """`lab`, (height, width, 3), in the target's colours, given every pixel's zones and a sample of the pixels."""
    colours, heights = lab.flatten(0, 1), positions(lab).flatten(0, 1)[:, :1]
    knot = (colours[:, :1].clamp(0, 100) / 100) ** KNOT_POWER * (KNOTS - 1)
    curves = (1 - (knot - torch.arange(KNOTS, device=lab.device)).abs()).clamp_min(0)
    terms = torch.cat([curves, colours[:, 1:] / 20, heights * 3], 1)
    pixels = torch.cat([chosen[None], _partners(chosen, *lab.shape[:2])])
    parameters = _fit(colours[pixels], zones[pixels], terms[pixels], target, max_gain)
    result = colours + ((zones @ parameters.view(-1, TERMS * 3)).view(-1, TERMS, 3) * terms[..., None]).sum(1)
    # Colours too rare to be sampled would be extrapolated to ones that the reference lacks.
    within = result[:, 1:].clamp(*(zones @ target.quantiles[:, 1:3, end] for end in (0, -1)))
    result[:, 1:] = within + STRAY * ((result[:, 1:] - within) / STRAY).tanh()
    # The sun and lamps shine by themselves, so they keep some of their own light.
    above = colours[:, 0] - zones @ _means(colours[chosen, 0], zones[chosen])
    result.lerp_(colours, GLARE * (((colours[:, 0] - 80) / 20).clamp(0, 1) ** 3 * (above / 20).clamp(0, 1))[:, None])
    return result.view_as(lab)


def _means(values: Tensor, zones: Tensor) -> Tensor:
    return values @ zones / zones.sum(0)


def _partners(chosen: Tensor, height: int, width: int) -> Tensor:
    """For each chosen pixel, one near it and one far from it: (2, pixels)."""
    steps = torch.randn(2, 2, len(chosen), generator=torch.Generator().manual_seed(0))
    down, across = (steps * torch.tensor([[NEAR], [FAR * (height * width) ** 0.5]])).round().to(chosen)
    return (chosen // width + down).clamp(0, height - 1) * width + (chosen % width + across).clamp(0, width - 1)


def _design(zones: Tensor, terms: Tensor) -> Tensor:
    return (zones[..., None] * terms[..., None, :]).flatten(-2)


def _fit(colours: Tensor, zones: Tensor, terms: Tensor, target: Target, max_gain: float) -> Tensor:
    """The first axis of the samples runs over the pixels themselves, their near partners and their far ones."""
    own, shares, designs = colours[0], zones[0], _design(zones, terms)
    lifts = target.quantiles[:, 0].mean(1) / _means(own[:, 0], shares).clamp_min(1e-3)
    ceiling = target.black + MOST_LIFT * (shares @ lifts.clamp(1, 2 * max_gain)) * (own[:, 0] + 1)
    bounds = _Bounds(colours, ceiling, max_gain)
    rows, contrasts = designs[0], bounds.contrasts(designs)
    # A halo is one colour graded in two ways within a short distance.
    halos = _design(shares - zones[2], terms[0]) * (-(own - colours[2]).square().sum(1, keepdim=True) / 144).exp()
    system = (rows.T @ rows + contrasts.T @ contrasts + HALOS * halos.T @ halos) / len(own)
    inverse = torch.linalg.inv_ex(system + _prior(shares.mean(0) + 0.01)).inverse / len(own)
    parameters, dual = rows.new_zeros(len(system), 3), torch.zeros_like(contrasts[:, :3])
    for _ in range(STEPS):
        change, changed = rows @ parameters, contrasts @ parameters + dual
        allowed = torch.lerp(bounds.nearest(changed), changed, _PENALTY / (1 + _PENALTY))
        dual = changed - allowed
        wanted = change + target.pull(own + change, shares)
        wanted[:, 0] *= 1 - RESTRAINT * shares[:, -1]
        parameters = inverse @ (rows.T @ wanted + contrasts.T @ (allowed - dual))
    return parameters


class _Bounds:
    """On each sample's contrast with its near partner, with its far one, and with black.

    None of the first two grows more than `max_gain` times, and an edge neither fades nor turns over. Light
    multiplies, so a shadow that is lifted past its `ceiling` is haze.
    """

    def __init__(self, colours: Tensor, ceiling: Tensor, max_gain: float) -> None:
        near, far = (colours[0] - colours[1:]).norm(dim=2)
        # Faint differences count for more: a blotch shows in a clear sky, and not among leaves.
        costs = torch.cat([EDGES * 20 / (near + 20), BLOTCHES * 3 / (far + 3), HAZE * (-colours[0, :, 0] / 20).exp()])
        self._scale = (_PENALTY * costs[:, None]).sqrt()
        self._before = self.contrasts(colours)
        light, size = self._before[:, 0].view(3, -1), self._before.norm(dim=1).view(3, -1)
        ends = torch.stack([LEAST_GAIN * light[0], -max_gain * light[1]]), max_gain * light[:2]
        leeway = (size - light.abs())[:2] / 2  # an edge of colour may become one of lightness
        free = torch.full_like(light[:1], torch.inf)
        self._low = torch.cat([torch.minimum(*ends) - leeway, -free]).flatten()
        self._high = torch.cat([torch.maximum(*ends) + leeway, ceiling * self._scale.view(3, -1)[2:]]).flatten()
        self._radius = torch.cat([max_gain * size[:2], free]).view(-1, 1)

    def contrasts(self, values: Tensor) -> Tensor:
        """Each scaled by what it costs to break its bound."""
        return torch.cat([values[0] - values[1], values[0] - values[2], values[0]]) * self._scale

    def nearest(self, changes: Tensor) -> Tensor:
        after = self._before + changes
        after[:, 0].clamp_(self._low, self._high)
        after[:, 1:] *= (self._radius / (after[:, 1:].norm(dim=1, keepdim=True) + 1e-9)).clamp_max(1)
        return after - self._before


def _prior(areas: Tensor) -> Tensor:
    """The cost of the parameters themselves, which decides for colours that no sample has."""
    eye = torch.eye(TERMS, device=areas.device)
    slopes, bends = eye[:KNOTS].diff(dim=0), eye[:KNOTS].diff(n=2, dim=0)
    sizes = areas.new_tensor([1e-5] * KNOTS + [CHROMA] * 2 + [GRADIENT])
    each = BENDS * (bends.T @ bends + 0.3 * slopes.T @ slopes) + sizes.diag()
    spread = areas.diag() - areas.outer(areas) / areas.sum()
    return torch.kron(areas.diag(), each) + DISAGREEMENT * torch.kron(spread, eye)
