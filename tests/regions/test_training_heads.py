"""`stylehub train regions`, and the probe that completes its labels."""

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from stylehub import ModelError, cli, select, stylize
from stylehub.training.region_probe import discriminant

ASTRONAUT = data.astronaut()[:256, 96:352]


def test_the_discriminant_scores_the_means_0_and_1_and_ignores_a_noisy_axis():
    noise = torch.randn(2, 4000, 40, generator=torch.Generator().manual_seed(0)) * torch.tensor([30.0] + [1] * 39)
    no, yes = noise[0], noise[1] + 1
    weights, offset = discriminant(no, yes)
    assert [float((one @ weights + offset).mean()) for one in (no, yes)] == pytest.approx([0, 1], abs=1e-4)
    assert weights[0] < 0.2 * weights[1:].mean()


@pytest.mark.filterwarnings("ignore:cov")  # these few views have too few eyes to learn from
def test_trained_heads_are_a_model_folder_that_select_takes(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    rows, columns = np.indices((256, 256))
    person = np.hypot(rows - 130, (columns - 128) * 1.5) < 120
    pictures = {"s/images/a": ASTRONAUT, "s/masks/a": np.where(person, 1, 120), "p/a": ASTRONAUT}
    for name, pixels in (pictures | {"p/mattes/a": person * 255, "n/a": data.coffee()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(f"{name}.png")
    points = np.repeat([(106, 88), (150, 90), (128, 125), (106, 100), (150, 103), (127, 146)], (5, 5, 9, 6, 6, 18), 0)
    (tmp_path / "p/landmarks.csv").write_text(",".join(["a.png", *map(str, points.ravel())]))
    words = "train regions --scenes s --portraits p --nobody n --views 12 --crop 128 --steps 60 -o heads"
    assert cli.main(words.split()) == 0
    mask = np.asarray(select(ASTRONAUT, "person", model="heads")) > 127
    assert mask[person].mean() > mask[~person].mean() + 0.3
    with pytest.raises(ModelError, match="regions"):
        stylize(photo, "./heads")
