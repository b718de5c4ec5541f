"""Two optimizers for pixels that must stay between 0 and 1, and the loop that keeps either of them finite."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.errors import ParameterError
from stylehub.imaging.picture import Pixels
from stylehub.methods.optimize.options import Optimizer

# Runs are short and the gradient shrinks fast, so both of Adam's averages forget much sooner than usual.
MEAN_DECAYS, SQUARE_DECAY = (0.35, 0.85), 0.8
WARM_UP_STEPS, HURRIED_STEPS, FINAL_RATE = 3, 25, 0.12
LEVELS, LEVEL_GAIN = 3, 0.45
# Brightness and two opponent colours. Red, green and blue stepping apart make coloured speckle.
COLOUR_AXES = ((0.577, 0.577, 0.577), (0.707, 0.0, -0.707), (0.408, -0.816, 0.408))
USUAL_PACES, USUAL_ROUGHNESS = (1.4, 0.6, 0.6), 18  # for an oil painting; levels between neighbouring pixels


def paces_for(style: Pixels) -> list[float]:
    """Adam's pace along each colour axis: black ink needs long steps, which would mottle a wash or tint a drawing."""
    planes = style @ np.transpose(COLOUR_AXES)
    roughness = np.mean([np.abs(np.diff(planes, axis=axis)).mean((0, 1)) for axis in (0, 1)], 0)
    return (USUAL_PACES[0] * (np.maximum(roughness, (5, 0.5, 0.5)) / USUAL_ROUGHNESS) ** 0.7).tolist()


class Adam:
    """Adam on a pyramid of the picture, so that broad shapes move as readily as single pixels."""

    def __init__(self, rate: float, steps: int, paces: Sequence[float], like: Tensor) -> None:
        self.rate, self.count = rate, 0
        self.decay = min(max(1 - 1.55 / steps**0.5, MEAN_DECAYS[0]), MEAN_DECAYS[1])  # momentum pays only in time
        self.patience = min(1, (HURRIED_STEPS / steps) ** 0.5)  # a long run ends lower by shorter steps
        self.averages: dict[int, tuple[Tensor, Tensor]] = {}
        coloured = like.shape[1] == 3
        self.axes = like.new_tensor(COLOUR_AXES if coloured else [[1]])
        self.paced_axes = self.axes * like.new_tensor(paces if coloured else [paces[0] / 3**0.5])[:, None]

    def step(self, pixels: Tensor, gradient: Tensor, done: float) -> Tensor:
        self.count += 1
        rate = self.rate * self.patience * min(1, self.count / WARM_UP_STEPS) * (1 - (1 - FINAL_RATE) * done**1.5)
        direction = self._direction(_mixed(gradient * _free(pixels, gradient), self.axes.T), 0)
        return pixels.addcmul(_mixed(direction, self.paced_axes), _busyness(pixels), value=-rate).clamp_(0, 1)

    def _direction(self, gradient: Tensor, level: int) -> Tensor:
        # Divided by its own size alone, each pixel's gradient would be a full step, and the picture grain.
        power = _blurred(gradient.square())
        mean, square = self.averages.get(level, (gradient, power))
        # These rates make the averages unbiased from the first step.
        mean = mean.lerp(gradient, (1 - self.decay) / (1 - self.decay**self.count))
        square = square.lerp(power, (1 - SQUARE_DECAY) / (1 - SQUARE_DECAY**self.count))
        self.averages[level] = mean, square
        direction = mean / (square.sqrt() + 1e-12)
        if level + 1 < LEVELS:
            coarse = self._direction(F.avg_pool2d(gradient, 2), level + 1)
            direction.add_(F.interpolate(coarse, gradient.shape[2:], mode="bilinear"), alpha=LEVEL_GAIN)
        return direction


def _busyness(pixels: Tensor) -> Tensor:
    """About 1, and less where the picture is calm: a step that carves an edge would only mottle a sky."""
    plane = pixels.mean(1, keepdim=True)
    fine = _blurred((plane - F.avg_pool2d(plane, 3, 1, 1, count_include_pad=False)).abs()) + 1e-6
    return (fine / fine.mean()).sqrt().clamp(0.35, 1.3)


def _blurred(x: Tensor) -> Tensor:
    return F.interpolate(F.avg_pool2d(x, 4, ceil_mode=True), x.shape[2:], mode="bilinear")


def _mixed(picture: Tensor, matrix: Tensor) -> Tensor:
    return (picture.permute(0, 2, 3, 1) @ matrix).permute(0, 3, 1, 2)


class LBFGS:
    """Projected L-BFGS. The plain kind gains much of its loss outside 0 to 1, and clipping then takes it away."""

    def __init__(self, rate: float, memory: int = 10) -> None:
        self.rate = rate
        self.history: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=memory)
        self.previous: tuple[Tensor, Tensor] | None = None

    def step(self, pixels: Tensor, gradient: Tensor, done: float) -> Tensor:
        free = _free(pixels, gradient)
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


def _free(pixels: Tensor, gradient: Tensor) -> Tensor:
    """Where a value is not pressed against 0 or 1."""
    return torch.where(gradient > 0, pixels > 0, pixels < 1)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum()


def minimize(
    loss: Callable[[Tensor], Tensor],
    pixels: Tensor,
    steps: int,
    optimizer: Optimizer,
    rate: float,
    paces: Sequence[float] = USUAL_PACES,
) -> Iterator[Tensor]:
    """Yield the pixels after each step. Where the loss is not finite, go back and start again with half the rate."""

    def fresh(rate: float) -> Adam | LBFGS:
        return Adam(rate, steps, paces, pixels) if optimizer == "adam" else LBFGS(rate)

    stepper, good = fresh(rate), None
    for step in range(steps):
        variable = pixels.detach().requires_grad_()
        value = loss(variable)
        (gradient,) = torch.autograd.grad(value, variable)
        if math.isfinite(value.detach() + gradient.square().sum()):
            good, moved = pixels, stepper.step(pixels, gradient, step / max(steps - 1, 1))
            pixels = torch.where(moved.isnan(), good, moved)  # no loss will check the last step
        elif good is None:
            raise ParameterError("The loss is not a finite number. Use smaller weights, or other pictures.")
        else:
            pixels, stepper = good, fresh(stepper.rate / 2)
        yield pixels
