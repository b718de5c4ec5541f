"""Two optimizers for pixels that must stay between 0 and 1, and the loop that keeps either of them finite."""

import math
from collections import deque
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.errors import ParameterError
from stylehub.optimize.options import Optimizer

T = dict(b1=0.65, b2=0.95, levels=3, gain=0.5, end=0.2, chroma=1.0)


class Adam:
    """Adam on a pyramid of the picture, so that broad shapes move as readily as single pixels."""

    def __init__(self, rate: float) -> None:
        self.rate, self.count = rate, 0
        self.averages: dict[int, tuple[Tensor, Tensor]] = {}

    def step(self, pixels: Tensor, gradient: Tensor, done: float) -> Tensor:
        self.count += 1
        rate = self.rate * (1 - (1 - T["end"]) * done)
        return pixels.add(self._direction(gradient, 0), alpha=-rate).clamp_(0, 1)

    def _direction(self, gradient: Tensor, level: int) -> Tensor:
        mean, square = self.averages.get(level, (gradient, gradient))
        # These rates make the averages unbiased from the first step.
        mean = mean.lerp(gradient, (1 - T["b1"]) / (1 - T["b1"] ** self.count))
        square = square.lerp(gradient.square(), (1 - T["b2"]) / (1 - T["b2"] ** self.count))
        self.averages[level] = mean, square
        direction = mean / (square.sqrt() + 1e-12)
        if level + 1 < T["levels"]:
            coarse = self._direction(F.avg_pool2d(gradient, 2), level + 1)
            direction.add_(F.interpolate(coarse, gradient.shape[2:], mode="bilinear"), alpha=T["gain"])
        return direction


class LBFGS:
    """Projected L-BFGS. The plain kind gains much of its loss outside 0 to 1, and clipping then takes it away."""

    def __init__(self, rate: float, memory: int = 10) -> None:
        self.rate = rate
        self.history: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=memory)
        self.previous: tuple[Tensor, Tensor] | None = None

    def step(self, pixels: Tensor, gradient: Tensor, done: float) -> Tensor:
        free = torch.where(gradient > 0, pixels > 0, pixels < 1)
        if self.previous is not None:
            move = pixels - self.previous[0]
            change = (gradient - self.previous[1]) * (move != 0)
            if (curvature := _dot(move, change)) > 0:
                self.history.append((move, change, curvature))
        self.previous = pixels, gradient
        direction = self._direction(gradient * free) * free
        # With no line search, a bound on the step is what stops a bad estimate from wrecking the picture.
        length = direction.square().mean().sqrt() + 1e-30
        scale = (self.rate / length).clamp(max=1) if self.history else self.rate / length / 4
        return pixels.addcmul(direction, scale, value=-1).clamp_(0, 1)

    def _direction(self, gradient: Tensor) -> Tensor:
        shares = []
        for move, change, curvature in reversed(self.history):
            shares.append(_dot(move, gradient) / curvature)
            gradient.addcmul_(change, shares[-1], value=-1)
        if self.history:
            _, change, curvature = self.history[-1]
            gradient.mul_(curvature / _dot(change, change))
        for move, change, curvature in self.history:
            gradient.addcmul_(move, shares.pop() - _dot(change, gradient) / curvature)
        return gradient


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum()


def descend(
    loss: Callable[[Tensor], Tensor], pixels: Tensor, steps: int, optimizer: Optimizer, rate: float
) -> Iterator[Tensor]:
    """Yield the pixels after each step. Where the loss is not finite, go back and start again with half the rate."""
    kind = Adam if optimizer == "adam" else LBFGS
    stepper, good = kind(rate), None
    for step in range(steps):
        variable = pixels.detach().requires_grad_()
        value = loss(variable)
        (gradient,) = torch.autograd.grad(value, variable)
        if math.isfinite(value.detach() + gradient.square().sum()):
            good, pixels = pixels, stepper.step(pixels, gradient, step / max(steps - 1, 1)).nan_to_num_(0.5)
        elif good is None:
            raise ParameterError("The loss is not a finite number. Use smaller weights, or other pictures.")
        else:
            pixels, stepper = good, kind(stepper.rate / 2)
        yield pixels
