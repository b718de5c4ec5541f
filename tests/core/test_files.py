import io
import struct
import sys
import types
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import any_picture, distance, encoded, noise, quick, same
from PIL import ExifTags, Image, ImageCms, ImageOps

from stylehub import PictureError, stylize
from stylehub.files import whole_file
from stylehub.imaging.listing import list_folder
from stylehub.imaging.reading import read
from stylehub.imaging.writing import FORMATS as SUFFIXES
from stylehub.imaging.writing import write

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "PPM"]


def exif_of(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.Make] = "Secret camera"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (51.0, 30.0, 0.0)}
    return exif.tobytes()


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_read_by_its_content_not_its_name(photo, tmp_path, format):
    path = tmp_path / "fötö 写真.dat"
    path.write_bytes(encoded(photo, format))
    assert distance(read(path).rgb, photo) < 6


def test_every_kind_of_source_gives_the_same_pixels(photo, tmp_path):
    photo.save(path := tmp_path / "photo.png")
    array = np.array(photo)
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    sources = [path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes()), photo, Image.open(path)]
    sources += [array, array / 255, array.astype(np.float32), array.astype(int), array * np.uint16(257)]
    sources += [array[None], array.transpose(2, 0, 1), array[..., ::-1].copy()[..., ::-1], np.asfortranarray(array)]
    sources += [tensor, tensor[None] / 255, (tensor / 255).half(), (tensor / 255).requires_grad_(), torch.tensor(array)]
    for index, source in enumerate(sources):
        assert same(read(source).rgb, array), index


@pytest.mark.parametrize(
    "mode", ["L", "LA", "La", "P", "PA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB", "I", "F"]
)
def test_every_mode_is_read(photo, mode):
    grey = mode in ("L", "LA", "La", "I", "F")
    image = photo.convert({"La": "LA", "RGBa": "RGBA", "PA": "P"}.get(mode, mode), dither=Image.Dither.NONE).convert(
        mode
    )
    expected = photo.convert("L").convert("RGB") if grey else photo
    assert distance(read(image).rgb, expected) < (14 if "P" in mode else 2)


@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("PPM", "<u2")])
def test_sixteen_bits_are_scaled_not_clipped(format, dtype):
    ramp = np.arange(256)[None]
    assert same(read(encoded(Image.fromarray((ramp * 257).astype(dtype)), format)).rgb[..., 0], ramp)


@pytest.mark.parametrize("white", [1, 255, 65535])
def test_a_float_picture_may_overshoot(white):
    assert read(np.array([[-0.05, 0.2, 1.1]]) * white).rgb[0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", [2, 3, 4, 5, 6, 7, 8])
def test_pictures_are_turned_upright_once(photo, format, orientation):
    small = photo.resize((64, 48))
    reference = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(small, "PNG", exif=exif_of(orientation)))))
    data = encoded(small, format, exif=exif_of(orientation), **({} if format == "TIFF" else {"quality": 95}))
    for source in (data, Image.open(io.BytesIO(data))):
        assert distance(read(source).rgb, reference) < 6


@pytest.mark.filterwarnings("ignore:.*(EXIF|Trunc)")
@pytest.mark.parametrize("exif", [b"Exif\0\0rubbish", b"Exif\0\0II*\0\xff\xff\xff\x7f", exif_of(1)[:20], exif_of(99)])
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_broken_exif_does_not_cost_the_picture(photo, exif, format):
    assert distance(read(encoded(photo, format, exif=exif)).rgb, photo) < 6


