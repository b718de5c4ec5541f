"""Deploying the app as a Space. Spaces do not read space.yaml, so it becomes front matter and settings here."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import yaml
from huggingface_hub import SpaceHardware
from packaging.requirements import Requirement
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stylehub.errors import ModelError
from stylehub.hub.cards import with_front_matter
from stylehub.hub.folders import CARD, SAMPLE, WEIGHTS
from stylehub.hub.publish.upload import Upload

SETTINGS, APP, REQUIREMENTS = "space.yaml", "app.py", "requirements.txt"
ZERO_GPU_PYTHON = "3.12"  # it offers 3.10 too, which is older than stylehub needs
# All that is ever uploaded, as (folder, patterns below it).
NEEDED = [
    ("", [APP, REQUIREMENTS, "LICENSE"]),
    ("stylehub", ["**/*.py"]),
    ("stylehub/ui/assets", ["*.css", "*.js", "*.svg", "*.html"]),
    ("stylehub/examples", ["*.jpg", "*.png", "*.mp4", "CREDITS.md"]),
    ("stylehub/regions/heads", [CARD, WEIGHTS]),
    ("model_cards", [f"*/{name}" for name in (CARD, WEIGHTS, SAMPLE)]),
]
NOT_NEEDED = ("stylehub/cli/", "stylehub/training/", "stylehub/__main__.py")
Colour = Literal["red", "yellow", "green", "blue", "indigo", "purple", "pink", "gray"]


class Space(BaseModel):
    """space.yaml. But for `hardware` and `variables`, the names are those of a Space's front matter."""

    model_config = ConfigDict(extra="forbid")

    title: str
    short_description: Annotated[str, Field(max_length=60)]
    emoji: str = "🎨"
    colorFrom: Colour = "indigo"
    colorTo: Colour = "yellow"
    license: str = "mit"
    tags: list[str] = []
    # Strings, because YAML reads a bare 3.10 as 3.1.
    sdk_version: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")]
    python_version: Annotated[str, Field(pattern=r"^3\.(1[2-9]|[2-9]\d)(\.\d+)?$")]
    preload_from_hub: list[Annotated[str, Field(pattern=r"^\S+/\S+( \S+( [0-9a-f]{40})?)?$")]] = []
    hardware: SpaceHardware
    variables: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], str] = {}

    @classmethod
    def read(cls, path: Path) -> "Space":
        try:
            space = cls.model_validate(yaml.safe_load(path.read_bytes()))
        except OSError:
            raise ModelError(f"{path} cannot be read. Deploy from a checkout of stylehub.") from None
        except yaml.YAMLError as error:
            raise ModelError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"])) or "content"
            raise ModelError(f"{path} has a bad {key!r}: {problem['msg']}. Correct it.") from None
        if space.hardware.value.startswith("zero") and not space.python_version.startswith(ZERO_GPU_PYTHON):
            raise ModelError(f"ZeroGPU needs python_version {ZERO_GPU_PYTHON}. Change it, or the hardware, in {path}.")
        for name, value in space.variables.items():
            if value.startswith("hf_") or {"TOKEN", "SECRET", "PASSWORD", "KEY"} & set(name.upper().split("_")):
                raise ModelError(
                    f"Anyone can read the variable {name} of {path}. Make it a secret in the Space's settings."
                )
        return space

    def readme(self) -> str:
        front = {**self.model_dump(exclude={"hardware", "variables"}), "sdk": "gradio", "app_file": APP}
        credits = "Each model's licence is in its card under `model_cards/`; the pictures' in `stylehub/examples/`."
        return with_front_matter(front, f"# {self.title}\n\n{self.short_description}\n\n{credits}")


def plan(root: Path, repo: str) -> Upload:
    """What deploying the checkout at `root` would send."""
    space = Space.read(root / SETTINGS)
    files = dict(sorted(_needed(root)))
    for name in (APP, REQUIREMENTS, "stylehub/__init__.py"):
        if name not in files:
            raise ModelError(f"{root / name} is missing. Deploy from a checkout of stylehub.")
    _check_requirements(root / REQUIREMENTS, space.sdk_version)
    return Upload(
        repo,
        {CARD: space.readme().encode(), **files},
        owned=("stylehub/*", "model_cards/*"),
        note=f"hardware {space.hardware.value}",
        repo_type="space",
        sdk="gradio",
        hardware=space.hardware,
        variables=space.variables,
    )


def _needed(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, patterns in NEEDED:
        for path in (path for pattern in patterns for path in (root / folder).glob(pattern)):
            name = path.relative_to(root).as_posix()
            if name.startswith(NOT_NEEDED) or "/." in name or not path.is_file():
                continue
            if Path(os.path.realpath(path)) != root.resolve() / name:
                raise ModelError(f"{path} is a link, and could lead to anything. Replace it with a copy, or remove it.")
            yield name, path


def _check_requirements(path: Path, gradio: str) -> None:
    """A Space builds from this file alone, together with its own choice of Gradio."""
    for line in filter(None, (line.partition("#")[0].strip() for line in path.read_text("utf-8").splitlines())):
        try:
            requirement = Requirement(line)
        except ValueError:
            raise ModelError(f"A Space cannot install the line {line!r} of {path}. Name a package.") from None
        if requirement.name == "gradio" and gradio not in requirement.specifier:
            raise ModelError(f"sdk_version {gradio} in {SETTINGS} is not within {line!r} in {path}. Make them agree.")
