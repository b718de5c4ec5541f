"""Regions by name. The backbone is slow, so the tests share a few photos, whose first looks are remembered."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from clipmaking import read_clip, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from stylehub import ModelError, ParameterError, cli, select, stylize, stylize_folder, stylize_video
from stylehub.hub.catalogue import EXAMPLES
from stylehub.imaging.matting import refine
from stylehub.imaging.picture import Picture
from stylehub.nets.segmenter import PLANES
from stylehub.regions import Name, named
from stylehub.video.tracking import Tracker

ASTRONAUT, CASTLE = data.astronaut(), np.asarray(Image.open(EXAMPLES / "castle.jpg"))
SUIT, FACE, HAIR, FLAG, WALL = (170, 330), (225, 122), (225, 35), (40, 120), (330, 60)


def at(mask, *points):
    return [round(np.asarray(mask)[y, x] / 255) for x, y in points]


@pytest.mark.parametrize(
    ("name", "expected"), [("person", [1, 1, 1, 0, 0]), ("face", [0, 1, 0, 0, 0]), ("background", [0, 0, 0, 1, 1])]
)
def test_each_name_finds_its_region(name, expected):
    mask = select(ASTRONAUT, name)
    assert (mask.mode, mask.size) == ("L", (512, 512))
    assert at(mask, SUIT, FACE, HAIR, FLAG, WALL) == expected


def test_small_faces_are_found_anywhere_and_in_black_and_white():
    scene, small = cv2.resize(CASTLE, (900, 600)), cv2.resize(ASTRONAUT, (200, 200), interpolation=cv2.INTER_AREA)
    scene[400:, :200], scene[380:580, 650:850] = small, small[:, ::-1]
    mask = select(Image.fromarray(scene).convert("L"), "face")
    assert at(mask, (88, 447), (762, 427)) == [1, 1] and np.mean(mask) / 255 < 0.02


def test_every_face_of_a_large_group_is_found():
    mask = select(np.tile(ASTRONAUT[:256, 96:352], (4, 6, 1)), "face")
    assert np.asarray(mask)[122::256, 129::256].min() == 255 and np.mean(mask) / 255 < 0.25


def test_a_pet_is_the_subject_and_no_person():
    cat = data.chelsea()
    assert at(select(cat, "background"), (220, 150)) == [0]
    with pytest.warns(UserWarning, match="No person was found"):
        assert not np.any(select(cat, "person"))


def test_a_name_is_the_mask_that_select_gives(painting):
    sky = select(CASTLE, "sky")
    assert np.mean(np.asarray(sky)[:10]) > 200 and not np.asarray(sky)[-100:].any()
    by_name, by_mask = (stylize(CASTLE, painting, method="reinhard", mask=mask) for mask in ("sky", sky))
    assert by_name == by_mask != Image.fromarray(CASTLE)


def test_in_a_list_the_face_is_cut_out_of_the_person():
    flat = [Image.new("RGB", (8, 8), colour) for colour in ("red", "lime", "blue")]
    result = np.asarray(stylize(ASTRONAUT, flat, method="histogram", mask=["person", "background", "face"]))
    assert [(result[y, x] > 200).tolist() for x, y in (SUIT, WALL, FACE)] == np.eye(3, dtype=bool).tolist()


def test_an_absent_region_changes_nothing_and_every_front_says_so(tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    Image.fromarray(CASTLE).save(folder / "castle.png")
    with pytest.warns(UserWarning, match="No face was found"):
        assert np.array_equal(stylize(CASTLE, "monet", mask="face"), CASTLE)
    report = stylize_folder(folder, "monet", tmp_path / "out", mask="face")
    assert report.notes == {folder / "castle.png": "No face was found in the photo."}
    assert cli.main(["apply", str(folder / "castle.png"), "monet", "--mask", "face", "-o", f"{tmp_path}/a.png"]) == 0
    assert "No face was found" in capsys.readouterr().err
    assert np.array_equal(Image.open(tmp_path / "a.png"), CASTLE)


def test_mistakes_are_named(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ParameterError, match="Did you mean 'person'"):
        stylize(photo, "monet", mask="persons")
    with pytest.raises(ParameterError, match="Did you mean 'sky'"):
        select(photo, "Sky")
    for arguments in ({}, {"name": "sky", "points": [(1, 1)]}, {"name": "sky", "exclude": [(1, 1)]}):
        with pytest.raises(ParameterError, match="either"):
            select(photo, **arguments)
    with pytest.raises(ModelError, match="train regions"):
        select(photo, "sky", model="monet")
    Image.new("L", (4, 4)).save(Path("sky"), "PNG")
    with pytest.raises(ParameterError, match="both a region and a file"):
        stylize(photo, "monet", mask="sky")
    assert stylize(photo, "monet", mask="./sky") == photo


@pytest.fixture
def restless_heads(monkeypatch):
    """Heads that take all that is red for a person, and are less sure of it on some frames than on others."""
    random = np.random.default_rng(0)

    def log_odds(rgb, *_):
        red = cv2.GaussianBlur((rgb[..., 0] > 200).astype(np.float32), (0, 0), 3)
        return dict.fromkeys(PLANES, 12 * red - 6 + np.float32(random.normal(0, 1)))

    monkeypatch.setattr(named, "log_odds", log_odds)


def crossing(count):
    scene = ASTRONAUT[:96, :192] // 2
    figure = np.dstack([np.full((40, 40), 255), *data.gravel()[None, :40, :40].repeat(2, 0)])
    frames = [scene.copy() for _ in range(count)]
    for number, frame in enumerate(frames):
        frame[30:70, 10 + 4 * number : 50 + 4 * number] = figure
    return frames


def test_a_tracked_region_follows_its_subject_with_half_the_flicker(restless_heads):
    def flicker(see):
        planes = [see(Picture(frame))["person"] for frame in crossing(24)]
        assert planes[-1][50, 122] > 3 and planes[-1][50, 90] < -3
        return np.mean([abs(a[50, 30 + 4 * n] - b[50, 34 + 4 * n]) for n, (a, b) in enumerate(pairwise(planes))])

    assert flicker(Tracker([Name.PERSON], None)) < 0.5 * flicker(lambda frame: named.see(frame, [Name.PERSON], None))


def test_a_video_says_only_what_no_frame_has(restless_heads, tmp_path, recwarn):
    frames, blue = crossing(6), Image.new("RGB", (8, 8), "blue")
    empty = [frames[0] // 2, frames[1] // 2]
    for name, clip in {"some": [*empty, *frames], "none": empty}.items():
        source = write_clip(tmp_path / f"{name}.mkv", clip, codec="ffv1", pix_fmt="bgr0")
        stylize_video(source, blue, tmp_path / f"{name}.mp4", method="histogram", mask="person")
    assert [str(one.message) for one in recwarn if "found" in str(one.message)] == ["No person was found in the photo."]
    last = read_clip(tmp_path / "some.mp4")[0][-1].astype(int)
    assert last[50, 50, 2] - last[50, 50, 0] > 200 and np.abs(last - frames[-1])[:, 100:].mean() < 6


def test_the_matte_follows_a_skyline_finer_than_the_coarse_mask():
    heights = 200 + np.random.default_rng(0).integers(-5, 6, 128).repeat(4)
    sky = np.arange(384)[:, None] < heights
    rgb = np.where(sky[..., None], (150, 190, 240), (40, 60, 30)).astype(np.uint8)
    coarse = cv2.GaussianBlur(cv2.resize(sky.astype(np.float32), (64, 48), interpolation=cv2.INTER_AREA), (0, 0), 1)
    enlarged = cv2.resize(coarse, (512, 384))
    assert ((refine(coarse, rgb) > 127) != sky).sum() < 0.1 * ((enlarged > 0.5) != sky).sum()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 200), st.integers(1, 200), st.sets(st.sampled_from(Name), min_size=1), st.integers(0, 99))
def test_the_masks_of_several_names_never_overlap(width, height, names, seed):
    random = np.random.default_rng(seed)
    odds = {name: cv2.resize(random.normal(0, 6, (3, 4)).astype(np.float32), (64, 48)) for name in PLANES}
    masks = named.masks(odds, Picture(random.integers(0, 256, (height, width, 3), np.uint8)), names)
    assert masks.keys() == names and all(mask.shape == (height, width) for mask in masks.values())
    assert np.sum(list(masks.values()), 0).max() <= 255
