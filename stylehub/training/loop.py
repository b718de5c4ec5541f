"""The one training loop: progress, saving as it goes, and picking up after a kill."""

import contextlib
import hashlib
import io
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, set_seed
from tqdm import tqdm

from stylehub.errors import ParameterError, StyleHubError
from stylehub.files import sha256, whole_file
from stylehub.imaging.listing import list_folder
from stylehub.training import export
from stylehub.training.cyclegan import REVERSE
from stylehub.training.options import FOR_THE_CARD, Training
from stylehub.training.recipe import Recipe
from stylehub.training.run import Run

SAVE_SECONDS = 60
# What may differ between a run and its resumption.
_FREE = {"steps", "minutes", *FOR_THE_CARD}


def train(
    make_recipe: Callable[..., Recipe], settings: Training, inputs: dict[str, Any], out: Path, command: str
) -> None:
    """Train until the budget is spent, writing the model to `out` and the run's state beside it as it goes."""
    state_file = out.with_name(f"{out.name}-training") / "state.pt"
    if saved := _saved_state(state_file, out):
        # A setting that is left out keeps its value, whatever the default is now.
        left_out = (type(settings).model_fields.keys() - settings.model_fields_set) & saved["identity"].keys()
        settings = settings.model_copy(update={name: saved["identity"][name] for name in left_out})
    identity = settings.model_dump(exclude=_FREE)
    for name, value in inputs.items():
        paths = [path.resolve() for path in (value if isinstance(value, list) else [value])]
        identity |= {name: list(map(str, paths)), f"content of {name}": [_digest(path, out) for path in paths]}
    if saved:
        _check_same_run(saved["identity"], identity, out)
    # Some steps leave a network out, and each process adapts its own loss weights. Recipes choose their own precision.
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[sharing])
    set_seed(settings.seed)
    torch.backends.cuda.matmul.allow_tf32 = True
    recipe = make_recipe(settings, accelerator.device, **inputs)
    export.check_folders(recipe, out, resuming=bool(saved))
    run = Run(recipe, settings, accelerator)
    if saved:
        run.load(saved)
    accelerator.wait_for_everyone()

    def save() -> None:
        if not accelerator.is_main_process:
            return
        torch.save({**run.state(), "identity": identity}, data := io.BytesIO())  # its own errors name no cause
        try:
            with whole_file(state_file) as scratch:
                scratch.write_bytes(data.getbuffer())
            export.write_sheet(run, state_file.with_name(f"step-{run.step:06}.jpg"))
            export.write_models(run, out, state_file.parent, command)
        except OSError as error:
            raise StyleHubError(
                f"The run cannot be saved in {state_file.parent}: {error.strerror}. Make room, and repeat the command."
            ) from None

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
    accelerator.wait_for_everyone()  # Gloo can deadlock if it is shut down straight after a reduction
    accelerator.end_training()


def _digest(path: Path, out: Path) -> str:
    """Of a picture, or of those in a folder. The run's own files may lie among them, and do not count."""
    digest, own = hashlib.sha256(), [out.with_name(out.name + suffix) for suffix in ("", "-training", REVERSE)]
    for picture in list_folder(path).pictures if path.is_dir() else [path]:
        if not any(map(picture.is_relative_to, own)):
            with contextlib.suppress(OSError):  # the recipe names what it cannot read
                digest.update(sha256(picture).encode())
    return digest.hexdigest()


def _saved_state(path: Path, out: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError):
        raise StyleHubError(f"{path} is damaged. Go on in a new folder, with --start-from {out}.") from None


def _check_same_run(saved: dict[str, Any], identity: dict[str, Any], out: Path) -> None:
    # What a state does not record is no reason to refuse it.
    if changed := [name for name, value in identity.items() if saved.get(name, value) != value]:
        raise ParameterError(
            f"{out} comes from a run with a different {', '.join(changed)}. "
            "Repeat that run's settings to resume it, or choose another output folder."
        )
