"""`portrait`: skin keeps its tone and a face its features, and nothing else changes."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data
from skimage.color import rgb2lab

from stylehub import Stylizer, stylize
from stylehub.hub.catalogue import EXAMPLES
from stylehub.portrait import Portrait
from stylehub.portrait.sitters import sitters

ASTRONAUT, STARS = data.astronaut(), EXAMPLES / "starry-night.jpg"
FACE, EYES, CHEEK = np.s_[80:160, 190:260], np.s_[88:112, 190:262], np.s_[118:134, 188:206]


def tone(picture):
    return rgb2lab(np.asarray(picture)[CHEEK]).mean((0, 1))


def likeness(picture, place):
    return np.corrcoef([np.asarray(one)[place].mean(2).ravel() for one in (picture, ASTRONAUT)])[0, 1]


@pytest.mark.parametrize(
    ("style", "params"),
    [("starry-night", {}), ("vangogh", {}), (STARS, {}), (STARS, {"method": "gatys", "work_size": 128, "steps": 4})],
)
def test_skin_and_eyes_are_the_sitters_own_and_the_rest_is_as_it_was(style, params):
    plain, result = (np.asarray(stylize(ASTRONAUT, style, portrait=amount, **params)) for amount in (0, 1))
    assert np.hypot(*(tone(result) - tone(ASTRONAUT))[1:]) < 10
    assert likeness(result, EYES) > 0.9 and likeness(result, FACE) > likeness(plain, FACE)
    assert np.abs(result[FACE].astype(int) - ASTRONAUT[FACE]).mean() > 6  # painted, and not pasted
    assert np.array_equal(result[:250, 340:], plain[:250, 340:]) and np.array_equal(
        result[:200, :130], plain[:200, :130]
    )


def test_half_lies_between():
    none, half, whole = (tone(stylize(ASTRONAUT, STARS, portrait=amount)) for amount in (0, 0.5, 1))
    assert np.linalg.norm(half - (none + whole) / 2) < 0.2 * np.linalg.norm(whole - none)


def test_a_drawing_stays_one_ink():
    result = np.asarray(stylize(ASTRONAUT, "engraving", portrait=1)).astype(int)
    assert np.ptp(result[FACE], axis=2).mean() < 8


def test_a_print_has_flat_skin_under_lines():
    face, photo = np.ones((200, 200), np.float32), np.full((300, 300, 3), (210, 160, 130), np.uint8)
    photo[:, 150:] -= 50
    people = list(sitters(face, face, face, 0 * face))
    result = Portrait(1, 1, 1, 0, None, outlines=0.9)(photo, photo, people).mean(2)
    lit, line, shaded = result[:, 20:130], result[:, 148:152].min(1), result[:, 170:280]
    assert lit.std() < 1.5 and 0 < lit.mean() - shaded.mean() < 30 and line.mean() < 0.6 * shaded.mean()


def test_orange_clothes_are_not_taken_for_skin():
    plain, result = (np.asarray(stylize(ASTRONAUT, "udnie", portrait=amount)) for amount in (0, 1))
    assert np.array_equal(result[300:], plain[300:])


@pytest.mark.parametrize("content", [EXAMPLES / "castle.jpg", Image.fromarray(data.chelsea())], ids=["castle", "cat"])
def test_a_photo_with_no_person_is_exactly_as_it_would_be(content):
    assert stylize(content, "udnie", portrait=1) == stylize(content, "udnie")


def test_only_a_painted_portrait_needs_a_download():
    assert not Stylizer("monet").plan.downloads and not Stylizer(STARS, method="reinhard", portrait=1).plan.downloads
    assert Stylizer("monet", portrait=0.1).plan.downloads


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 150), st.integers(1, 150), st.integers(0, 99), st.sampled_from([0, 255, None]))
@pytest.mark.filterwarnings("error")
def test_any_picture_is_repainted_only_on_its_people(width, height, seed, flat):
    random = np.random.default_rng(seed)
    layer, photo = (
        random.integers(0, 256, (2, height, width, 3), np.uint8)
        if flat is None
        else np.full((2, height, width, 3), flat, np.uint8)
    )
    face = cv2.circle(
        np.zeros((200, 200), np.float32), random.integers(0, 40, 2).tolist(), int(random.integers(1, 25)), 1, -1
    )
    result = Portrait(1, 1, 1, 0, None)(layer, photo, list(sitters(face, face, face, face)))
    assert result.shape == layer.shape and np.array_equal(result[height // 2 + 1 :], layer[height // 2 + 1 :])
