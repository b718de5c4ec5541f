import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import stats

seeded = settings(max_examples=20, deadline=None, derandomize=True)
seeds, widths = st.integers(0, 10_000), st.integers(1, 24)


def cloud(seed, channels, dtype=torch.float64):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(channels, channels)) + 2 * np.eye(channels)
    points = mixing @ rng.normal(size=(channels, 400)) + rng.normal(size=(channels, 1))
    return torch.tensor(points, dtype=dtype).view(1, channels, 20, 20)


def exact(features):
    return stats.moments(features).gaussian(0, 0)


def covariance(features):
    return np.atleast_2d(np.cov(features[0].flatten(1).numpy(), bias=True))


def power(matrix, exponent):
    return scipy.linalg.fractional_matrix_power(matrix, exponent).real


@seeded
@given(seeds, widths)
def test_weighted_moments_agree_with_numpy(seed, channels):
    features, weights = cloud(seed, channels), np.random.default_rng(seed).random((1, 1, 20, 20))
    found = stats.moments(features, torch.tensor(weights))
    points = features[0].flatten(1).numpy()
    np.testing.assert_allclose(found.mean[0], np.average(points, 1, weights.ravel()), atol=1e-5)
    np.testing.assert_allclose(found.covariance[0], np.cov(points, aweights=weights.ravel(), bias=True), atol=1e-4)


def test_the_gradient_of_the_moments_is_right():
    features = cloud(0, 3)[..., :3, :4].clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: tuple(stats.moments(x)), features)


@seeded
@given(seeds, widths)
def test_the_transforms_are_the_papers(seed, channels):
    content, style = cloud(seed, channels), cloud(seed + 1, channels)
    source, target = covariance(content), covariance(style)
    root, inverse = power(source, 0.5), power(source, -0.5)
    expected = {"zca": power(target, 0.5) @ inverse, "optimal": inverse @ power(root @ target @ root, 0.5) @ inverse}
    for transform, matrix in expected.items():
        affine = stats.transport(exact(content), exact(style), transform, steps=18)
        np.testing.assert_allclose(affine.matrix[0], matrix, atol=1e-3 * np.abs(matrix).max())
        moved = stats.moments(affine(content))
        np.testing.assert_allclose(moved.mean, stats.moments(style).mean, atol=1e-6)
        np.testing.assert_allclose(moved.covariance[0], target, atol=1e-5 * target.max())


@seeded
@given(seeds, widths)
def test_the_wasserstein_distance_and_its_gradient_are_the_closed_forms(seed, channels):
    content, target = cloud(seed, channels).requires_grad_(), exact(cloud(seed + 1, channels))
    source, factor = stats.moments(content), target.factor[0]
    cross = torch.linalg.eigvalsh(factor.T @ source.covariance[0] @ factor).sqrt().sum()
    expected = (source.mean - target.mean).square().sum() + source.covariance[0].trace() + factor.square().sum()
    expected = expected - 2 * cross
    found = stats.wasserstein(source, target, ridge=0)[0]
    assert found.item() == pytest.approx(expected.item(), rel=1e-2)
    gradients = [torch.autograd.grad(value, content, retain_graph=True)[0].flatten() for value in (found, expected)]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


@pytest.mark.parametrize("transform", ["zca", "optimal"])
@pytest.mark.parametrize("features", [torch.full((1, 64, 8, 8), 900.0), cloud(0, 64, torch.float32)[..., :1, :1]])
def test_flat_and_single_pixel_features_stay_finite(features, transform):
    flat, full = stats.moments(features.bfloat16()).gaussian(), stats.moments(cloud(1, 64, torch.float32)).gaussian()
    for source, target in ((flat, full), (full, flat), (flat, flat)):
        assert stats.transport(source, target, transform)(features).isfinite().all()


def test_pooled_moments_are_those_of_the_joined_points():
    first, second = cloud(0, 5), cloud(1, 5)
    pooled = stats.pooled([stats.moments(first), stats.moments(second)], [1, 2])
    for found, expected in zip(pooled, stats.moments(torch.cat([first, second, second], 2)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)
