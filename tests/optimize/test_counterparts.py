"""Like to like: which part of a painting each region of a photo is painted from."""

import numpy as np
import pytest
from PIL import Image

from stylehub import Stylizer, stylize
from stylehub.core.method import Job, Setup
from stylehub.hub.backbones import DINO
from stylehub.hub.catalogue import EXAMPLES
from stylehub.imaging.picture import Picture
from stylehub.methods.optimize import counterparts


def example(name, size=(144, 96)):
    return np.asarray(Image.open(EXAMPLES / f"{name}.jpg").resize(size, Image.Resampling.LANCZOS))


def divided(content, *styles, regions=None):
    """The opacity of each part, and its region."""
    found = []

    def prepare(setup):
        return lambda job: found.extend(
            zip((one.opacity for one in setup.pictures), job.regions or [None], strict=True)
        )

    paint = counterparts.painter(Setup([Picture(style) for style in styles], None, None, "cpu"), prepare)
    paint(Job(Picture(content), [1 / len(styles)] * len(styles), regions, 1, 0, print))
    return found


def test_the_stars_go_to_the_sky_and_the_village_to_the_woods():
    (sky, above), (land, below) = divided(example("castle"), example("starry-night"))
    assert above[:20, 80:].mean() > 0.9 and below[-30:].mean() > 0.99
    assert sky[:45, 50:].mean() > 0.9 and land[-20:].mean() > 0.9
    np.testing.assert_allclose(above + below, 1, atol=1e-6)


def test_a_face_finds_a_face_wherever_it_is(photo):
    face, region = divided(np.asarray(photo), np.asarray(photo)[:, ::-1][:100].copy())[0]
    assert region[26:36, 64:76].min() > 0.9 and face[26:36, 84:96].mean() > 0.9 and face.mean() < 0.15


def test_a_style_with_no_counterparts_stays_whole():
    assert divided(example("castle"), np.full((64, 64, 3), 90, np.uint8) * np.eye(64, dtype=np.uint8)[..., None]) == [
        (None, None)
    ]


def test_each_style_stays_under_its_mask():
    left = np.tile(np.arange(144) < 72, (96, 1)).astype(np.float32)
    _, regions = zip(*divided(example("castle"), *[example("starry-night")] * 2, regions=[left, 1 - left]), strict=True)
    np.testing.assert_allclose([sum(regions[:2]), sum(regions[2:])], [left, 1 - left], atol=1e-6)


@pytest.mark.parametrize("params", [{"method": "gatys"}, {"method": "mrf"}, {"method": "mrf", "matching": "patches"}])
def test_a_dark_sky_is_painted_on_the_sky_though_the_photos_is_light(params):
    castle = example("castle")
    night = (castle[:, ::-1] * np.linspace(-0.8, 3, 96).clip(0.3, 2)[:, None, None]).clip(0, 255).astype(np.uint8)
    plain, alike = (np.asarray(stylize(castle, night, steps=2, like_to_like=like, **params)) for like in (False, True))
    assert alike[:20, 80:].mean() < 70 < 100 < plain[:20, 80:].mean()


@pytest.mark.parametrize("like", [False, True])
def test_only_it_needs_the_backbone(painting, like):
    assert (DINO.files[0] in Stylizer(painting, method="mrf", like_to_like=like).plan.downloads) == like
