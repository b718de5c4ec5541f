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


@pytest.fixture
def photo():
    return Image.fromarray(data.astronaut()).resize((160, 128), Image.Resampling.LANCZOS)


@pytest.fixture
def painting():
    return Image.fromarray(data.coffee()).resize((150, 100), Image.Resampling.LANCZOS)
