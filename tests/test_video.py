"""Video files in and out: sound, timing, rotation, colour, and what must be refused."""

import base64
import shutil
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from clipmaking import difference, pan, read_clip, tone_starts, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from stylehub import Cancelled, ParameterError, PictureError, methods, stylize, stylize_video
from stylehub.video import fades
from stylehub.video.painting import probe

STYLE = np.random.default_rng(0).normal((200, 120, 60), 30, (32, 32, 3)).clip(0, 255).astype(np.uint8)


def run(source, output, **params):
    return stylize_video(source, STYLE, output, method="reinhard", **params)


def copy(source, output, **params):
    return run(source, output, strength=0, **params)


def length(path):
    with av.open(str(path)) as container:
        return container.duration / av.time_base


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "in.mp4", pan(), sound="aac")


def test_frames_are_stylized_as_pictures_are(clip, tmp_path):
    frames, _ = read_clip(run(clip, tmp_path / "out.mp4", steadiness=0))
    originals, _ = read_clip(clip)
    for frame, original in zip(frames, originals, strict=True):
        assert difference(frame, stylize(original, STYLE, method="reinhard")) < 5 < 20 < difference(frame, original)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".gif"])
def test_a_variable_frame_rate_is_kept(tmp_path, suffix):
    times = [0, 20, 40, 300, 330, 1000, 1020, 1500]
    source = write_clip(tmp_path / "in.mp4", pan(len(times)), times)
    output = run(source, tmp_path / f"out{suffix}")
    assert read_clip(output)[1] == times
    assert length(output) == pytest.approx(length(source), abs=0.011)


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
@pytest.mark.parametrize(
    ("name", "codec", "sound", "start"),
    [
        ("in.mp4", "libx264", "aac", 0),
        ("in.mov", "libx264", "pcm_s16le", 0),
        ("in.webm", "libvpx-vp9", "libopus", 0),
        ("in.avi", "mpeg4", "pcm_s16le", 0),
        ("in.ts", "libx264", "aac", 5000),
        ("in.mts", "libx264", "ac3", 5000),
    ],
)
def test_sound_stays_in_step(tmp_path, name, codec, sound, start, suffix):
    source = write_clip(tmp_path / name, pan(), [start + 40 * n for n in range(12)], codec, sound=sound)
    output = run(source, tmp_path / f"out{suffix}")
    assert tone_starts(output) == pytest.approx(0.2, abs=0.01)
    assert len(read_clip(output)[0]) == 12
    assert probe(output).seconds == pytest.approx(0.48, abs=0.07)


def test_two_recordings_joined_with_different_sound(tmp_path):
    first = write_clip(tmp_path / "1.ts", pan(), [1000 + 40 * n for n in range(12)], sound="mp2")
    second = write_clip(tmp_path / "2.ts", pan(), [1480 + 40 * n for n in range(12)], sound="mp2", layout="stereo")
    (tmp_path / "in.ts").write_bytes(first.read_bytes() + second.read_bytes())
    output = run(tmp_path / "in.ts", tmp_path / "out.mp4")
    assert len(read_clip(output)[0]) == 24
    assert tone_starts(output) == pytest.approx(0.2, abs=0.01)


def test_a_recording_that_starts_in_mid_stream(tmp_path):
    def short_groups(stream):
        stream.codec_context.gop_size = 10

    source = write_clip(tmp_path / "in.ts", pan(40), sound="ac3", tweak=short_groups)
    source.write_bytes(source.read_bytes()[188 * 20 :])
    assert len(read_clip(run(source, tmp_path / "out.mp4"))[0]) == 30


def test_a_bad_packet_of_sound_is_skipped_as_players_do(tmp_path):
    source = write_clip(tmp_path / "in.mkv", pan(), sound="ac3")
    with av.open(str(source)) as container:
        third = [bytes(packet) for packet in container.demux(audio=0)][2]
    source.write_bytes(source.read_bytes().replace(third, bytes(len(third)), 1))
    assert tone_starts(run(source, tmp_path / "out.webm")) == pytest.approx(0.2, abs=0.04)


