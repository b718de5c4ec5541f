"""Hypercolumn matching against its definitions, written out the slow way."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import matching
from stylehub.methods.optimize import motifs
from stylehub.methods.optimize.scene import Region, Scene, View


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def cosines(seed, lean=0.0):
    """Queries that all lean towards the first key."""
    keys = F.normalize(normal(seed, 10, 16))
    return F.normalize(normal(seed + 1, 900, 16) + lean * keys[0]) @ keys.T


def test_a_hypercolumn_holds_every_layers_mean_over_its_place():
    fine, coarse = normal(0, 1, 2, 13, 21), normal(1, 1, 3, 3, 5)
    columns = matching.hypercolumns([fine, coarse])
    torch.testing.assert_close(columns[0, :, 1, 2], torch.cat([fine[0, :, 4:8, 8:12].mean((1, 2)), coarse[0, :, 1, 2]]))
    torch.testing.assert_close(matching.hypercolumns([fine, coarse], 2)[0, :, 1, 2], columns[0, :, 2, 4])


@given(st.integers(16, 100), st.integers(16, 100))
@settings(derandomize=True, deadline=None)
def test_layers_of_any_size_meet_on_the_deepest_grid(height, width):
    layers = [torch.zeros(1, 1, height >> level, width >> level) for level in range(5)]
    assert matching.hypercolumns(layers).shape == (1, 5, height // 16, width // 16)


def test_neighbours_count_as_in_a_weighted_patch():
    grid = normal(0, 5, 6, 4, 7)
    mixed = matching.with_neighbours(grid.reshape(30, 28).clone(), (6, 7), 0.6).view_as(grid)
    weights = {-1: 0.3, 0: 0.4, 1: 0.3}
    around = itertools.product(weights, repeat=2)
    expected = sum(weights[y] * weights[x] * grid[2 + y, 3 + x, 1 + y, 4 + x] for y, x in around)
    torch.testing.assert_close(mixed[2, 3, 1, 4], expected)


@given(st.integers(0, 1000))
@settings(derandomize=True, deadline=None, max_examples=15)
def test_matches_go_from_nearest_neighbours_to_the_supply(seed):
    likeness, supply = cosines(seed, lean=1.5), torch.arange(10.0)
    assert torch.equal(matching.balanced_matches(likeness, balance=0), likeness.argmax(1))
    used = matching.balanced_matches(likeness, supply=supply, balance=1, iterations=200).bincount(minlength=10)
    assert used[0] == 0
    torch.testing.assert_close(used / 900, supply / 45, atol=0.03, rtol=0)


def test_queries_without_demand_use_up_nothing():
    likeness = torch.cat([cosines(0), cosines(0, lean=9)])
    matches = matching.balanced_matches(likeness, (torch.arange(1800) < 900).float())
    assert (matches[:900] == matching.balanced_matches(cosines(0))).float().mean() > 0.99


def motif_loss(canvas, styles, regions, opacity=None, placed=False):
    loss = motifs.Motifs(["layer"], placed)
    for index, style in enumerate(styles):
        loss.add(View({"layer": style}, opacity), index)
    return loss(Scene({"layer": canvas}, regions))({"layer": canvas}).item()


@pytest.mark.parametrize("pairs", [2**26, 2000])
def test_the_style_matches_itself_at_any_bound_on_the_pairs(monkeypatch, pairs):
    monkeypatch.setattr(motifs, "MAX_PAIRS", pairs)
    style, everywhere = 5 * normal(0, 1, 32, 10, 12), [Region(None, [1])]
    assert motif_loss(style, [style], everywhere) < 1e-4
    assert motif_loss(5 * normal(1, 1, 32, 10, 12), [style], everywhere) > 0.5


def test_of_two_like_motifs_the_one_at_the_same_height_is_taken():
    half = 5 * normal(0, 1, 32, 6, 12)
    upper, lower = (half + normal(seed, *half.shape) for seed in (1, 2))
    style, upturned = torch.cat([upper, lower], 2), torch.cat([lower, upper], 2)
    free, placed = (motif_loss(upturned, [style], [Region(None, [1])], placed=one) for one in (False, True))
    assert free < 0.01 < 0.03 < placed < 0.1


def test_each_region_is_matched_with_its_own_style_and_only_where_that_is_visible():
    first, second = (5 * normal(seed, 1, 32, 10, 12) for seed in (0, 1))
    canvas, left = torch.cat([first, second], 3), np.tile(np.float32(np.arange(24) < 12), (10, 1))
    assert motif_loss(canvas, [first, second], [Region(left, [1, 0]), Region(1 - left, [0, 1])]) < 0.01
    assert motif_loss(canvas, [first, second], [Region(left, [0, 1]), Region(1 - left, [1, 0])]) > 0.5
    assert motif_loss(first, [canvas], [Region(None, [1])], left) < 0.01
    assert motif_loss(second, [canvas], [Region(None, [1])], left) > 0.5