def linear_profile(swap_red_and_blue=False):
    """sRGB's profile with other primaries or a gamma of 1."""
    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    data = data.replace("sRGB".encode("utf-16-be"), "Test".encode("utf-16-be"))
    if swap_red_and_blue:
        return bytes(data.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ"))
    curve = data.index(b"para")
    data[curve + 8 : curve + 16] = struct.pack(">HHI", 0, 0, 1 << 16)
    return bytes(data)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_profile_is_applied(format):
    grey, red = Image.new("RGB", (8, 8), (55, 55, 55)), Image.new("RGB", (8, 8), (200, 0, 0))
    assert distance(read(encoded(grey, format, icc_profile=linear_profile())).rgb, 128) < 2
    assert distance(read(encoded(red, format, icc_profile=linear_profile(True))).rgb, [0, 0, 200]) < 3


def test_a_profile_leaves_transparency_alone_and_a_broken_one_is_ignored():
    image = Image.new("RGBA", (8, 8), (55, 55, 55, 77))
    picture = read(encoded(image, "PNG", icc_profile=linear_profile()))
    assert distance(picture.rgb, 128) < 2 and (picture.alpha == 77).all()
    assert (read(encoded(image, "PNG", icc_profile=b"rubbish")).rgb == 55).all()


def test_a_cmyk_jpeg_is_not_inverted(photo):
    assert distance(read(encoded(photo.convert("CMYK"), "JPEG", quality=95)).rgb, photo) < 3


@pytest.mark.parametrize(("format", "mode"), [("GIF", "P"), ("PNG", "P"), ("PNG", "L")])
def test_a_transparent_colour_becomes_alpha(format, mode):
    image = Image.fromarray(np.array([[0, 200]], np.uint8)).convert(mode)
    assert read(encoded(image, format, transparency=0)).alpha.tolist() == [[0, 255]]


def test_an_animation_gives_its_first_frame():
    first, second = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    assert (read(encoded(first, "GIF", save_all=True, append_images=[second])).rgb == (255, 0, 0)).all()


@pytest.mark.parametrize("suffix", sorted(SUFFIXES))
def test_a_result_is_written_without_the_inputs_metadata(photo, painting, tmp_path, suffix):
    result = stylize(encoded(photo, "JPEG", exif=exif_of(6), comment="Secret"), painting, method="reinhard")
    assert result.size == photo.size[::-1] and not result.info
    write(read(result), path := tmp_path / "new" / f"out{suffix.upper()}")
    assert b"Secret" not in path.read_bytes()
    assert distance(read(path).rgb, result) < 6


def test_a_format_without_transparency_gets_white(tmp_path):
    write(read(Image.new("RGBA", (8, 8))), tmp_path / "out.jpg")
    assert (read(tmp_path / "out.jpg").rgb == 255).all()


@quick
@given(any_picture(channels=(3, 4)))
def test_png_keeps_every_pixel(tmp_path_factory, pixels):
    write(read(Image.fromarray(pixels)), path := tmp_path_factory.getbasetemp() / "round-trip.png")
    assert same(read(path).to_pil(), pixels)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.webp").write_bytes(b"old")
    with pytest.raises(PictureError, match="cannot be written"):
        write(read(Image.new("RGB", (20_000, 1))), path)
    with pytest.raises(KeyboardInterrupt), whole_file(path) as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    with pytest.raises(PictureError, match="cannot be written"):
        write(read(Image.new("RGB", (1, 1))), path / "below-a-file.png")
    with pytest.raises(PictureError, match=r"\.png"):
        write(read(Image.new("RGB", (1, 1))), tmp_path / "out.txt")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(photo, format, kept):
    data = encoded(photo, format)
    with pytest.raises(PictureError):
        read(data[: int(len(data) * kept)])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_read_or_refused_clearly(format):
    sound = encoded(Image.fromarray(noise(16, 16, 3)), format, exif=exif_of(6))

    @quick
    @given(st.dictionaries(st.integers(0, min(len(sound), 400) - 1), st.integers(0, 255), min_size=1, max_size=4))
    def check(damage):
        try:
            picture = read(bytes(damage.get(place, byte) for place, byte in enumerate(sound)), max_pixels=10**6)
        except PictureError as error:
            assert "\n" not in str(error)
        else:
            assert picture.rgb.dtype == np.uint8 and picture.rgb.shape[2] == 3

    check()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (__file__, "not a picture"),
        ("missing.jpg", "does not exist"),
        (".", "folder"),
        ("https://example.invalid/me.jpg", "web address"),
        ("nul\0.jpg", "cannot be opened"),
        ("x" * 5000 + ".jpg", "cannot be opened"),
        (None, "NoneType"),
        ([[1, 2]], "list"),
        (np.zeros((0, 5, 3)), "empty"),
        (Image.new("RGB", (0, 0)), "empty"),
        (np.zeros(5), "shape"),
        (np.zeros((2, 8, 8, 3)), "shape"),
        (np.full((2, 2), "a"), "numbers"),
        (np.full((2, 2), np.nan), "nan"),
        (np.array([[-1.0, 1.0]]), "from -1 to 1"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_what_is_no_picture_is_named(source, message):
    with pytest.raises(PictureError, match=f"The content.*{message}"):
        read(source, "content")


@pytest.mark.parametrize(("side", "message"), [(20_000, "limit of 250 megapixels"), (14_200, "cut short")])
def test_size_is_judged_from_the_header_by_our_limit_not_pillows(side, message):
    data = bytearray(encoded(Image.new("1", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(PictureError, match=message):
        read(data[:44])
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_folders_pictures_are_found_in_order(tmp_path):
    for name in ["b.PNG", "a/c.jpg", "notes.txt", ".hidden/d.png", "._b.png", "folder.png/e.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_folder(tmp_path).pictures == [tmp_path / "a/c.jpg", tmp_path / "b.PNG"]


@pytest.mark.parametrize("name", ["me.png", "me.jpg", "me.tif", "me.gif"])
def test_a_file_that_was_closed_too_soon_is_not_called_damaged(photo, tmp_path, name):
    photo.save(path := tmp_path / name)
    with Image.open(path) as unread, path.open("rb") as file, Image.open(path) as loaded:
        loaded.load()
    assert read(loaded).size == photo.size
    for source in (unread, file):
        with pytest.raises(PictureError, match="closed before it was read"):
            read(source)
    with path.open() as text, pytest.raises(PictureError, match="opened as text"):
        read(text)


def test_a_picture_is_read_while_another_thread_imports_pytorch(photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    assert read(photo).size == photo.size


def test_a_dot_keeps_a_folder_named_like_the_home(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~").mkdir()
    photo.save(tmp_path / "~/me.png")
    assert read("./~/me.png").size == photo.size
