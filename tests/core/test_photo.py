"""Photorealistic transfer: its parts against their definitions, and what a photographer would check."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import distance
from PIL import Image

from stylehub import Stylizer, fit_look, stylize
from stylehub.hub.backbones import DINO
from stylehub.hub.catalogue import EXAMPLES
from stylehub.imaging.picture import Picture, resize
from stylehub.methods.photo import enlarging, grade, people, transport, zones
from stylehub.regions.correspondence import Places, correspond

seeds = given(st.integers(0, 1000))
few = settings(derandomize=True, deadline=None, max_examples=5)
CASTLE = np.asarray(Image.open(EXAMPLES / "castle.jpg").resize((192, 128), Image.Resampling.LANCZOS))
SKY, WOODS = np.s_[:12, 100:], np.s_[-20:, :60]


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def scene(kinds, seed, share=None):
    """A row of patches, each one of a few kinds of thing."""
    features = normal(0, 9, 256)[kinds] + 0.3 * normal(seed + 1, len(kinds), 256)
    return Places.on(features.T[None, :, None], share)


@seeds
@few
def test_like_finds_like_whatever_its_place_and_size_and_a_stranger_is_known(seed):
    own, other = torch.tensor([0] * 30 + [1] * 10 + [2] * 10), torch.tensor([1] * 40 + [3] * 15 + [0] * 5)
    plan, confidence = correspond(scene(own, seed), scene(other, seed + 1))
    torch.testing.assert_close(plan.sum(1), torch.ones(50))
    assert (plan * (own[:, None] == other)).sum(1)[:40].min() > 0.95
    assert confidence[:40].min() == 1 and confidence[40:].max() == 0


def test_what_is_transparent_is_no_ones_counterpart():
    kinds = torch.arange(40) % 2
    plan, _ = correspond(scene(kinds, 0), scene(kinds, 0, (torch.arange(40.0) < 20).float()[None]))
    assert plan[:, 20:].sum(1).max() < 0.01


def test_zones_end_at_the_pictures_edges_and_reach_between_twigs():
    tree = torch.zeros(60, 90, dtype=torch.bool)
    tree[:, 48:] = True
    tree[::6, 48:54] = False
    lab = torch.where(tree[..., None], torch.tensor([20.0, -10, 10]), torch.tensor([80.0, 0, -20]))
    coarse = F.one_hot((torch.arange(54) % 9 >= 5).long()).float()
    found = zones.Zones(lab, Places.on(torch.zeros(1, 1, 6, 9)), coarse).at()
    assert (found[:, 1] - tree.flatten().float()).abs().max() < 0.05


@seeds
@few
def test_transport_takes_each_zone_to_its_own_colours(seed):
    shares = F.one_hot(torch.arange(2000) % 2).float()
    goal = shares @ (30 * normal(seed, 2, 3)) + normal(seed + 1, 2000, 3) * torch.tensor([9, 2, 5])
    target, colours = transport.Target.of(goal, shares), normal(seed + 2, 2000, 3)
    for _ in range(10):
        colours = colours + target.pull(colours, shares)
    for zone in shares.T.bool():
        torch.testing.assert_close(colours[zone].mean(0), goal[zone].mean(0), atol=0.3, rtol=0)
        torch.testing.assert_close(colours[zone].std(0), goal[zone].std(0), atol=0.4, rtol=0)


def regraded(light, goal, max_gain=4):
    """A grey ramp's lightness, graded towards these."""
    lab, goal = F.pad(light.expand(40, -1)[..., None], (0, 2)), F.pad(goal[:, None], (0, 2))
    target, whole = transport.Target.of(goal, torch.eye(2)[[0] * len(goal)]), torch.eye(2)[[0] * lab[..., 0].numel()]
    return grade.graded(lab, whole + 1e-4, transport.sample(torch.ones(len(whole))), target, max_gain)[20, :, 0]


def test_a_curve_is_found_that_no_straight_line_gives():
    light = torch.linspace(0, 80, 200)
    goal = 0.5 * light + light**2 / 140
    assert (regraded(light, goal) - goal).abs().max() < 2


def test_local_contrast_grows_about_as_far_as_it_may():
    light, goal = 50 + 5 * (torch.arange(200) / 6).sin(), torch.linspace(10, 90, 200)
    gentle, bold = (regraded(light, goal, gain).std() / light.std() for gain in (2, 16))
    assert 2 < gentle < 3 and 5.5 < bold < 6.5


def test_black_stays_deep_under_a_reference_that_has_none():
    result = regraded(torch.linspace(0, 80, 200), torch.linspace(35, 70, 200))
    assert result[0] < 20 and result[-1] > 65 and result.diff().min() > 0


