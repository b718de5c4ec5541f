import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import StyleHubError
from stylehub.imaging.picture import Picture
from stylehub.methods.optimize.optimizers import LBFGS, minimize
from stylehub.methods.optimize.options import OptimizeOptions
from stylehub.methods.optimize.pyramid import schedule
from stylehub.methods.optimize.scene import MIN_SIDE, sized_style

both = pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
GREY = torch.full((1, 3, 16, 16), 0.5)


def uniform(seed, low=0.0, high=1.0):
    return low + (high - low) * torch.rand(GREY.shape, generator=torch.Generator().manual_seed(seed))


@both
def test_finds_the_least_value_within_bounds(optimizer):
    target, stiffness = uniform(0, -0.3, 1.3), uniform(1, 1, 10)
    path = list(minimize(lambda x: (stiffness * (x - target).square()).mean(), GREY, 120, optimizer, 0.04))
    assert len(path) == 120
    assert all(x.min() >= 0 and x.max() <= 1 for x in path)
    assert (path[-1] - target.clamp(0, 1)).abs().mean() < 0.01


def test_lbfgs_steps_as_pytorchs_does_away_from_the_bounds():
    target, stiffness = uniform(0, 0.4, 0.6), uniform(1, 1, 2)
    theirs = GREY.clone().requires_grad_()
    reference, visited = torch.optim.LBFGS([theirs], max_iter=6, history_size=10, tolerance_change=0), []

    def evaluate():
        reference.zero_grad()
        value = (stiffness * (theirs - target).square()).sum()
        value.backward()
        visited.append((theirs.detach().clone(), theirs.grad.clone()))
        return value

    reference.step(evaluate)
    ours = LBFGS(rate=1.0)
    proposed = [ours.step(pixels, gradient, 0) for pixels, gradient in visited]
    # The first step has no history to go by, and each scales it in its own way.
    for mine, (expected, _) in zip(proposed[1:-1], visited[2:], strict=True):
        torch.testing.assert_close(mine, expected, atol=1e-4, rtol=0)


@both
@pytest.mark.parametrize("poison", [float("nan"), float("inf")])
def test_a_non_finite_loss_goes_back_and_carries_on(optimizer, poison):
    target, calls = uniform(0), iter(range(100))

    def loss(x):
        return (x - target).square().mean() * (poison if next(calls) in (5, 6) else 1)

    path = list(minimize(loss, GREY, 100, optimizer, 0.1))
    assert torch.equal(path[5], path[3]) and torch.equal(path[6], path[3])
    assert (path[-1] - target).abs().mean() < 0.02


@both
def test_a_loss_that_is_never_finite_is_an_error(optimizer):
    with pytest.raises(StyleHubError, match="not a finite number"):
        next(minimize(lambda x: (x - 2).sqrt().sum(), GREY, 3, optimizer, 0.04))


@both
def test_no_gradient_leaves_the_picture_alone(optimizer):
    *_, last = minimize(lambda x: 0 * x.sum(), GREY, 3, optimizer, 0.04)
    assert torch.equal(last, GREY)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 5000), st.none() | st.integers(1, 6), st.integers(1, 4096))
def test_the_schedule_spends_every_step_and_ends_at_full_size(steps, scales, side):
    stages = schedule(OptimizeOptions(steps=steps, scales=scales), side)
    assert sum(count for _, count in stages) == steps
    assert min(count for _, count in stages) >= 1
    assert [shrink for shrink, _ in stages] == [2**level for level in reversed(range(len(stages)))]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 60), st.booleans(), st.integers(0, 600), st.floats(0.1, 4))
def test_any_style_is_sized_to_be_seen_in_bounded_memory(long, short, upright, side, scale):
    shape = (long, short) if upright else (short, long)
    sized = sized_style(Picture(np.zeros((*shape, 3), np.uint8), np.ones(shape, np.uint8)), side, scale)
    assert MIN_SIDE <= min(sized.size) <= max(sized.size) <= max(MIN_SIDE, 1.5 * side)
    assert sized.alpha.shape == sized.rgb.shape[:2]


@pytest.mark.parametrize("scale", [0.5, 1, 4])
def test_style_scale_sets_the_size_of_strokes(scale):
    stripes = np.broadcast_to((np.arange(600) // 10 % 2 * 255).astype(np.uint8)[None, :, None], (400, 600, 3))
    row = sized_style(Picture(stripes.copy()), 300, scale).rgb[0, :, 0] > 127
    assert np.median(np.diff(np.flatnonzero(np.diff(row)))) == pytest.approx(5 * scale, abs=0.5)
