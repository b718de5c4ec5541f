"""Installed outside the checkout. The heavy dependencies are borrowed from the environment that runs the tests."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from stylehub import stylize
from stylehub.hub import catalogue
from stylehub.hub.publish import space

ROOT = catalogue.PACKAGE.parent
PROJECT = ("pyproject.toml", "requirements.txt", "README.md", "LICENSE", ".gitignore", "stylehub", "model_cards")
CHECK = """
import pathlib, stylehub
examples = pathlib.Path(stylehub.__file__).parent / "examples"
stylehub.stylize("me.png", examples / "starry-night.jpg").save("wct.png")
print(stylehub.__file__, *(model.name for model in stylehub.models() if model.bundled and model.load()), sep="\\n")
"""


def run(*words, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(words, capture_output=True, text=True, env=environment, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed: what a clone would hold."""
    folder = tmp_path_factory.mktemp("repository")
    for name in PROJECT:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run(*git, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which is so tested too."""
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, repository)
    return next(out.glob("*.whl"))


def test_the_wheel_holds_all_that_the_app_needs_and_lists_its_dependencies(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("/METADATA"))).decode()
    needed = [name for name in space.plan(ROOT, "owner/app").files if "/" in name]
    assert {f"stylehub/{name.removeprefix('stylehub/')}" for name in needed} <= set(names)
    assert all(name.startswith("stylehub") for name in names)
    assert "Requires-Dist: safetensors" in metadata


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed(source, wheel, repository, tmp_path, photo):
    venv.create(home := tmp_path / "environment")
    places = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    # As a plain path: the .pth files there, an editable install's among them, are not read.
    Path(places["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python, command = (Path(places["scripts"], name) for name in ("python", "stylehub"))
    options = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile", "--no-cache-dir"
    run(python, "-m", "pip", "install", *options, wheel if source == "wheel" else f"git+{repository.as_uri()}")
    photo.save("me.png")

    location, *names = run(python, "-c", CHECK).splitlines()
    assert Path(location).is_relative_to(home)
    assert names == [model.name for model in catalogue.shipped() if model.bundled]
    assert Image.open("wct.png").tobytes() == stylize(photo, ROOT / "stylehub/examples/starry-night.jpg").tobytes()
    run(command, "apply", "me.png", "monet", "-o", "monet.png")
    assert Image.open("monet.png").tobytes() == stylize(photo, "monet").tobytes()
