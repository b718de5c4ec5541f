"""The rules that a season is painted by, the recipe that learns them, and the bundled seasons."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import stylehub
from stylehub import cli, hub, stylize
from stylehub.nets.building import build
from stylehub.nets.layers import seeded_noise
from stylehub.nets.terrain import surroundings
from stylehub.nets.turf import turf
from stylehub.training import cutouts, options, sampling, terrain, weather
from stylehub.training.season import ARCHITECTURE, Season

EXAMPLES = Path(stylehub.__file__).parent / "examples"
CPU = torch.device("cpu")
SKY, GRASS = 120, 126  # COCO's classes


def laid(rule, photo, kinds):
    return weather.laid(photo, kinds, rule(photo, kinds))


def all_of(kind, size=(32, 32)):
    return np.broadcast_to(np.float32([name == kind for name in terrain.KINDS]), (*size, len(terrain.KINDS)))


def field(*colour):
    return (np.float32(colour) * np.random.default_rng(0).uniform(0.9, 1, (32, 32, 1))).astype(np.float32)


@pytest.mark.parametrize("rule", weather.RULES.values())
@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), height=st.integers(2, 40), width=st.integers(2, 40), exposure=st.floats(0, 2))
def test_a_rule_gives_a_picture_and_changes_only_terrain(rule, seed, height, width, exposure):
    rng = np.random.default_rng(seed)
    photo = (exposure * rng.random((height, width, 3), np.float32)).clip(0, 1)
    things = rng.random((height, width)) < 0.5
    kinds = rng.dirichlet([0.3] * len(terrain.KINDS), (height, width)).astype(np.float32) * ~things[..., None]
    painted = laid(rule, photo, kinds)
    assert painted.shape == photo.shape and painted.min() >= 0 and painted.max() <= 1
    np.testing.assert_array_equal(painted[things], photo[things])


def test_the_same_white_turns_green_on_the_ground_and_stays_on_water():
    white = field(0.95, 0.95, 1)
    red, green, blue = laid(weather.summer, white, all_of("ground")).mean((0, 1))
    assert green > red and green > blue + 0.2
    assert laid(weather.summer, white, all_of("water")).min() > 0.8


def test_snow_is_white_by_day_and_dim_at_night():
    day, night = (laid(weather.winter, field(0.5, 0.7, 0.2) * light, all_of("ground")) for light in (1, 0.12))
    assert day.mean() > 0.7 and np.ptp(day.mean((0, 1))) < 0.3 and night.mean() < 0.25


def test_grass_is_coarser_nearby_and_keeps_the_mean_colour():
    grain = turf(torch.ones(1, 1, 48, 64), seeded_noise(0))
    far, near = (rows.diff(dim=3).std() for rows in (grain[:, :, :20], grain[:, :, -40:]))
    assert grain.shape == (1, 3, 384, 512) and near > 2 * far
    assert grain.mean().abs() < 0.05 and grain.min() > -1


def test_only_ground_that_is_painted_anew_gets_the_grain_of_grass():
    photo = torch.tensor([0.4, 0.95]).expand(1, 3, 1, 2)
    looks = torch.full((1, len(terrain.KINDS), 3, 1, 2), 0.4)
    sown = build(ARCHITECTURE | {"grass": True}).sown(photo, looks, torch.tensor(0.5))
    assert (sown != looks).any(2)[0, :, 0].nonzero().tolist() == [[list(terrain.KINDS).index("ground"), 1]]


def test_the_colours_beside_an_outline_are_not_mixed_by_a_finder_that_draws_it_too_wide():
    photo, logits = torch.ones(1, 3, 256, 256), torch.zeros(1, 2, 32, 32)
    photo[..., :128], logits[:, 0, :, :17], logits[:, 1, :, 17:] = 0, 12, 12
    rest, _, land, _ = surroundings(photo, logits)[0, ::3, 16, 16]
    assert land - rest == pytest.approx(1, abs=0.01)


def test_figures_are_whole_and_hold_their_things():
    classes = np.full((200, 200), GRASS, np.uint8)
    classes[50:120, :20] = classes[50:120, 60:80] = 1  # people, one cut by the frame
    classes[120:130, 50:90] = classes[10:70, 120:180] = 31  # skis under the other, and skis alone
    (figure,) = cutouts.figures(np.zeros((200, 200, 3), np.uint8), classes)
    assert figure.shape == (80, 40, 4) and figure[[30, 75, 30], [20, 5, 2], 3].tolist() == [255, 255, 0]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Scenes of a sky over grass, with the horizon at several heights, and one of them under snow."""
    root = tmp_path_factory.mktemp("seasons")
    for name in ("scenes/images", "scenes/masks", "winter"):
        (root / name).mkdir(parents=True)
    grain = np.random.default_rng(0).uniform(0.6, 1, (64, 64, 1))
    for horizon in (20, 32, 44):
        above = np.arange(64)[:, None].repeat(64, 1) < horizon
        green, white = (
            Image.fromarray(np.where(above[..., None], (110, 160, 235), ground).astype(np.uint8))
            for ground in (grain * (80, 150, 40), grain**0.2 * (235, 240, 250))
        )
        green.save(root / f"scenes/images/{horizon}.png")
        Image.fromarray(np.where(above, SKY, GRASS).astype(np.uint8)).save(root / f"scenes/masks/{horizon}.png")
    green.save(root / "winter/a mild day.png")
    white.save(root / "winter/snow.png")
    return root


