"""What the recipes are shown."""

import numpy as np
import pytest
import torch
from PIL import Image

from stylehub import ParameterError
from stylehub.nets.layers import luminance
from stylehub.training import losses, options, sampling
from stylehub.training.johnson import Johnson

CPU = torch.device("cpu")


def folder_of(path, **colours):
    path.mkdir()
    for name, colour in colours.items():
        Image.new("RGB", (64, 64), colour).save(path / f"{name}.png")
    return path


def test_mattes_are_not_taken_for_portraits(tmp_path):
    people = folder_of(tmp_path / "people", one="tan")
    folder_of(people / "mattes", one="white")
    assert sampling.files_in(people) == [people / "one.png"]


def test_johnson_can_learn_from_a_part_of_its_painting(tmp_path):
    painting = Image.new("RGB", (200, 100), "blue")
    painting.paste("red", (100, 0, 200, 50))
    painting.save(path := tmp_path / "painting.png")

    def seen(*part):
        return Johnson(options.Johnson(part=part, style_size=200, start_from="scratch"), CPU, path).painting

    np.testing.assert_array_equal(seen(0.5, 0, 1, 0.5), np.full((50, 100, 3), (255, 0, 0)))
    with pytest.raises(ParameterError, match="left, top, right, bottom"):
        seen(1, 0, 0.5, 0.5)


def test_a_wash_is_lighter_and_keeps_its_colour():
    photos = 0.1 + 0.4 * torch.rand(2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    washed = losses.thinned(photos, 0.5)
    torch.testing.assert_close(luminance(washed), luminance(photos).sqrt())
    torch.testing.assert_close(washed - luminance(washed), photos - luminance(photos))
    torch.testing.assert_close(losses.thinned(photos, 0), photos)
