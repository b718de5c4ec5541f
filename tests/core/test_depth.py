"""What a file keeps beside its 8-bit sRGB pixels: depth, colours, resolution and credits."""

import io

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pictures import distance, left_half, levels, noise, quick, same
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from stylehub import ParameterError, fit_look, stylize, stylize_file, stylize_folder
from stylehub.cli import main
from stylehub.imaging.colour import luminance
from stylehub.imaging.picture import Picture, blend
from stylehub.imaging.raster import built_in_profile
from stylehub.imaging.reading import read, read_raster
from stylehub.imaging.writing import write

P3 = built_in_profile("p3")
WAYS = {
    "reinhard": {"method": "reinhard"},
    "channels": {"method": "histogram"},
    "linear": {"method": "histogram", "match": "linear"},
    "two-scale": {"method": "two-scale"},
    "toned": {"method": "two-scale", "toning": "style"},
    "small work": {"method": "two-scale", "work_size": 128},
    "photo": {"method": "photo"},
    "exposure": {"method": "reinhard", "keep_exposure": True},
    "weak": {"method": "histogram", "strength": 0.5, "preserve_color": "luminance"},
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
RAMP = np.linspace(8000, 58000, 64 * 256).reshape(64, 256, 1).repeat(3, 2).astype(np.uint16)
TAGGED = ["jpg", "png", "tif", "webp", "avif", "heic"]


def deep(picture):
    pixels = np.asarray(picture)
    return pixels * np.uint16(256) + noise(*pixels.shape)


def tiff(folder, pixels, **options):
    tifffile.imwrite(path := folder / "in.tif", pixels, photometric="rgb", **options)
    return path


def profile_name(path):
    return ImageCms.getProfileDescription(io.BytesIO(Image.open(path).info["icc_profile"]))


@every_way
def test_a_ramp_keeps_thousands_of_levels_and_looks_as_it_does_in_bytes(tmp_path, photo, painting, way):
    result = tifffile.imread(stylize_file(tiff(tmp_path, RAMP), painting, tmp_path / "out.tif", **way))
    assert result.dtype == np.uint16 and len(np.unique(result[..., 1])) > 4000
    source = tiff(tmp_path, np.asarray(photo) * np.uint16(257))
    result = cv2.imread(stylize_file(source, painting, tmp_path / "out.png", **way), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert distance(result / 257, stylize(source, painting, **way)) < 1


def test_a_look_keeps_depth_in_a_folder(tmp_path, photo, painting):
    (folder := tmp_path / "in").mkdir()
    tiff(folder, RAMP)
    (result,) = stylize_folder(folder, fit_look(photo, painting), tmp_path / "out").written
    assert len(np.unique(tifffile.imread(result)[..., 1])) > 4000


@pytest.mark.parametrize("profile", [None, P3], ids=["sRGB", "P3"])
@pytest.mark.parametrize(("method", "suffix"), [("histogram", "png"), ("two-scale", "tif"), ("wct", "tif")])
def test_outside_a_mask_the_values_come_back_exactly(tmp_path, painting, method, suffix, profile):
    pixels = deep(noise(48, 64, 4, seed=1))
    source = tiff(tmp_path, pixels, iccprofile=profile, extrasamples=["unassalpha"])
    output = stylize_file(source, painting, tmp_path / f"out.{suffix}", method=method, mask=left_half((64, 48)))
    result = read_raster(output).samples
    assert same(result[:, 32:], pixels[:, 32:]) and same(result[..., 3], pixels[..., 3])
    assert distance(result[:, :30], pixels[:, :30]) > 1000


@pytest.mark.parametrize("to_depth", [np.asarray, deep], ids=["8", "16"])
def test_a_wide_gamut_photo_keeps_its_profile_and_its_colours(tmp_path, photo, painting, to_depth):
    pixels = np.array(photo)
    pixels[:8], pixels[8:16] = (250, 10, 10), (10, 240, 10)  # far outside sRGB
    source, unit = tiff(tmp_path, pixels := to_depth(pixels), iccprofile=P3), np.iinfo(pixels.dtype).max / 255
    output = stylize_file(source, source, tmp_path / "same.tif", method="reinhard")
    assert Image.open(output).info["icc_profile"] == P3
    assert np.abs(levels(tifffile.imread(output)) - pixels).max() <= 3 * unit
    output = stylize_file(source, painting, tmp_path / "other.png", method="reinhard")
    assert distance(read(output).rgb[16:], np.asarray(stylize(source, painting, method="reinhard"))[16:]) < 1
    grey = read_raster(stylize_file(source, fit_look(photo, photo.convert("L"), method="pair"), output)).samples
    assert np.ptp(grey, axis=2).max() <= unit


def test_colour_tags_become_a_profile(tmp_path, cases):
    source = cases / "display-p3.heic"
    output = stylize_file(source, source, tmp_path / "out.png", method="reinhard", strength=0)
    assert "P3" in profile_name(output) and distance(read(output).rgb, read(source).rgb) < 1


def test_a_format_without_profiles_and_a_painting_get_srgb(tmp_path, photo, painting):
    source = tiff(tmp_path, deep(photo), iccprofile=P3)
    output = stylize_file(source, painting, tmp_path / "out.bmp", method="reinhard", strength=0)
    assert distance(Image.open(output), read(source).rgb) < 0.5
    output = stylize_file(source, painting, tmp_path / "out.tif")
    assert "sRGB" in profile_name(output) and same(tifffile.imread(output), stylize(source, painting))


@pytest.mark.parametrize("suffix", TAGGED)
def test_a_result_is_tagged_and_keeps_its_resolution_there_and_back(tmp_path, photo, suffix):
    photo.save(source := tmp_path / "in.png", dpi=(300, 240))
    there = stylize_file(source, photo, tmp_path / f"there.{suffix}", method="reinhard")
    back = stylize_file(there, photo, tmp_path / "back.tif", method="reinhard")
    assert "sRGB" in profile_name(there) and Image.open(back).info["dpi"] == (300, 240)


def test_resolution_turns_with_the_photo_and_is_not_invented(tmp_path, photo):
    (exif := Image.Exif())[Tag.Orientation] = 6
    photo.save(source := tmp_path / "in.jpg", dpi=(300, 150), exif=exif)
    assert Image.open(stylize_file(source, photo, tmp_path / "a.jpg", method="reinhard")).info["dpi"] == (150, 300)
    photo.save(source)
    assert "dpi" not in Image.open(stylize_file(source, photo, tmp_path / "a.png", method="reinhard")).info


XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
ps:City="Atlantis"><dc:rights><rdf:Alt><rdf:li>\xc2\xa9 Zo\xc3\xab &amp; Co</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def located(photo, path):
    exif = Image.Exif()
    exif.update({Tag.Artist: "Ann Lee", Tag.Make: "Acme", Tag.ImageDescription: "Atlantis"})
    exif[IFD.Exif] = {Tag.FNumber: 2.8, Tag.ISOSpeedRatings: 200, Tag.MakerNote: b"Atlantis"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (1.0, 2.0, 3.0), GPS.GPSMapDatum: "Atlantis"}
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP.decode())
    if path.suffix == ".tif":
        exif[Tag.XMLPacket] = XMP
    photo.save(path, exif=exif.tobytes(), xmp=XMP, pnginfo=text, comment="Atlantis")
    return path


@pytest.mark.parametrize(("source", "target"), list(zip(TAGGED, np.roll(TAGGED, -1), strict=True)))
def test_credits_and_camera_are_kept_on_request_and_location_never(tmp_path, photo, source, target):
    source, target = located(photo, tmp_path / f"in.{source}"), tmp_path / f"out.{target}"
    assert b"Ann Lee" not in stylize_file(source, photo, target, method="reinhard").read_bytes()
    assert main(["apply", str(source), str(source), "-m", "reinhard", "-o", str(target), "--keep-metadata"]) == 0
    exif = (result := Image.open(target)).getexif()
    assert (exif[Tag.Artist], exif[Tag.Make]) == ("Ann Lee", "Acme")
    assert exif[Tag.Copyright].encode("latin-1").decode() == "© Zoë & Co"
    assert "© Zoë &amp; Co" in result.info["xmp"].decode()
    assert exif.get_ifd(IFD.Exif) == {Tag.FNumber: pytest.approx(2.8), Tag.ISOSpeedRatings: 200}
    assert IFD.GPSInfo not in exif and b"Atlantis" in source.read_bytes() and b"Atlantis" not in target.read_bytes()


def test_credits_are_taken_from_iptc_and_its_city_is_not(tmp_path, photo):
    records = b"\x1c\x02\x50\0\x07Ann Lee\x1c\x02\x5a\0\x09Atlantis!"
    block = b"Photoshop 3.0\08BIM\x04\x04\0\0" + len(records).to_bytes(4) + records
    photo.save(source := tmp_path / "in.jpg", extra=b"\xff\xed" + (len(block) + 2).to_bytes(2) + block)
    output = stylize_file(source, photo, tmp_path / "out.jpg", method="reinhard", keep_metadata=True)
    assert Image.open(output).getexif()[Tag.Artist] == "Ann Lee" and b"Atlantis" not in output.read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_metadata_never_costs_the_picture(tmp_path, photo):
    data = located(photo.resize((8, 8)), tmp_path / "in.jpg").read_bytes()
    start, random = data.index(b"Exif") + 6, np.random.default_rng(0)
    for round in range(90):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[start + random.integers(220, size=3)] = random.integers(13, size=3)
        (source := tmp_path / "bad.jpg").write_bytes(damaged)
        output = tmp_path / f"out.{TAGGED[round % 3]}"
        assert read(stylize_file(source, source, output, method="reinhard", keep_metadata=True)).size == (8, 8)


def test_asking_a_folder_for_metadata_makes_its_results_again(tmp_path, photo):
    (folder := tmp_path / "in").mkdir()
    located(photo, folder / "a.jpg")
    runs = [
        stylize_folder(folder, photo, tmp_path / "out", method="reinhard", keep_metadata=keep)
        for keep in (False, True, True)
    ]
    assert [len(run.written) for run in runs] == [1, 1, 0] and b"Ann Lee" in runs[2].kept[0].read_bytes()


def test_stylize_file_takes_paths_and_never_replaces_its_input(tmp_path, photo):
    with pytest.raises(ParameterError, match="Give the path"):
        stylize_file(photo, photo, tmp_path / "out.png")
    with pytest.raises(ParameterError, match="would replace the input"):
        stylize_file(source := tiff(tmp_path, RAMP), photo, source)


@pytest.mark.parametrize("method", ["reinhard", "histogram", "two-scale", "photo"])
def test_the_photos_exposure_can_be_kept(photo, painting, method):
    night = (levels(painting) * (0.1, 0.2, 0.4)).astype(np.uint8)
    dark, kept = (np.asarray(stylize(photo, night, method=method, keep_exposure=keep)) for keep in (False, True))
    light = luminance(np.asarray(photo)).mean()
    assert luminance(dark).mean() < light / 2 and luminance(kept).mean() == pytest.approx(light, abs=3)
    assert distance(stylize(photo, noise(64, 64, 3), method=method, keep_exposure=True), photo) > 2


DEEP_PIXELS = arrays(np.uint16, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3)))


@quick
@given(DEEP_PIXELS, st.sampled_from(["png", "tif"]))
def test_sixteen_bits_are_written_exactly(tmp_path_factory, pixels, suffix):
    write(Picture(pixels), path := tmp_path_factory.mktemp("deep") / f"a.{suffix}")
    assert same(read_raster(path).samples, pixels)


@quick
@given(DEEP_PIXELS)
def test_a_deep_blend_is_exact_at_both_ends(pixels):
    none = np.zeros(pixels.shape[:2], np.uint8)
    assert same(blend(pixels, ~pixels, none), pixels) and same(blend(pixels, ~pixels, ~none), ~pixels)
