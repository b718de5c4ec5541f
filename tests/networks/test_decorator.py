"""The style decorator, set up as training starts it, against the patch swap of Sheng et al. 2018."""

import pytest
import torch

from stylehub.nets.decorator import Decorator
from stylehub.training.optimizers import start_decorator


def features(seed, height=16, width=16):
    return torch.randn(1, 2, height, width, generator=torch.Generator().manual_seed(seed))


@pytest.fixture
def decorator():
    """It describes a patch without loss, and swaps it whole."""
    made = Decorator(2, 32).requires_grad_(False)
    start_decorator(made, features(0, 128, 128))
    made.gate.bias.zero_()
    return made


def inside(x):
    return x[..., 4:-4, 4:-4]


def test_a_noisy_copy_of_the_style_becomes_the_style(decorator):
    style = features(1)
    restored = decorator(style + 0.3 * features(2), decorator.patches(style))
    assert inside(restored - style).abs().max() < 0.02


def test_a_patch_is_found_wherever_it_lies(decorator):
    style = features(1, 24, 24)
    wanted = style[..., 5:21, 3:19]
    restored = decorator(wanted + 0.3 * features(2), decorator.patches(style))
    assert inside(restored - wanted).abs().max() < 0.02


def test_what_is_transparent_is_never_pasted(decorator):
    style, opacity = features(1), torch.ones(1, 1, 16, 16)
    opacity[..., 8:] = 0
    other = style.clone()
    other[..., 10:] = features(3)[..., 10:]
    first, second = (decorator(features(2), decorator.patches(one, opacity)) for one in (style, other))
    torch.testing.assert_close(first, second)


@pytest.mark.parametrize("shape", [(300, 400), (2, 9000)], ids=str)
def test_a_large_style_gives_no_more_patches(decorator, shape):
    assert 500 < decorator.patches(features(1, *shape)).keys.shape[1] < 5000
