"""Winograd's convolution against PyTorch's own."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import inference, load_vgg
from stylehub.hub import vgg
from stylehub.nets import winograd

CPU = torch.device("cpu")


@pytest.fixture
def float32(monkeypatch):
    """As on a processor without bfloat16. Gives the list of inputs that went through Winograd."""
    seen, convolve = [], winograd.convolve
    monkeypatch.setattr(inference, "precision", lambda device: torch.float32)
    monkeypatch.setattr(winograd, "convolve", lambda x, *rest, **named: seen.append(x) or convolve(x, *rest, **named))
    return seen


def error(found, wanted):
    return ((found - wanted).norm() / wanted.norm()).item()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3), st.integers(3, 150), st.integers(3, 150), st.integers(0, 1))
def test_it_equals_the_direct_sum_and_its_gradient(count, height, width, padding):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(count, 4, height, width), torch.randn(5, 4, 3, 3), torch.randn(5)
    winograd.allow([weight])
    wanted = F.conv2d(x, weight, bias, padding=padding)
    assert error(winograd.convolve(x, weight, bias, padding), wanted) < 3e-5
    gradient = winograd.convolve(wanted, weight, None, 2 - padding, turned=True)
    assert error(gradient, F.conv_transpose2d(wanted, weight, padding=padding)) < 3e-5


def test_the_shared_vgg_uses_it_and_a_users_own_does_not(float32, photo):
    def run(network):
        x = (inference.to_tensor(np.array(photo)) + grain).requires_grad_()
        features = network(x, ["relu3_2"])["relu3_2"]
        return features, *torch.autograd.grad(features.square().sum(), x)

    # In a flat area, rounding would choose where max pooling sends the gradient.
    grain = 0.02 * torch.rand(1, 3, 128, 160, generator=torch.Generator().manual_seed(0))
    plain = run(load_vgg())
    assert not float32
    fast = run(vgg._shared.__wrapped__(CPU, "vgg16"))
    assert len(float32) == 10 and error(fast[0], plain[0]) < 1e-4 and error(fast[1], plain[1]) < 1e-2
