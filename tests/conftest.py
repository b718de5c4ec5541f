import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of evaluation data and other people's weights, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """Runs the command line of the commit whose stored data must keep opening."""
    archive = subprocess.run(
        ["git", "archive", "d496c79", "stylehub"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder := tmp_path_factory.mktemp("first-release"), filter="data")
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "stylehub", *map(str, words)], env=environment, check=True
    )


@pytest.fixture
def small_disk():
    """Runs the command line where no file may grow past so many bytes, and returns the finished process."""
    resource = pytest.importorskip("resource")

    def run(limit, *words):
        return subprocess.run(
            [sys.executable, "-m", "stylehub", *map(str, words)],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def cases():
    """Small files as cameras and editors save them."""
    return Path(__file__).parent / "cases"


@pytest.fixture
def photo():
    return Image.fromarray(data.astronaut()).resize((160, 128), Image.Resampling.LANCZOS)


@pytest.fixture
def painting():
    return Image.fromarray(data.coffee()).resize((150, 100), Image.Resampling.LANCZOS)
