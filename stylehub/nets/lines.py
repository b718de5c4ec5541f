"""A drawing as black lines on white, whether it came from a mouse, a scanner or a phone."""

import torch
from torch import Tensor

_DOUBLINGS = 12  # enough for the window of the largest picture


def clean_lines(drawing: Tensor) -> Tensor:
    """From a batch in 0..1 to the same."""
    grey = drawing.amin(1, keepdim=True)
    grey = torch.where(_quantile(grey, 500) < 0.25, 1 - drawing.amax(1, keepdim=True), grey)  # chalk on a blackboard
    radius = max(drawing.shape[2], drawing.shape[3]) // 24
    paper = -_dilated(-_dilated(grey, radius), radius)
    darkness = 1 - (grey + 1 / 255) / (paper + 1 / 255)
    # Faint pencil counts as much as ink, but the grain of empty paper never does.
    ink = ((darkness / _quantile(darkness, 997).clamp_min(0.2) - 0.2) / 0.4).clamp(0, 1)
    return (1 - ink).expand(-1, 3, -1, -1)


def _quantile(x: Tensor, per_mille: int) -> Tensor:
    values = x.flatten(1).sort().values
    return values.index_select(1, x.new_full((1,), (values.shape[1] - 1) * per_mille // 1000, dtype=torch.long))[
        ..., None, None
    ]


def _dilated(x: Tensor, radius: int) -> Tensor:
    """The largest value within `radius`. Not a pool, whose window ONNX fixes at export."""
    for axis in (2, 3):
        places, last = torch.arange(x.shape[axis], device=x.device), x.shape[axis] - 1
        for power in range(_DOUBLINGS):
            step = min(2**power, max(radius - 2**power + 1, 0))
            if torch.compiler.is_exporting() or step:
                before, after = (x.index_select(axis, (places + way * step).clamp(0, last)) for way in (-1, 1))
                x = x.maximum(before).maximum(after)
    return x
