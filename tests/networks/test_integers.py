"""Convolutions in integers, against the same in floats."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import stylehub
from stylehub import inference, stylize
from stylehub.hub import folders
from stylehub.nets import integers
from stylehub.nets.layers import pad

pytestmark = pytest.mark.skipif(not integers.available(), reason="needs AVX2")
CASTLE = Path(stylehub.__file__).parent / "examples/castle.jpg"


def error(x, weight, bias):
    expected = F.conv2d(pad(x), weight, bias)
    return (integers.convolve(x, weight, bias) - expected).norm() / expected.norm()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 2), st.sampled_from([16, 20, 48]), st.integers(1, 40), st.integers(1, 30), st.integers(1, 30))
def test_any_shape_agrees_whatever_the_range_of_each_channel(batch, inputs, outputs, height, width):
    torch.manual_seed(0)
    sizes = 10 ** torch.randn(inputs, 1, 1)
    x = (torch.randn(batch, inputs, height, width) + 5 * torch.randn(inputs, 1, 1)) * sizes
    assert error(x, torch.randn(outputs, inputs, 3, 3) / sizes, torch.randn(outputs)) < 0.02


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_sums_do_not_saturate(sign):
    x = torch.ones(1, 16, 12, 12)
    x[..., 0, 0] = 0
    assert error(x, sign * torch.ones(8, 16, 3, 3), torch.zeros(8)) < 0.01


@pytest.mark.parametrize(
    "name",
    [
        one.name
        for one in stylehub.models()
        if one.bundled and one.card.tested and one.method in ("johnson", "cyclegan")
    ],
)
def test_a_model_paints_the_same_picture_to_35_decibels(name, monkeypatch):
    monkeypatch.setattr(inference, "precision", lambda device: torch.float32)
    monkeypatch.setattr(folders, "_small_networks", folders._prepared)  # past the cache
    rounded = np.float32(stylize(CASTLE, name, work_size=768, size=768, device="cpu"))
    monkeypatch.setattr(integers, "available", lambda: False)
    exact = np.float32(stylize(CASTLE, name, work_size=768, size=768, device="cpu"))
    assert 0 < np.square(rounded - exact).mean() < 255**2 / 10**3.5
