"""What the recipes are shown."""

import numpy as np
import pytest
import torch
from PIL import Image

from stylehub import ParameterError, PictureError
from stylehub.nets.layers import luminance
from stylehub.training import cutouts, losses, options, palettes, sampling
from stylehub.training.cyclegan import CycleGan
from stylehub.training.johnson import Johnson

CPU = torch.device("cpu")


def folder_of(path, **colours):
    path.mkdir()
    for name, colour in colours.items():
        Image.new("RGB", (64, 64), colour).save(path / f"{name}.png")
    return path


def test_mattes_are_not_taken_for_portraits(tmp_path):
    people = folder_of(tmp_path / "people", one="tan")
    folder_of(people / "mattes", one="white")
    assert sampling.files_in(people) == [people / "one.png"]


def test_johnson_can_learn_from_a_part_of_its_painting(tmp_path):
    painting = Image.new("RGB", (200, 100), "blue")
    painting.paste("red", (100, 0, 200, 50))
    painting.save(path := tmp_path / "painting.png")

    def seen(*part):
        return Johnson(options.Johnson(part=part, style_size=200, start_from="scratch"), CPU, path).painting

    np.testing.assert_array_equal(seen(0.5, 0, 1, 0.5), np.full((50, 100, 3), (255, 0, 0)))
    with pytest.raises(ParameterError, match="left, top, right, bottom"):
        seen(1, 0, 0.5, 0.5)


def test_a_wash_is_lighter_and_keeps_its_colour():
    photos = 0.1 + 0.4 * torch.rand(2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    washed = losses.thinned(photos, 0.5)
    torch.testing.assert_close(luminance(washed), luminance(photos).sqrt())
    torch.testing.assert_close(washed - luminance(washed), photos - luminance(photos))
    torch.testing.assert_close(losses.thinned(photos, 0), photos)


def test_each_side_is_judged_by_its_pictures_that_are_least_like_the_other(tmp_path):
    summer = folder_of(tmp_path / "summer", lush=(20, 140, 20), dull=(130, 130, 130))
    winter = folder_of(tmp_path / "winter", dull=(130, 130, 130), snowy=(240, 240, 250))
    recipe = CycleGan(options.CycleGan(typical=0.5, crop=64, batch=6, photographic=True), CPU, [summer], [winter])
    summer_inputs, _, *examples = recipe.draw(sampling.seeded(0))
    assert [{tuple(crop[0, 0]) for crop in side} for side in examples] == [{(20, 140, 20)}, {(240, 240, 250)}]
    assert any(crop[..., 0].mean() > 60 for crop in summer_inputs)  # the generator still gets the dull one


def test_cutouts_hold_only_what_the_matte_covers(tmp_path):
    people = folder_of(tmp_path / "people", one="blue")
    with pytest.raises(PictureError, match="needs a matte"):
        cutouts.Cutouts([people])
    portrait, matte = Image.new("RGB", (64, 96), "blue"), Image.new("L", (64, 96))
    portrait.paste("red", (8, 8, 56, 88))
    matte.paste(255, (16, 16, 48, 80))
    portrait.save(people / "one.png")
    matte.save(folder_of(people / "mattes") / "one.png")
    made = cutouts.Cutouts([people])
    batch = sampling.as_batch(sampling.stacked([made.draw(64, sampling.seeded(n)) for n in range(20)]))
    red, _, blue = cutouts.pasted(torch.zeros(20, 3, 64, 64), batch).amax((2, 3)).T
    assert 4 < (red > 0.5).sum() < 16 and blue.max() < 0.05


def test_a_generator_between_photographs_pays_for_changing_people(tmp_path):
    photos = folder_of(tmp_path / "photos", one="green")

    def loss(restraint, opacity):
        torch.manual_seed(0)
        settings = options.CycleGan(crop=64, batch=1, photographic=True, restraint=restraint)
        recipe = CycleGan(settings, CPU, [photos], [photos])
        recipe.networks[0].picture.bias.data += 0.1
        return recipe([*recipe.batch_of(sampling.seeded(0)), torch.full((1, 4, 64, 64), opacity)], (0,))[0].item()

    assert loss(6, 0.0) == loss(0, 0.0)
    assert loss(6, 1.0) > loss(0, 1.0) + 1


@pytest.mark.parametrize("angle", [0, 0.5, 1.2, np.pi / 2, 2.4])
def test_strokes_are_asked_to_follow_contours_and_to_lie_level_in_a_bare_sky(angle):
    def stripes(angle, period):
        y, x = np.indices((64, 64))
        wave = np.sin((y * np.cos(angle) - x * np.sin(angle)) * 2 * np.pi / period)
        return torch.from_numpy(0.5 + 0.3 * wave).float().expand(1, 3, -1, -1)

    along, across = (losses.direction_loss(stripes(a, 8), stripes(angle, 40)) for a in (angle, angle + np.pi / 2))
    assert along < 0.05 and across > 1.95
    bare = losses.direction_loss(stripes(angle, 8), torch.full((1, 3, 64, 64), 0.5))
    assert bare.item() == pytest.approx(1 - np.cos(2 * angle), abs=0.1)


def test_bold_marks_cost_only_where_the_photo_is_bare():
    grain = torch.randn(1, 1, 64, 64, generator=torch.Generator().manual_seed(0)).expand(1, 3, -1, -1)
    bare, faint, bold = (0.5 + depth * grain for depth in (0, 0.02, 0.2))
    assert losses.calm_loss(faint, bare) == 0 and losses.calm_loss(bold, bold) == 0
    assert losses.calm_loss(bold, bare) > 0.05


def test_only_the_colours_that_the_target_lacks_are_exchanged():
    grass, rock, snow = (np.full((6, 6, 3), colour, np.uint8) for colour in ((54, 134, 40), (94, 94, 94), (228,) * 3))
    moves = palettes.exchange([grass, rock], [snow, rock])
    from_grass, from_rock = palettes.exchanged(sampling.as_batch(sampling.stacked([grass, rock])), moves)
    assert from_grass.min() > 0.85
    assert (from_rock - 94 / 255).abs().max() < 0.01
    assert not palettes.exchange([rock], [rock]).any()
