import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import distance, left_half, levels, noise, quick, same
from scipy.interpolate import RegularGridInterpolator

from stylehub import Look, ParameterError, PictureError, fit_look, stylize, stylize_folder
from stylehub.cli import main
from stylehub.imaging import cube
from stylehub.imaging.cube import Table

COLOURS = noise(64, 64, 3)
CORNERS = "".join(f"{r} {g} {b}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))


def psnr(one, other):
    return 10 * np.log10(255**2 / (np.square(levels(one) - levels(other)).mean() + 1e-9))


def graded(picture):
    """An edit with a curve, less saturation and warm highlights."""
    x = levels(picture) / 255
    light = x @ [0.3, 0.6, 0.1]
    x = 0.7 * x + 0.3 * light[..., None] + np.multiply.outer(light**2, (0.06, 0, -0.08))
    return (255 * (0.05 + 0.9 * (x - 0.06 * np.sin(2 * np.pi * x)))).clip(0, 255).round().astype(np.uint8)


def through_ffmpeg(picture, path):
    frame, graph = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24"), av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format="rgb24", time_base=1)
    graph.link_nodes(source, graph.add("lut3d", file=str(path)), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull().to_ndarray(format="rgb24")


def saved(folder, text):
    (path := folder / "look.cube").write_bytes(text.encode())
    return path


@pytest.mark.parametrize("way", [{"method": "reinhard"}, {"method": "histogram", "match": "linear", "strength": 0.6}])
def test_a_look_does_what_its_method_did(photo, painting, way):
    assert psnr(stylize(photo, fit_look(photo, painting, **way)), stylize(photo, painting, **way)) > 40


@pytest.mark.parametrize("method", ["reinhard", "histogram", "two-scale"])
def test_equal_colours_stay_equal_and_ffmpeg_agrees(tmp_path, photo, painting, method):
    look = fit_look(photo, painting, method=method)
    whole, path = np.asarray(stylize(photo, look)), look.save(tmp_path / "a b.cube")
    assert same(stylize(np.asarray(photo)[20:50, 70:90], look), whole[20:50, 70:90])
    assert psnr(stylize(photo, path), whole) > 70
    assert min(psnr(through_ffmpeg(one, path), stylize(one, look)) for one in (photo, COLOURS)) > 45


def test_a_pair_teaches_an_edit_for_other_photos(photo, painting):
    look = fit_look(photo, graded(photo), method="pair")
    assert psnr(stylize(photo, look), graded(photo)) > 48 and psnr(stylize(painting, look), graded(painting)) > 40
    assert psnr(stylize(COLOURS, look), graded(COLOURS)) > 28
    assert psnr(stylize(photo, fit_look(photo, graded(photo.resize((80, 64))), method="pair")), graded(photo)) > 40


@pytest.mark.parametrize("method", ["reinhard", "histogram", "two-scale"])
def test_colours_that_the_photo_lacks_stay_smooth_and_apart(photo, painting, method):
    dim = (levels(photo) * 0.3 + 20).astype(np.uint8)
    look = fit_look(dim, (levels(painting) * 0.7).astype(np.uint8), method=method)
    greys = levels(stylize(np.arange(256, dtype=np.uint8)[None], look).convert("L"))[0]
    assert np.diff(greys).min() >= -1 and (np.diff(greys[100::50]) > 3).all()
    assert max(np.abs(np.diff(look.lattice.values, axis=axis)).max() for axis in range(3)) < 0.2


@pytest.mark.parametrize("shape", [(1, 1, 3), (9, 9, 1)])
def test_a_photo_with_few_colours_in_its_own_look_changes_no_others(shape):
    assert distance(stylize(COLOURS, fit_look(noise(*shape), noise(*shape), method="pair")), COLOURS) < 0.1


@quick
@given(st.integers(2, 9), st.integers(0, 99), st.sampled_from([np.uint8, np.uint16]))
def test_interpolation_is_trilinear_at_either_depth(side, seed, depth):
    random, white = np.random.default_rng(seed), np.iinfo(depth).max
    values, pixels = random.random((side,) * 3 + (3,), np.float32), random.integers(white + 1, size=(5, 7, 3))
    pixels[0, :2] = [[0], [white]]
    wanted = RegularGridInterpolator([np.linspace(0, white, side)] * 3, values)(pixels[..., ::-1]) * white
    assert np.abs(Look(lattice=Table(values)).apply(pixels.astype(depth)) - wanted).max() < 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'\ufeff# é\nTITLE "A # 1"\n\n  LUT_3D_SIZE\t2 # two\n#\n{CORNERS}'.replace("\n", "\r\n"), lambda x: x),
        (f"LUT_3D_SIZE 2\nDOMAIN_MIN 0 0 -1\nDOMAIN_MAX 2 .5 1\n{CORNERS}", lambda x: x * (0.5, 2, 0.5) + (0, 0, 0.5)),
        (f"LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0 2\nLUT_IN_VIDEO_RANGE_X\n{CORNERS}", lambda x: x / 2),
        ("lut_1d_size 3\r1 0 -1\r5e-1 .5 +0.5\r0 1 2", lambda x: x * (-1, 1, 3) + (1, 0, -1)),
        (f"LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 4\nLUT_3D_SIZE 2\n0 0 0\n2 2 2\n{CORNERS}", lambda x: x / 2),
    ],
    ids=["comments", "domain", "range", "1D", "shaper"],
)
def test_any_ordinary_cube_is_a_style_and_saves_again(tmp_path, text, expected):
    result = stylize(COLOURS, path := saved(tmp_path, text))
    assert np.abs(levels(result) - expected(COLOURS / 255).clip(0, 1) * 255).max() <= 0.51
    assert same(stylize(COLOURS, str(Look.load(path).save(tmp_path / "again.CUBE"))), result)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line LUT_3D_SIZE"),
        ("\0\x01\x02", "no line LUT_3D_SIZE"),
        ("LUT_3D_SIZE 2\n", "8 rows, and it has 0"),
        (f"LUT_3D_SIZE 2\n{CORNERS}0 0 0", "8 rows, and it has 9"),
        ("LUT_3D_SIZE 100000\n", "from 2 to 129"),
        ("LUT_1D_SIZE 2.5\n", "whole number"),
        ("LUT_3D_SIZE two\n", "takes 1 number"),
        ("LUT_1D_SIZE 2\n0 0\n1 1", "three numbers"),
        ("LUT_1D_SIZE 2\n0 0 0\n1 one 1", "three numbers"),
        ("LUT_1D_SIZE 2\n0 0 0\n1 nan 1", "must be numbers"),
        (f"LUT_3D_SIZE 2\nDOMAIN_MAX 1 0 1\n{CORNERS}", "must end above"),
        (f"LUT_3D_SIZE 2\nDOMAIN_MAX 1 inf 1\n{CORNERS}", "takes 3 numbers"),
    ],
)
def test_a_bad_cube_is_explained(tmp_path, text, message):
    with pytest.raises(PictureError, match=f"'look.cube'.*{message}"):
        stylize(COLOURS, saved(tmp_path, text))


