"""Files as cameras, scanners and editors save them give the right colours, or the true cause."""

import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import distance, encoded, noise, quick, same
from PIL import Image, ImageCms
from test_files import linear_profile

from stylehub import PictureError, StyleHubError, stylize
from stylehub.imaging.reading import read, read_raster

RED = (200, 60, 40)


def png(rows, depth, kind, width, **chunks):
    header = struct.pack(">IIBBBBB", width, len(rows), depth, kind, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name.encode() + data + struct.pack(">I", zlib.crc32(name.encode() + data))
        for name, data in parts.items()
    )


def tiff(array, **options):
    tifffile.imwrite(file := io.BytesIO(), array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "top", "bottom"),
    [
        ("hdr-pq.heic", RED, RED),
        ("display-p3.heic", RED, RED),
        ("linear-profile.png", 128, 128),
        ("planar-16.tif", RED, (20, 120, 220)),
        ("twelve-bit.tif", 255, 255),
        ("float32.tif", RED, RED),
        ("grey-alpha-16.tif", 100, 100),
        ("camera.dng", 180, 180),
    ],
)
def test_the_colours_are_right(cases, name, top, bottom):
    for source in (cases / name, (cases / name).read_bytes()):
        rgb = read(source).rgb
        assert distance(rgb[0], top) <= 1 and distance(rgb[-1], bottom) <= 1


def test_camera_raw_is_developed_and_never_its_thumbnail(cases):
    assert read(cases / "camera.dng").size == (128, 128)
    with pytest.raises(PictureError, match="camera RAW"):
        read((cases / "camera.dng").read_bytes()[:5000])


def test_deep_files_keep_their_precision_and_opacity(cases):
    ramp = np.arange(3000, dtype=np.uint16).reshape(10, 100, 3)
    for data in (tiff(ramp), png([row.astype(">u2").tobytes() for row in ramp], 16, 2, 100)):
        assert same(read_raster(data).samples, ramp)
    assert (read(cases / "grey-alpha-16.tif").alpha == 128).all()


def test_tags_give_the_colours_of_avif_and_png():
    in_p3 = Image.new("RGB", (16, 16), (184, 71, 50))
    avif = encoded(in_p3, "AVIF", quality=100).replace(b"nclx\0\x01", b"nclx\0\x0c")
    for data in (avif, png([in_p3.tobytes()[:48]], 8, 2, 16, cICP=bytes([12, 13, 0, 1]))):
        assert distance(read(data).rgb, RED) < 2
    assert distance(read(png([bytes([55])], 8, 0, 1, gAMA=struct.pack(">I", 100_000))).rgb, 128) <= 1


def test_a_linear_profile_is_applied_before_rounding_to_bytes():
    levels = np.arange(256) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)[None, :, None].repeat(3, 2)
    for samples in ((light * 65535).round().astype(np.uint16), light.astype(np.float32)):
        result = read(tiff(samples, photometric="rgb", iccprofile=linear_profile())).rgb
        assert np.abs(result[0, :, 1] - np.arange(256)).max() <= 2


def test_a_true_srgb_profile_changes_nothing():
    pixels, profile = noise(30, 30, 3), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert same(read(encoded(Image.fromarray(pixels), "PNG", icc_profile=profile)).rgb, pixels)


@pytest.mark.parametrize(("depth", "row", "key"), [(4, b"\x59", 5), (2, b"\x60", 1), (16, b"\x12\x34\x12\x35", 0x1234)])
def test_a_transparent_grey_of_any_depth(depth, row, key):
    assert read(png([row], depth, 0, 2, tRNS=struct.pack(">H", key))).alpha.tolist() == [[0, 255]]


@pytest.mark.parametrize(
    "options", [{"tile": (16, 16)}, {"bigtiff": True}, {"byteorder": ">", "compression": "zlib"}], ids=str
)
def test_any_layout_of_tiff_is_read_whole_or_refused(options):
    data = tiff(pixels := noise(40, 40, 3), **options)
    assert same(read(data).rgb, pixels)
    with pytest.raises(PictureError, match="cut short"):
        read(data[:-1500])


def test_what_cannot_be_read_is_named(photo):
    bitmap = bytearray(encoded(photo, "BMP"))
    bitmap[30] = 4  # it holds a JPEG
    for data, cause in [
        (b"\xff\x0a" + bytes(30), "JPEG XL"),
        (b"8BPS" + bytes(30), "Photoshop"),
        (bitmap, "kind of BMP"),
    ]:
        with pytest.raises(PictureError, match=cause):
            read(data)


@pytest.mark.parametrize(("white", "stray"), [(1, 1.6), (1, 9.0), (1, -0.7), (255, 400.0)])
def test_a_stray_value_does_not_darken_an_array(photo, white, stray):
    array = np.asarray(photo) / 255 * white
    array[0, 0, 0] = stray
    assert same(read(array).rgb[1:], np.asarray(photo)[1:])


@pytest.mark.parametrize("lift", [0, 0.6])
def test_a_normalised_tensor_is_refused(photo, lift):
    tensor = torch.from_numpy(np.array(photo)).permute(2, 0, 1) / 255 * (1 - lift) + lift
    with pytest.raises(PictureError, match=r"values from .* to 2\.\d+"):
        read((tensor - 0.45) / 0.225)


def test_a_night_sky_in_whole_levels_is_not_taken_for_fractions():
    sky = np.zeros((40, 40))
    sky[3, 4], sky[9, 9] = 12, 1
    assert read(sky).rgb.max() == 12


SOUND = [
    encoded(Image.fromarray(np.eye(8, dtype=np.uint8) * 255), kind) for kind in ("PNG", "GIF", "TIFF", "BMP", "JPEG")
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(quick, max_examples=200)
@given(st.sampled_from([b"", *SOUND]), st.integers(0, 200), st.binary(max_size=6), st.integers(1, 2))
def test_any_bytes_as_a_mask_give_a_picture_or_our_own_error(sound, at, junk, styles):
    with contextlib.suppress(StyleHubError):
        mask = sound[:at] + junk + sound[at + len(junk) :]
        assert stylize(noise(8, 8, 3), [noise(4, 4, 3)] * styles, method="reinhard", mask=mask).size == (8, 8)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("LAB", {}), ("YCbCr", {"compression": "tiff_lzw"}), ("RGB", {"compression": "zstd"})],
    ids=str,
)
def test_rarer_kinds_of_tiff(mode, options):
    assert distance(read(encoded(Image.new("RGB", (16, 16), RED).convert(mode), "TIFF", **options)).rgb, RED) < 2


@pytest.mark.parametrize("white", [np.uint8(1), np.uint16(257)])
def test_a_spare_channel_is_not_opacity(white):
    picture = read(tiff(np.full((8, 8, 4), (*RED, 0), np.uint8) * white, photometric="rgb", extrasamples=[0]))
    assert picture.alpha is None and distance(picture.rgb, RED) == 0


def test_premultiplied_colours_are_restored():
    data = encoded(Image.new("RGBA", (16, 16), (*RED, 128)), "AVIF", alpha_premultiplied=True, quality=100)
    assert distance(read(data).rgb, RED) < 3