def test_sound_that_browsers_play_is_copied_bit_for_bit(clip, tmp_path):
    def packets(path):
        with av.open(str(path)) as container:
            return [bytes(packet) for packet in container.demux(audio=0)]

    assert packets(run(clip, tmp_path / "out.mp4")) == packets(clip)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_rotation_is_applied_as_a_player_would(tmp_path, degrees, mirrored):
    frames = pan(2)
    source = write_clip(tmp_path / "in.mp4", frames, tweak=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    upright = np.rot90(frames[0], degrees // 90)[:, :: -1 if mirrored else 1]
    output = copy(source, tmp_path / "out.mp4")
    assert difference(read_clip(output)[0][0], upright) < 6
    with av.open(str(output)) as container:
        assert next(container.decode(video=0)).rotation == 0


def test_pixels_that_are_not_square_keep_their_shape(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    source = write_clip(tmp_path / "in.mp4", pan(2), tweak=widen)
    assert read_clip(run(source, tmp_path / "out.mp4"))[0][0].shape == (64, 144, 3)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([".mp4", ".webm", ".gif"]))
def test_any_size(tmp_path_factory, width, height, suffix):
    folder = tmp_path_factory.mktemp("size")
    source = write_clip(folder / "in.mkv", pan(3, (width, height)), codec="ffv1", pix_fmt="bgr0")
    frames, _ = read_clip(run(source, folder / f"out{suffix}"))
    even = suffix == ".mp4"
    assert [frame.shape for frame in frames] == [(height + even * height % 2, width + even * width % 2, 3)] * 3


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".gif"])
@pytest.mark.parametrize("colour", [(200, 30, 40), (20, 180, 60), (0, 0, 0), (255, 255, 255)])
def test_colours_come_back(tmp_path, colour, suffix):
    source = write_clip(tmp_path / "in.mp4", [np.full((32, 32, 3), colour, np.uint8)] * 2)
    assert np.abs(read_clip(copy(source, tmp_path / f"out{suffix}"))[0][0].astype(int) - colour).max() <= 3