def test_a_season_is_learnt_on_the_ground_and_not_in_the_sky(folders, monkeypatch):
    monkeypatch.chdir(folders)
    words = "train season --data scenes/images --target winter --scenes scenes --crop 64 --batch 2 --by-rule 0.9"
    assert cli.main([*words.split(), "--steps", "80", "-o", "mine"]) == 0
    photo = Image.open("scenes/images/32.png")
    change = np.asarray(stylize(photo, folders / "mine"), float) - photo
    assert change[40:].mean() > 70 and np.abs(change[:24]).mean() < 25


def test_a_longer_budget_extends_a_season(folders, monkeypatch):
    monkeypatch.chdir(folders)
    words = "train season --data winter --target scenes/images --scenes scenes --crop 64 --batch 2 -o longer"
    assert cli.main([*words.split(), "--season", "summer", "--start-from", "summer", "--steps", "1"]) == 0
    assert cli.main([*words.split(), "--steps", "2"]) == 0
    assert "Trained for 2 steps" in (folders / "longer/README.md").read_text()


def test_a_season_without_a_matte_paints_and_gains_one_in_training(folders, tmp_path):
    model = hub.resolve("winter")
    weights = {key: value for key, value in model.load().state_dict().items() if not key.startswith("matte.")}
    hub.save_model(tmp_path / "plain", model.card.model_copy(update={"architecture": ARCHITECTURE}), weights)
    photo = np.asarray(Image.open(EXAMPLES / "castle.jpg").resize((192, 128)))
    assert np.asarray(stylize(photo, tmp_path / "plain"))[-25:].mean() > photo[-25:].mean() + 30
    chosen = options.Season(start_from=str(tmp_path / "plain"))
    (network,) = Season(chosen, CPU, [folders / "winter"], [folders / "winter"], folders / "scenes").networks
    assert network.matte is not None
    torch.testing.assert_close(network.chroma.data, weights["chroma"].float(), atol=0.01, rtol=0)


def test_the_discriminator_is_shown_the_photos_that_are_in_season(folders):
    chosen = options.Season(crop=64, batch=2, typical=0.5)
    recipe = Season(chosen, CPU, [folders / "scenes/images"], [folders / "winter"], folders / "scenes")
    (example,) = recipe.lessons.examples
    assert example[-10:, :, :3].min() > 200
    loss, readings = recipe(recipe.batch_of(sampling.seeded(0)), True)
    assert loss.isfinite() and "adversarial" in readings


def test_the_probe_carries_cocos_labels_to_another_photo(shared):
    surveyor = terrain.Surveyor(shared / "data/labelled", CPU)
    kinds = surveyor.survey(sampling.load(EXAMPLES / "mountains.jpg", terrain.SIDE))[..., 1:]
    assert kinds[:10].sum(2).mean() < 25 and kinds[-100:].sum(2).mean() > 150
    person, *land = surveyor.survey(sampling.load(EXAMPLES / "astronaut.jpg", terrain.SIDE)).mean((0, 1))
    assert person > 80 and sum(land) < 25


def test_the_bundled_seasons_change_the_land_and_not_the_sky():
    photo = np.asarray(Image.open(EXAMPLES / "castle.jpg").resize((384, 256)))
    winter = np.asarray(stylize(photo, "winter"))
    summer = np.asarray(stylize(winter, "summer"))
    before, snowy, green = (picture[-50:].mean((0, 1)) for picture in (photo, winter, summer))
    assert snowy.min() > before.max() + 30 and np.ptp(snowy) < 25
    assert green[1] > green[2] + 25
    assert np.abs(summer[:25] - photo[:25].astype(int)).mean() < 2


@pytest.mark.parametrize("season", weather.RULES)
def test_the_bundled_seasons_leave_a_face_alone(season):
    photo = np.asarray(Image.open(EXAMPLES / "astronaut.jpg").resize((256, 256)), int)
    change = np.asarray(stylize(photo.astype(np.uint8), season)) - photo
    assert np.abs(change[35:85, 90:135]).mean() < 2
