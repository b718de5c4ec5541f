"""The one training loop: progress, saving as it goes, and picking up after a kill."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from tqdm import tqdm

from stylehub.errors import ParameterError, StyleHubError
from stylehub.imaging.reading import whole_file
from stylehub.training import export
from stylehub.training.options import Training
from stylehub.training.recipe import Recipe
from stylehub.training.run import Run

SAVE_SECONDS = 60
# What may differ between a run and its resumption.
_FREE = {"steps", "minutes", "title", "license", "data_terms"}


def train(
    make_recipe: Callable[[torch.device], Recipe], settings: Training, inputs: dict[str, Any], out: Path, command: str
) -> None:
    """Train until the budget is spent, writing the model to `out` and the run's state beside it as it goes."""
    identity = {**settings.model_dump(exclude=_FREE), **{name: _places(value) for name, value in inputs.items()}}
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


def _places(paths: Path | list[Path]) -> list[str]:
    return [str(path.resolve()) for path in (paths if isinstance(paths, list) else [paths])]


def _saved_state(path: Path, identity: dict[str, Any], out: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError):
        raise StyleHubError(f"{path} is damaged. Go on in a new folder, with --start-from {out}.") from None
    if changed := [name for name, value in identity.items() if saved["identity"].get(name) != value]:
        raise ParameterError(
            f"{out} comes from a run with a different {', '.join(changed)}. "
            "Repeat that run's settings to resume it, or choose another output folder."
        )
    return saved