def test_a_missing_or_huge_cube_is_refused(tmp_path, monkeypatch):
    with pytest.raises(PictureError, match="does not exist"):
        stylize(COLOURS, tmp_path / "none.cube")
    monkeypatch.setattr(cube, "MAX_BYTES", 20)
    with pytest.raises(PictureError, match="past the limit"):
        stylize(COLOURS, saved(tmp_path, f"LUT_3D_SIZE 2\n{CORNERS}"))


def test_a_look_takes_strength_masks_and_blends(tmp_path):
    negative = saved(tmp_path, "LUT_1D_SIZE 2\n1 1 1\n0 0 0")
    result = np.asarray(stylize(COLOURS, negative, strength=0.5, mask=left_half((64, 64))))
    assert distance(result[:, :32], 127.5) < 0.6 and same(result[:, 32:], COLOURS[:, 32:])
    assert distance(stylize(COLOURS, [negative, COLOURS], method="reinhard"), 127.5) < 1


def test_mistakes_are_named(tmp_path, photo, painting):
    for error, message, call in [
        (ParameterError, "Choose from: .*pair", lambda: fit_look(photo, painting, method="wct")),
        (ParameterError, "A model paints|cannot run it", lambda: fit_look(photo, "monet")),
        (ParameterError, "when you apply", lambda: fit_look(photo, painting, mask=photo)),
        (PictureError, "cropped alike", lambda: fit_look(photo, painting, method="pair")),
        (PictureError, "not one photo", lambda: fit_look(photo, painting.resize(photo.size), method="pair")),
        (PictureError, "End it in .cube", lambda: fit_look(photo, painting).save(tmp_path / "me.jpg")),
        (ParameterError, "Leave method out", lambda: stylize(photo, fit_look(photo, painting), method="wct")),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_the_command_fits_a_look_and_a_folder_notices_another(tmp_path, photo, painting, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()
    photo.save("set/a.png")
    painting.save("b.png")
    assert main(["look", "set/a.png", "b.png", "-m", "histogram", "--keep-exposure", "-o", "x.cube"]) == 0
    look = fit_look(photo, painting, method="histogram", keep_exposure=True)
    assert psnr(stylize(COLOURS, "x.cube"), stylize(COLOURS, look)) > 70
    other = fit_look(photo, painting)
    assert [len(stylize_folder("set", one, "out").written) for one in (look, look, other, "x.cube")] == [1, 0, 1, 1]
