"""One training run: its schedule, its steps and the state from which it resumes."""

import copy
import itertools
import math
import sys
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from stylehub.errors import StyleHubError
from stylehub.training import sampling
from stylehub.training.options import DEFAULT_MINUTES, Training
from stylehub.training.recipe import Recipe
from stylehub.training.replay import Replay

_WARM_UP_STEPS = 30
_DECAY_SHARE = 0.6  # the learning rate falls linearly over this last part of the budget
_AVERAGED_STEPS = 400


@dataclass
class _Steps(Dataset[Any]):
    """Each step draws from its own seed, so a resumed run sees what an unbroken one would."""

    recipe: Recipe
    seed: int
    process: int

    def __getitem__(self, index: int) -> list[Any]:
        rng = sampling.seeded(self.seed, index, self.process)
        return [int(rng.integers(2**31)), *map(sampling.stacked, self.recipe.draw(rng))]


class Run:
    def __init__(self, recipe: Recipe, settings: Training, accelerator: Accelerator) -> None:
        self.recipe = recipe.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.settings, self.accelerator = settings, accelerator
        self.averaged = copy.deepcopy(recipe.networks).requires_grad_(False)
        self.step, self.seconds = 0, 0.0
        self._batches: Iterator[Any] | None = None
        self._shared = accelerator.prepare_model(recipe)  # between processes, it averages the gradients
        self._optimizers = recipe.optimizers()
        self._gradients = _one_gradient_buffer([p for p in recipe.parameters() if p.requires_grad])
        self._readings: dict[str, Tensor] = {}
        self._skipped = self._gradients.new_zeros(())  # the recent share of steps whose loss was not finite
        alone_on_cuda = accelerator.device.type == "cuda" and accelerator.num_processes == 1
        self._replay = Replay(self._update, accelerator.device) if alone_on_cuda else None

    @property
    def progress(self) -> float:
        steps, minutes = self.settings.steps, self.settings.minutes
        by_time = self.seconds / 60 / (minutes or (math.inf if steps else DEFAULT_MINUTES))
        return min(1.0, max(self.step / (steps or math.inf), by_time))

    def advance(self) -> None:
        started = time.perf_counter()
        if self._batches is None:
            self._batches = self._load_batches()
        seed, *stacks = next(self._batches)
        torch.manual_seed(seed)
        rate = min(
            max((self.step + 1) / _WARM_UP_STEPS, 10 * self.progress), 1, 0.02 + (1 - self.progress) / _DECAY_SHARE
        )
        recent = max(1 / _AVERAGED_STEPS, min(1, 20 / (self.step + 1)))
        inputs = [torch.tensor([rate, recent]), *stacks]
        (self._replay or self._update)(inputs, self.recipe.kind_of_step(self.step, self.progress))
        self.step += 1
        spent = time.perf_counter() - started
        if self.accelerator.num_processes > 1:  # all must agree on when to stop
            spent = self.accelerator.reduce(torch.tensor(spent, device=self.accelerator.device), "mean").item()
        self.seconds += spent

    def _load_batches(self) -> Iterator[Any]:
        """A GPU takes a step in less time than one core needs to cut its crops, so others work ahead."""
        ahead = self.accelerator.device.type == "cuda" and sys.platform == "linux"
        how: dict[str, Any] = {"num_workers": 3, "multiprocessing_context": "fork"} if ahead else {}
        steps = _Steps(self.recipe, self.settings.seed, self.accelerator.process_index)
        return iter(DataLoader(steps, batch_size=None, sampler=itertools.count(self.step), **how))

    def _update(self, inputs: list[Tensor], kind: Hashable) -> None:
        (rate, recent), *pictures = (tensor.to(self.accelerator.device) for tensor in inputs)
        self._gradients.zero_()
        loss, readings = self._shared([sampling.as_batch(stack) for stack in pictures], kind)
        self.accelerator.backward(loss)
        self._gradients.nan_to_num_(0, 0, 0)
        for optimizer in self._optimizers:
            scheduled = optimizer.defaults["lr"] * rate
            for group in optimizer.param_groups:
                group.update(lr=scheduled, capturable=rate.is_cuda)
            optimizer.step()
        with torch.no_grad():
            averaged: list[Tensor] = list(self.averaged.parameters())
            change = torch._foreach_sub(list(self.recipe.networks.parameters()), averaged)
            torch._foreach_add_(averaged, torch._foreach_mul(change, recent))
            sound = loss.isfinite()
            self._skipped.lerp_((~sound).float(), 0.05)
            for name, value in readings.items():
                mean = self._readings.setdefault(name, value.nan_to_num(0, 0, 0))
                mean.lerp_(value.where(sound, mean), recent.clamp_min(0.02))

    def readings(self) -> dict[str, float]:
        """Running means of what the recipe reports. Waits for the step in progress."""
        if self._replay:
            self._replay.wait()
        if self._skipped > 0.5:
            raise StyleHubError(f"Training diverged by step {self.step}. Start again with a lower learning rate.")
        return {name: round(value.item(), 3) for name, value in self._readings.items()}

    def state(self) -> dict[str, Any]:
        return {
            "readings": self.readings(),
            "recipe": self.recipe.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "step": self.step,
            "seconds": self.seconds,
        }

    def load(self, state: dict[str, Any]) -> None:
        self.recipe.load_state_dict(state["recipe"])
        self.averaged.load_state_dict(state["averaged"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self._readings = {name: self._gradients.new_tensor(value) for name, value in state["readings"].items()}
        self.step, self.seconds = state["step"], state["seconds"]


def _one_gradient_buffer(parameters: list[torch.nn.Parameter]) -> Tensor:
    """Make every gradient a view of one tensor, which is cleared and checked at once."""
    buffer = parameters[0].new_zeros(sum(parameter.numel() for parameter in parameters))
    for parameter, part in zip(parameters, buffer.split([p.numel() for p in parameters]), strict=True):
        parameter.grad = part.as_strided(parameter.shape, parameter.stride())
    return buffer
