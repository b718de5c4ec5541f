"""What a run leaves behind: model folders and sample sheets."""

from pathlib import Path

import torch
from PIL import Image
from torch import nn
from torchvision.utils import make_grid

from stylehub import hub
from stylehub.errors import ParameterError
from stylehub.imaging.reading import write
from stylehub.inference import to_pixels
from stylehub.training import sampling
from stylehub.training.options import Training
from stylehub.training.recipe import Recipe


def check_free(recipe: Recipe, out: Path) -> None:
    for suffix in recipe.cards:
        folder = out.with_name(out.name + suffix)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise ParameterError(f"{folder} already holds something. Choose a new or empty folder for the model.")


@torch.no_grad()
def _sheet(recipe: Recipe, networks: nn.ModuleList, columns: int) -> Image.Image:
    rows = [row[:columns] for row in recipe.samples(networks, recipe.batch_of(sampling.seeded(1)))]
    grid = make_grid(torch.cat(rows), nrow=len(rows[0]), pad_value=1)
    return Image.fromarray(to_pixels(grid[None]))


def write_sheet(recipe: Recipe, networks: nn.ModuleList, path: Path) -> None:
    write(_sheet(recipe, networks, 6), path)


def write_models(
    recipe: Recipe,
    networks: nn.ModuleList,
    settings: Training,
    out: Path,
    command: str,
    steps: int,
    readings: dict[str, float],
) -> None:
    for (suffix, fields), network in zip(recipe.cards.items(), networks, strict=True):
        title = (settings.title or out.name) + suffix
        card = hub.Card(
            method=recipe.method,
            title=title,
            license=settings.license,
            training_data=settings.data_terms,
            command=command,
            scores={f"training_{name}": value for name, value in readings.items()},
            summary=f"A {recipe.method} model for stylehub.",
            text=f"# {title}\n\n![Training pictures and their results](sample.jpg)\n\nTrained for {steps} steps.",
            **fields,
        )
        tensors = {name: tensor.half() for name, tensor in network.state_dict().items()}
        hub.save_model(out.with_name(out.name + suffix), card, tensors, _sheet(recipe, networks, 2))