@seeds
@few
def test_an_affine_map_is_carried_to_full_size_exactly(seed):
    random = np.random.default_rng(seed)
    photo = resize(random.integers(60, 190, (24, 30, 3), np.uint8), (150, 120))
    matrix = np.c_[np.eye(3) + random.normal(0, 0.1, (3, 3)), random.normal(0, 5, 3)]
    small = resize(photo.astype(np.float32), (30, 24))
    maps = enlarging.local_maps(torch.from_numpy(small), torch.from_numpy(cv2.transform(small, matrix)), 1)
    assert distance(enlarging.apply(maps, photo), cv2.transform(photo, matrix)) < 0.5


@pytest.fixture(scope="module")
def dusk():
    """The castle from the other side, under an orange sky and among blue woods."""
    warm = np.linspace(1.6, -1.4, 128).clip(0, 1)[:, None, None]
    light = CASTLE.mean(2, keepdims=True) * (warm * (1.1, 0.6, 0.3) + (1 - warm) * (0.5, 0.7, 1.2))
    return light.clip(0, 255).astype(np.uint8)[:, ::-1]


def test_sky_takes_from_sky_and_woods_from_woods_in_any_arrangement(dusk):
    result = np.asarray(stylize(CASTLE, np.roll(dusk, 64, 0), method="photo"), float)
    for part in SKY, WOODS:
        assert np.abs(result[part].mean((0, 1)) - dusk[:, ::-1][part].mean((0, 1))).max() < 22


def test_a_photo_is_left_nearly_alone_by_itself():
    assert distance(stylize(CASTLE, CASTLE, method="photo"), CASTLE) < 3


def test_a_grey_reference_leaves_no_colour():
    assert np.ptp(stylize(CASTLE, Image.fromarray(CASTLE).convert("L"), method="photo"), axis=2).max() <= 1


def test_a_stretched_sky_gains_neither_bands_nor_noise_and_keeps_its_depth():
    ramp, grain = np.linspace(110, 140, 400)[:, None, None] + np.zeros((64, 3)), np.zeros((400, 64, 1))
    grain[:, 32:] = np.random.default_rng(0).normal(0, 1, (400, 32, 1))
    grading = Stylizer((3 * (ramp - 85)).astype(np.uint8), method="photo")
    result = grading.apply(Picture((ramp + grain).round().astype(np.uint8))).rgb[..., 1].astype(float)
    assert np.ptp(result[:, 8]) > 65 and np.diff(result[:, 8]).max() <= 2
    assert result[:, 40:].std(1).mean() < 1.3
    deep = grading.apply(Picture((257 * ramp).astype(np.uint16))).rgb
    assert deep.dtype == np.uint16 and len(np.unique(deep[:, 8, 1])) > 390


def test_the_exposure_can_be_kept_and_a_look_fitted(dusk):
    kept = stylize(CASTLE, dusk, method="photo", keep_exposure=True)
    assert distance(kept.convert("L"), Image.fromarray(CASTLE).convert("L")) < 3 < 10 < distance(kept, CASTLE)
    graded, look = stylize(CASTLE, dusk, method="photo"), fit_look(CASTLE, dusk, method="photo")
    assert distance(stylize(CASTLE, look), graded) < distance(CASTLE, graded) / 2


def test_the_backbone_is_among_the_downloads(dusk):
    (method,) = Stylizer(dusk, method="photo").methods
    assert set(DINO.files) <= set(method.downloads(None))


@pytest.mark.parametrize("shade", [1, 0.5])
def test_skin_keeps_its_own_tone_beside_a_forest_and_a_pale_face(photo, shade):
    def cheeks(picture):
        return cv2.cvtColor(np.asarray(picture, np.float32)[26:36, 64:76] / 255, cv2.COLOR_RGB2Lab).mean((0, 1))

    sitter, pale = (np.asarray(photo) * shade).astype(np.uint8), np.asarray(photo) // 2 + 128
    forest = (CASTLE[-48:] * (0.7, 1.5, 0.5)).clip(0, 255).astype(np.uint8)
    green, bright = (np.asarray(stylize(sitter, reference, method="photo")) for reference in (forest, pale))
    assert np.diff(green[:40, 110:, :2].mean((0, 1))) > 15
    assert cheeks(green)[1] > 0 and cheeks(bright)[0] < cheeks(sitter)[0] + 6


def test_only_a_warm_monochrome_tones_people():
    light = torch.linspace(0, 100, 500)[:, None]
    chroma = (light / 32).sin() * torch.tensor([6, 15])
    sepia, green, varied = (torch.cat([light, ab], 1) for ab in (chroma, -chroma, chroma + 5 * normal(0, 500, 2)))
    assert [people.toning(colours) for colours in (sepia, green, varied)] == [1, 0, 0]
