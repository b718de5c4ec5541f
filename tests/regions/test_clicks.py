"""Selecting by clicks. One photo goes through SAM's slow step; a tiny network with random weights does for the rest."""

import cv2
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from stylehub import inference
from stylehub.errors import ParameterError
from stylehub.imaging.picture import Picture
from stylehub.regions import clicks

ASTRONAUT = Picture(data.astronaut())
SUIT, FACE, HAIR, SHUTTLE, FLAG, WALL = (205, 307), (225, 122), (225, 35), (415, 170), (40, 120), (330, 60)


def at(mask, *points):
    return [int(mask[y, x]) for x, y in points]


def test_one_click_gives_the_whole_person_and_no_specks():
    mask = clicks.select(ASTRONAUT, [SUIT])
    assert mask.dtype == np.uint8 and mask.shape == (512, 512)
    assert at(mask, SUIT, FACE, HAIR, SHUTTLE, FLAG, WALL) == [255, 255, 255, 0, 0, 0]
    areas = np.bincount(cv2.connectedComponents((mask > 127).view(np.uint8))[1].ravel())[1:]
    assert areas.max() > 0.999 * areas.sum()
    assert ((mask > 0) & (mask < 255)).mean() < 0.04


def test_more_clicks_add_things_and_remove_parts_with_no_second_slow_step(monkeypatch):
    person = clicks.select(ASTRONAUT, [SUIT])
    monkeypatch.delattr(clicks, "embed")
    both = clicks.select(Picture(data.astronaut()), np.array([SUIT, SHUTTLE], float))
    assert at(both, FACE, SHUTTLE, WALL) == [255, 255, 0] and both[person == 255].mean() > 254
    assert at(clicks.select(ASTRONAUT, [SUIT], [FACE]), SUIT, FACE) == [255, 0]
    assert at(clicks.select(ASTRONAUT, [SUIT, SHUTTLE], [(415, 200)]), SUIT, FACE, (415, 200)) == [255, 255, 0]


@pytest.mark.parametrize(
    ("points", "exclude", "words"),
    [
        ([], (), "points is empty"),
        ((4, 5), (), "a list of"),
        ("sky", (), "a list of"),
        (None, (), "a list of"),
        ([(1, 2), (3,)], (), "a list of"),
        ([(1, 2, 3)], (), "a list of"),
        ([("1", "2")], (), "a list of"),
        ([(512, 0)], (), "outside the 512x512 photo"),
        ([(1, float("nan"))], (), "outside"),
        ([(1, 2)], [(-1, 2)], r"exclude has \(-1, 2\)"),
        ([(1, 2)], [(1, 2)], "in both"),
        ([(1, 2)] * 65, (), "limit of 64"),
    ],
)
def test_bad_points_are_refused_before_the_slow_step(points, exclude, words, monkeypatch):
    monkeypatch.delattr(clicks, "_remembered")
    with pytest.raises(ParameterError, match=words):
        clicks.select(ASTRONAUT, points, exclude)


@pytest.fixture
def tiny(monkeypatch):
    torch.manual_seed(0)
    vision = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "global_attn_indexes": [1]}
    network = transformers.SamModel(transformers.SamConfig(vision_config=vision | {"mlp_dim": 16})).eval()
    for weights in network.requires_grad_(False).parameters():
        weights.normal_(0, 0.1)
    monkeypatch.setattr(type(clicks.SAM), "load", lambda self, device: network)
    monkeypatch.setattr(clicks, "_decoder", lambda device: (network.prompt_encoder, network.mask_decoder))
    monkeypatch.setattr(clicks, "_remembered", clicks._remembered.__wrapped__)
    return network


def test_on_sams_own_square_the_steps_equal_the_librarys(tiny, monkeypatch):
    monkeypatch.setattr(clicks, "_PATCHES", 64 * 64)
    rgb, layers = cv2.resize(ASTRONAUT.rgb, (1024, 1024)), []
    embedding = clicks.embed(rgb, "cpu", lambda *step: layers.append(step))
    masks, overlaps = clicks._decode(embedding, (200.5 / 1024, 700.5 / 1024), [(900.5 / 1024, 50.5 / 1024)])
    mean, deviation = torch.tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])[..., None, None]
    points, labels = torch.tensor([[[[200.0, 700], [900, 50]]]]), torch.tensor([[[1, 0]]])
    expected = tiny((inference.as_batch(rgb) - mean) / deviation, points, labels)
    assert layers == [(1, 2, None), (2, 2, None)]
    np.testing.assert_allclose(masks, expected.pred_masks[0, 0], atol=1e-4 * masks.std())
    np.testing.assert_allclose(overlaps, expected.iou_scores[0, 0], atol=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (5000, 2), (301, 97)])
def test_a_photo_of_any_shape_gets_a_mask_of_its_size(tiny, size):
    picture = ASTRONAUT.resized(size)
    assert clicks.select(picture, [(size[0] - 1, size[1] - 1)], device="cpu").shape == size[::-1]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32 - 1))
def test_specks_go_but_the_thing_and_the_island_under_the_click_stay(seed):
    thing = np.full((60, 80), -8, np.float32)
    thing[10:50, 10:50] = thing[30, 70] = 8
    rows, columns = np.random.default_rng(seed).integers(0, 15, (2, 30)) * 4
    specked = thing.copy()
    specked[rows, columns] *= -1
    assert np.array_equal(clicks._without_specks(specked, (70.5 / 80, 30.5 / 60)), thing)


def test_a_sliver_between_two_outlines_is_closed_and_a_real_gap_is_not():
    x = np.tile(np.arange(160), (120, 1))
    assert np.array_equal(clicks.seam(x < 80, x > 82), (x >= 80) & (x <= 82))
    assert not clicks.seam(x < 80, x > 90).any()
    assert not clicks.seam(x != 80, x < 10).any()  # a pole in the sky
