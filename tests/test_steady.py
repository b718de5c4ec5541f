"""Steadying: less flicker, and neither blur nor ghosts in return."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from clipmaking import difference, pan, read_clip, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import Stylizer, stylize_video
from stylehub.imaging.picture import Picture
from stylehub.video.painting import FramePainter
from stylehub.video.steady import Steadier

SIZE = (160, 120)


def restless(frame, seed):
    """A style that is wholly unlike its content, with new strokes and a new brightness on every frame."""
    random = np.random.default_rng(seed)
    strokes = cv2.GaussianBlur(random.normal(0, 30, frame.shape), (0, 0), 1)
    return (220 - 0.7 * frame + strokes + random.normal(0, 3)).clip(0, 255).astype(np.uint8)


def steadied(frames, painted):
    return list(map(Steadier(0.9), frames, painted))


def flicker(frames, step):
    return np.mean([difference(before[:, step:], after[:, :-step]) for before, after in pairwise(frames)])


@pytest.mark.parametrize("step", [1, 3, 8])
def test_flicker_on_a_pan_is_at_least_halved(step):
    frames = pan(12, SIZE, step)
    painted = [restless(frame, seed) for seed, frame in enumerate(frames)]
    assert flicker(steadied(frames, painted), step) < 0.5 * flicker(painted, step)


@pytest.mark.parametrize("style", ["udnie", "monet", "picture"])
def test_real_models_flicker_half_as_much_in_the_file(tmp_path, painting, style):
    source = write_clip(tmp_path / "in.mkv", pan(12, SIZE, 3), codec="ffv1", pix_fmt="bgr0")
    style = painting if style == "picture" else style
    alone = read_clip(stylize_video(source, style, tmp_path / "alone.mp4", steadiness=0))[0]
    steady = read_clip(stylize_video(source, style, tmp_path / "steady.mp4"))[0]
    assert flicker(steady, 3) < 0.5 * flicker(alone, 3)


@pytest.mark.parametrize("params", [{"work_size": 80}, {"work_size": 80, "portrait": 1}])
def test_an_enlarged_painting_is_steadied_too(params):
    plan, frames = Stylizer("udnie", **params).plan, pan(10, SIZE, 3)
    alone, steady = ([paint(Picture(one)).rgb for one in frames] for paint in (FramePainter(plan, n) for n in (0, 0.9)))
    assert flicker(steady, 3) < 0.6 * flicker(alone, 3)


def test_a_change_of_tone_leaves_no_seam_where_a_pan_brings_the_scene_in():
    frames = pan(8, (200, 120), 4)
    painted = [frame // 2 + (20 if number else 100) for number, frame in enumerate(frames)]
    carried = (steadied(frames, painted)[-1] - painted[-1].astype(int)).mean((0, 2))
    assert carried[:120].min() > 70 and np.abs(carried[6:] - carried[:-6]).max() < 30


def test_equal_frames_give_equal_results(photo, painting):
    paint = FramePainter(Stylizer(painting).plan, 0.9)
    first, *others = (paint(Picture(np.array(photo))).rgb for _ in range(3))
    assert all(np.array_equal(first, other) for other in others)


def test_a_long_pan_by_parts_of_a_pixel_does_not_blur():
    scene = pan(1, (256, 120))[0]
    moves = (np.array([[1, 0, -0.6 * n], [0, 1, 0]]) for n in range(80))
    frames = [cv2.warpAffine(scene, move, SIZE, flags=cv2.INTER_LANCZOS4) for move in moves]
    painted = [255 - frame for frame in frames]
    result = steadied(frames, painted)[-1]
    assert difference(result[:, 1:], result[:, :-1]) > 0.93 * difference(painted[-1][:, 1:], painted[-1][:, :-1])
    assert difference(result, painted[-1]) < 3


def test_strokes_keep_their_contrast_all_through_a_pan():
    frames = pan(25, SIZE, 2)
    painted = [restless(frame, seed) for seed, frame in enumerate(frames)]
    for result, alone, frame in zip(steadied(frames, painted), painted, frames, strict=True):
        assert np.std(result + 0.7 * frame) > 0.75 * np.std(alone + 0.7 * frame)


def test_a_still_scene_with_camera_noise_stands_still(painting):
    random, paint = np.random.default_rng(0), FramePainter(Stylizer(painting).plan, 0.9)
    frames = [cv2.add(frame, random.normal(0, 2, frame.shape), dtype=cv2.CV_8U) for frame in pan(15, SIZE, 0)]
    results = [paint(Picture(frame)).rgb for frame in frames]
    assert max(difference(before, after) for before, after in pairwise(results)) < 0.5 * difference(*frames[:2])


def test_a_fast_object_leaves_no_ghost():
    frames = pan(6, SIZE, 0)
    for n, frame in enumerate(frames):
        cv2.circle(frame, (15 + 25 * n, 60), 9, (0, 255, 0), -1)
    painted = [255 - frame for frame in frames]
    assert np.percentile(cv2.absdiff(steadied(frames, painted)[-1], painted[-1]), 99.9) < 25


def painted_frames(frames, steadiness=0.9):
    """The results, and the numbers of the frames for which the style was run."""
    steady, asked = Steadier(steadiness), []
    return [steady(one, lambda n=n: asked.append(n) or frames[n] // 2) for n, one in enumerate(frames)], asked


def test_most_of_a_pan_is_in_betweens_which_look_like_painted_frames():
    frames = pan(21, SIZE, 1)
    results, asked = painted_frames(frames)
    assert len(asked) <= 10 and {0, 10, 20} <= set(asked)
    assert max(difference(result, frame // 2) for result, frame in zip(results, frames, strict=True)) < 2
    assert painted_frames(frames, 0.5)[1] == list(range(21))


def test_a_small_fast_object_is_painted_in_every_frame():
    frames = pan(6, SIZE, 0)
    for n, frame in enumerate(frames):
        cv2.circle(frame, (15 + 25 * n, 60), 4, (0, 255, 0), -1)
    assert painted_frames(frames)[1] == list(range(6))


def test_a_slight_change_shows_in_an_in_between():
    frames = pan(2, SIZE, 0)
    frames[1][50:54, 70:78] = cv2.add(frames[1][50:54, 70:78], (28, 28, 28, 0))
    (first, second), asked = painted_frames(frames)
    assert asked == [0] and np.mean(second[51:53, 71:77] - first[51:53, 71:77].astype(float)) > 10


def test_a_style_that_ignores_the_light_does_not_pulse_as_it_dims():
    steady, frames = Steadier(0.9), [cv2.subtract(pan(1, SIZE)[0] // 2 + 100, (7 * n,) * 4) for n in range(9)]
    means = [steady(frame, lambda: restless(0 * frames[0], 0)).mean() for frame in frames]
    assert np.ptp(means) < 2


def test_nothing_is_carried_across_a_cut(painting):
    frames = [*pan(4, SIZE), np.asarray(painting.resize(SIZE))]
    painted = [restless(frame, seed) for seed, frame in enumerate(frames)]
    assert np.array_equal(steadied(frames, painted)[-1], painted[-1])


def test_a_fade_is_not_held_back():
    frames = [cv2.convertScaleAbs(pan(1, SIZE)[0], alpha=0.7, beta=2 * n) for n in range(12)]
    painted = [frame + np.uint8(20) for frame in frames]
    assert difference(steadied(frames, painted)[-1], painted[-1]) < 0.5


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 200), st.integers(1, 200), st.integers(0, 6))
def test_what_a_mask_left_alone_stays_exactly_the_content(width, height, step):
    frames = pan(4, (width, height), step)
    painted = [np.hstack([frame[:, : width // 2], restless(frame, 0)[:, width // 2 :]]) for frame in frames]
    for result, frame in zip(steadied(frames, painted), frames, strict=True):
        assert np.array_equal(result[:, : width // 2], frame[:, : width // 2])


def test_each_step_of_steadiness_counts():
    frames = pan(24, SIZE, 1)
    painted = [restless(frame, seed) for seed, frame in enumerate(frames)]
    left = [flicker(list(map(Steadier(amount), frames, painted)), 1) for amount in (np.arange(10) / 10).tolist()]
    assert all(after < 0.99 * before for before, after in pairwise(left))
