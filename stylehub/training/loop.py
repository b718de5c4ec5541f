"""The one training loop: budget, schedule, averaging, many processes, and picking up after a kill."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch import Tensor
from tqdm import tqdm

from stylehub.errors import ParameterError, StyleHubError
from stylehub.imaging.files import whole_file
from stylehub.training import export, sampling
from stylehub.training.options import Training
from stylehub.training.recipe import Recipe

SAVE_SECONDS = 60
DEFAULT_MINUTES = 15
_WARM_UP = 30
# What may differ between a run and its resumption.
_FREE = {"steps", "minutes", "title", "license", "data_terms"}


def train(
    make_recipe: Callable[[torch.device], Recipe], settings: Training, inputs: dict[str, Any], out: Path, command: str
) -> None:
    """Train until the budget is spent, writing the model to `out` and the run's state beside it as it goes."""
    identity = {**settings.model_dump(exclude=_FREE), **{name: str(value) for name, value in inputs.items()}}
    state_file = out.with_name(f"{out.name}-training") / "state.pt"
    saved = _saved_state(state_file, identity, out)
    accelerator = Accelerator()
    set_seed(settings.seed)
    torch.backends.cuda.matmul.allow_tf32 = True
    run = Run(make_recipe(accelerator.device), settings, accelerator)
    if saved:
        run.load(saved)
    else:
        export.check_free(run.recipe, out)
    accelerator.wait_for_everyone()

    def save() -> None:
        if accelerator.is_main_process:
            with whole_file(state_file) as scratch:
                torch.save({**run.state(), "identity": identity}, scratch)
            export.write_sheet(run.recipe, run.averaged, state_file.with_name(f"step-{run.step:06}.jpg"))
            export.write_models(run.recipe, run.averaged, settings, out, command, run.step, run.readings())

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    quiet = not accelerator.is_main_process
    with tqdm(desc=out.name, total=1, initial=run.progress, bar_format=layout, disable=quiet) as bar:
        shown = kept = run.seconds
        while run.progress < 1:
            run.advance()
            if run.seconds - shown > 2:
                shown, bar.n = run.seconds, run.progress
                bar.set_postfix({"step": run.step, **run.readings()})
            if run.seconds - kept > SAVE_SECONDS:
                kept = run.seconds
                save()
        bar.n = 1
    save()
    accelerator.end_training()


def _saved_state(path: Path, identity: dict[str, Any], out: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    saved = torch.load(path, map_location="cpu", weights_only=True)
    if changed := [name for name, value in identity.items() if saved["identity"].get(name) != value]:
        raise ParameterError(
            f"{out} comes from a run with a different {', '.join(changed)}. "
            "Repeat that run's settings to resume it, or choose another output folder."
        )
    return saved


class Run:
    def __init__(self, recipe: Recipe, settings: Training, accelerator: Accelerator) -> None:
        self.recipe = recipe.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.settings, self.accelerator = settings, accelerator
        self.averaged = copy.deepcopy(recipe.networks).requires_grad_(False)
        self.optimizers = recipe.optimizers()
        self._groups = [(n, m, g["lr"]) for n, o in enumerate(self.optimizers) for m, g in enumerate(o.param_groups)]
        self._gradients = _one_gradient_buffer(list(recipe.parameters()))
        self._readings: dict[str, Tensor] = {}
        self.step, self.seconds = 0, 0.0

    @property
    def progress(self) -> float:
        steps, minutes = self.settings.steps, self.settings.minutes
        by_time = self.seconds / 60 / (minutes or (math.inf if steps else DEFAULT_MINUTES))
        return min(1.0, max(self.step / (steps or math.inf), by_time))

    def advance(self) -> None:
        started = time.perf_counter()
        # Each step draws from its own seed, so a resumed run sees what an unbroken one would.
        rng = sampling.seeded(self.settings.seed, self.step, self.accelerator.process_index)
        torch.manual_seed(int(rng.integers(2**31)))
        self._gradients.zero_()
        loss, readings = self.recipe.losses(rng)
        self.accelerator.backward(loss)
        self._gradients.nan_to_num_(0, 0, 0)
        if self.accelerator.num_processes > 1:
            self._gradients.copy_(self.accelerator.reduce(self._gradients, "mean"))
        share = min((self.step + 1) / _WARM_UP, 1, 0.02 + (1 - self.progress) / 0.6)
        for optimizer, group, peak in self._groups:
            self.optimizers[optimizer].param_groups[group]["lr"] = peak * share
        for each in self.optimizers:
            each.step()
        self.step += 1
        with torch.no_grad():
            recent = max(1 / 400, min(1, 20 / self.step))
            torch._foreach_lerp_(list(self.averaged.parameters()), list(self.recipe.networks.parameters()), recent)
            self._readings = {k: self._readings.get(k, v).lerp(v, max(recent, 0.02)) for k, v in readings.items()}
        spent = time.perf_counter() - started
        if self.accelerator.num_processes > 1:  # all must agree on when to stop
            spent = self.accelerator.reduce(torch.tensor(spent, device=self.accelerator.device), "mean").item()
        self.seconds += spent

    def readings(self) -> dict[str, float]:
        values = {name: round(value.item(), 3) for name, value in self._readings.items()}
        if not all(map(math.isfinite, values.values())):
            raise StyleHubError(f"Training diverged by step {self.step}. Start again with a lower learning rate.")
        return values

    def state(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "readings": self.readings(),
            "step": self.step,
            "seconds": self.seconds,
        }

    def load(self, state: dict[str, Any]) -> None:
        self.recipe.load_state_dict(state["recipe"])
        self.averaged.load_state_dict(state["averaged"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self._readings = {name: self._gradients.new_tensor(value) for name, value in state["readings"].items()}
        self.step, self.seconds = state["step"], state["seconds"]


def _one_gradient_buffer(parameters: list[torch.nn.Parameter]) -> Tensor:
    """Make every gradient a view of one tensor, which is cleared, checked and shared between processes at once.

    This stands in for DistributedDataParallel, which cannot follow networks that run several times in a step.
    """
    buffer = parameters[0].new_zeros(sum(parameter.numel() for parameter in parameters))
    for parameter, part in zip(parameters, buffer.split([p.numel() for p in parameters]), strict=True):
        parameter.grad = part.as_strided(parameter.shape, parameter.stride())
    return buffer