def hlg(nits):
    scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000)[..., None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


@pytest.mark.parametrize(("curve", "code"), [(hlg, 18), (pq, 16)])
def test_high_dynamic_range_comes_back_as_ordinary_colours(tmp_path, curve, code):
    """A picture is placed in a BT.2100 signal as BT.2408 prescribes, and must come out as it went in."""

    def tag(stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace, codec.color_range = code, 9, 9, 1

    picture = cv2.GaussianBlur(pan(1)[0], (0, 0), 3) * 0.75 + 5
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    signal = (curve(203 * (picture / 255) ** 2.4 @ to_bt2020.T) * 65535).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(signal, "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
    source = write_clip(tmp_path / "in.mov", [frame], pix_fmt="yuv420p10le", tweak=tag)
    assert difference(read_clip(copy(source, tmp_path / "out.mp4"))[0][0], picture) < 3


def test_the_place_is_not_copied(clip, tmp_path):
    with av.open(str(clip)) as before, av.open(str(run(clip, tmp_path / "out.mp4"))) as after:
        assert "48.8584" in before.metadata["location"]
        assert "48.8" not in str([after.metadata, *(stream.metadata for stream in after.streams)])


@pytest.mark.parametrize("loop", [None, 0, 3])
def test_a_gif_keeps_its_delays_loops_and_transparency(tmp_path, loop):
    frames = [Image.fromarray(frame).convert("RGBA") for frame in pan(4)]
    for index, frame in enumerate(frames):
        frame.paste((0, 0, 0, 0), (10 * index, 0, 10 * index + 20, 20))
    delays, source = [30, 500, 70, 1200], tmp_path / "in.gif"
    looping = {} if loop is None else {"loop": loop}
    frames[0].save(source, save_all=True, append_images=frames[1:], duration=delays, disposal=2, **looping)
    with Image.open(run(source, tmp_path / "out.gif")) as result:
        assert result.info.get("loop") == loop
        for frame, original, delay in zip(ImageSequence.Iterator(result), frames, delays, strict=True):
            assert frame.info["duration"] == delay
            assert np.array_equal(frame.convert("RGBA").getchannel("A"), original.getchannel("A"))
            assert difference(frame.convert("RGB"), original.convert("RGB")) > 20


def test_a_gif_follows_a_change_of_scene_and_no_frame_is_too_short_for_a_browser(tmp_path):
    frames = pan(10, step=0) + [255 - frame for frame in pan(10, step=0)]
    source = write_clip(tmp_path / "in.mp4", frames, [8 * n for n in range(20)])
    results, times = read_clip(copy(source, tmp_path / "out.gif"))
    assert min(np.diff(times)) == 20
    assert max(difference(results[0], frames[0]), difference(results[-1], frames[-1])) < 10


def test_size_and_mask(clip, tmp_path):
    mask = np.zeros((2, 96), np.uint8)
    mask[:, 48:] = 255
    frames, _ = read_clip(run(clip, tmp_path / "out.mp4", mask=mask, size=192))
    original = np.asarray(Image.fromarray(read_clip(clip)[0][-1]).resize((192, 128), Image.Resampling.BICUBIC))
    assert difference(frames[-1][:, :90], original[:, :90]) < 5
    assert difference(frames[-1][:, 100:], original[:, 100:]) > 20


def test_progress_counts_frames_and_a_cancel_leaves_the_old_file(clip, tmp_path):
    seen, output = [], tmp_path / "out.mp4"
    run(clip, output, progress=lambda done, total, preview: seen.append((done, total, preview.size)))
    assert seen == [(n, 12, (96, 64)) for n in range(1, 13)]
    before = output.read_bytes()
    with pytest.raises(Cancelled):
        run(clip, output, strength=0.5, progress=lambda done, *_: done < 5)
    assert output.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [clip, output]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("in.mp4", {}),
        ("in.mp4", {"options": {"movflags": "faststart"}}),
        ("in.mkv", {}),
        ("in.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("in.gif", {"codec": "gif", "pix_fmt": "rgb8"}),
    ],
)
def test_a_file_cut_short_is_refused_and_nothing_is_written(tmp_path, name, settings):
    source = write_clip(tmp_path / name, pan(70), **settings)
    assert probe(source).frames == 70
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    with pytest.raises(PictureError, match="cut short"):
        run(source, tmp_path / "out.mp4")
    assert list(tmp_path.iterdir()) == [source]


def test_a_playlist_is_not_followed_to_other_files(clip, tmp_path):
    playlist = tmp_path / "list.mp4"
    playlist.write_text(f"ffconcat version 1.0\nfile {clip.name}\n")
    with pytest.raises(PictureError, match="not an MP4"):
        run(playlist, tmp_path / "out.mp4")


def test_names_with_colons_and_accents(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip.rename("take:1 é.mp4")
    assert len(read_clip(run("take:1 é.mp4", "cut:2/é %d.mp4").absolute())[0]) == 12


def test_what_is_refused(clip, tmp_path):
    output = tmp_path / "out.mp4"
    with pytest.raises(ParameterError, match="would replace the input"):
        run(clip, clip)
    with pytest.raises(PictureError, match="video format"):
        run(clip, tmp_path / "out.jpg")
    with pytest.raises(PictureError, match="does not exist"):
        run(tmp_path / "missing.mp4", output)
    with pytest.raises(ParameterError, match="steadiness"):
        run(clip, output, steadiness=1)
    with pytest.raises(ParameterError, match="Give the path"):
        run(clip.read_bytes(), output)
    with pytest.raises(PictureError, match="past the limit"):
        run(clip, output, size=12_000)
    with pytest.raises(ParameterError, match="too slow for video"):
        stylize_video(clip, STYLE, output, method="gatys")
    assert list(tmp_path.iterdir()) == [clip]


def test_a_browser_plays_the_result_with_its_sound(tmp_path):
    from playwright.sync_api import sync_playwright

    source = write_clip(tmp_path / "in.mov", pan(12, (95, 63)), codec="png", pix_fmt="rgb24", sound="pcm_s16le")
    play = """async (address) => {
        const video = Object.assign(document.createElement("video"), {src: address, muted: true});
        await new Promise((ended, failed) => { video.onended = ended; video.play().catch(failed); });
        return [video.videoWidth, video.duration, video.captureStream().getAudioTracks().length];
    }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for kind, width in [("mp4", 96), ("webm", 95)]:
            data = base64.b64encode(run(source, tmp_path / f"out.{kind}").read_bytes()).decode()
            assert page.evaluate(play, f"data:video/{kind};base64,{data}") == [width, pytest.approx(0.48, abs=0.05), 1]


def test_a_folder_is_not_called_a_damaged_video(tmp_path):
    with pytest.raises(PictureError, match="is a folder"):
        run(tmp_path, tmp_path / "out.mp4")


def shown(path):
    return [frame.picture for frame in probe(path).read(probe(path).size)]


def test_a_wide_gamut_comes_back_as_ordinary_colours(cases, tmp_path):
    assert difference(read_clip(copy(cases / "bt2020.mp4", tmp_path / "out.mp4"))[0][0], (200, 60, 40)) < 2


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_what_an_editor_trimmed_away_stays_away(cases, tmp_path, suffix):
    with av.open(
        str(copy(cases / "trimmed.mp4", tmp_path / f"out{suffix}")), options={"ignore_editlist": "1"}
    ) as result:
        assert sum(sound.samples / sound.sample_rate for sound in result.decode(audio=0)) == pytest.approx(2.5, abs=0.1)


def test_transparent_video(cases, tmp_path):
    clear, white = (shown(copy(cases / "transparent.webm", tmp_path / name))[0] for name in ("out.gif", "out.mp4"))
    assert (clear.alpha.min(), clear.alpha.max()) == (0, 255) and white.rgb[clear.alpha == 0].mean() > 250


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_recordings_joined_with_their_own_clocks(cases, tmp_path, suffix):
    output = copy(cases / "joined.ts", tmp_path / f"out{suffix}")
    assert len(shown(output)) == 60 and length(output) == pytest.approx(4.05, abs=0.1)
    with av.open(str(output)) as result:
        assert sum(sound.samples / sound.sample_rate for sound in result.decode(audio=0)) == pytest.approx(4, abs=0.15)


def test_a_camera_that_turns_keeps_its_proportions(cases, tmp_path):
    first, *_, last = shown(copy(cases / "turning.webm", tmp_path / "out.mp4"))
    height, width = (np.ptp(np.flatnonzero(last.rgb.max((axis, 2)) > 40)) for axis in (1, 0))
    assert first.size == last.size == (160, 120) and width == pytest.approx(height, abs=2)  # it shows a square


def test_a_gif_plays_as_in_a_browser(cases, tmp_path):
    assert read_clip(copy(cases / "ten-ms.gif", tmp_path / "out.mp4"))[1] == list(range(0, 1000, 100))


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_other_animations_keep_their_delays_and_loops(tmp_path, suffix):
    first, *others = map(Image.fromarray, pan(3, step=9))
    first.save(source := tmp_path / f"in{suffix}", save_all=True, append_images=others, duration=[40, 500, 70], loop=3)
    result = probe(copy(source, tmp_path / f"out{suffix}"))
    frames = list(result.read(result.size))
    assert [frame.duration * 1000 for frame in frames] == [40, 500, 70] and result.plays == 3
    assert difference(frames[2].picture.rgb, others[1]) < 8


def test_a_title_in_any_encoding(clip, tmp_path):
    clip.write_bytes(clip.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(read_clip(run(clip, tmp_path / "out.mp4"))[0]) == 12


@pytest.mark.parametrize("style", [{}, {"method": "reinhard"}, {"style": "starry-night"}], ids=str)
@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_survives(tmp_path, painting, style, level):
    shares = [0, 0, 0.2, 0.4, 0.6, 0.8, 1, 1, 1, 0.5, 0]
    frames = [
        cv2.convertScaleAbs(one * share + level * (1.0 - share)) for one, share in zip(pan(11), shares, strict=True)
    ]
    source, params = write_clip(tmp_path / "in.mp4", frames), dict(style)
    results = read_clip(stylize_video(source, params.pop("style", painting), tmp_path / "out.mp4", **params))[0]
    away = np.array([difference(result, level) for result in results])
    assert np.abs(away / away.max() - shares).max() < 0.2


def test_a_dark_shot_after_a_cut_is_no_fade(tmp_path, painting):
    frames = pan(5) + [(np.asarray(painting.resize((96, 64))) * 0.3).astype(np.uint8)] * 5
    results = read_clip(run(write_clip(tmp_path / "in.mp4", frames), tmp_path / "out.mp4"))[0]
    assert results[-1].mean() == pytest.approx(results[0].mean(), abs=8)


def test_kept_colours_recolour_the_style_once_a_scene(tmp_path, monkeypatch):
    calls, method = [], methods.get("reinhard")
    monkeypatch.setitem(
        methods.available(), "reinhard", replace(method, prepare=lambda s: calls.append(s) or method.prepare(s))
    )
    frames = pan(6, step=1) + [frame[..., ::-1] // 2 for frame in pan(6, step=1)]
    run(write_clip(tmp_path / "in.mp4", frames), tmp_path / "out.mp4", preserve_color="histogram")
    assert 2 <= len(calls) <= 4


def test_a_part_of_a_longer_recording_is_not_cut_short(tmp_path):
    source = write_clip(tmp_path / "in.mkv", pan(), [4000 + 40 * n for n in range(12)])
    assert read_clip(run(source, tmp_path / "out.mp4"))[1] == list(range(0, 480, 40))


@pytest.mark.parametrize(("gain", "lift", "level"), [(0.25, 10, 255), (0.3, 170, 0), (0, 245, 0), (1, 0, 255)])
def test_something_that_enters_the_picture_is_no_fade(gain, lift, level):
    frames = [cv2.convertScaleAbs(frame, alpha=gain, beta=lift) for frame in pan(12, fades.THUMBNAIL, step=0)]
    for index, frame in enumerate(frames):
        frame[10:54, : 3 * index] = level
    assert set(fades.find(frames)) == {fades.NONE}
