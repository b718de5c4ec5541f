"""Short seeded runs of `stylehub train`."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch.utils._python_dispatch import TorchDispatchMode

import stylehub
from stylehub import cli, hub, stylize
from stylehub.hub import vgg
from stylehub.inference import to_tensor
from stylehub.training import loop, losses, options, sampling, sketches
from stylehub.training.cyclegan import CycleGan
from stylehub.training.johnson import Johnson
from stylehub.training.run import Run
from stylehub.training.wct import Wct

EXAMPLES = Path(stylehub.__file__).parent / "examples"
PHOTOS = ["castle", "river", "mountains", "red-panda"]
SMALL = ["--crop", "64", "--batch", "2"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for name in ("photos", "red", "negative", "pairs", "people", "people/mattes"):
        (root / name).mkdir()
    Image.open(EXAMPLES / "astronaut.jpg").resize((96, 96)).save(root / "people/astronaut.jpg")
    Image.new("L", (96, 96), "white").save(root / "people/mattes/astronaut.png")
    for name in PHOTOS:
        photo = Image.open(EXAMPLES / f"{name}.jpg").resize((96, 96))
        photo.save(root / "photos" / f"{name}.jpg")
        ImageOps.colorize(photo.convert("L"), "#600000", "#ffb090").save(root / "red" / f"{name}.png")
        ImageOps.invert(photo).save(root / "negative" / f"{name}.png")
        Image.fromarray(np.hstack([ImageOps.invert(photo), photo])).save(root / "pairs" / f"{name}.png")
    return root


@pytest.fixture
def train(folders, tmp_path, monkeypatch):
    monkeypatch.chdir(folders)

    def run(*words, steps, out="mine", status=0):
        assert cli.main(["train", *map(str, words), *SMALL, "--steps", str(steps), "-o", str(tmp_path / out)]) == status
        return tmp_path / out

    return run


def redness(picture):
    red, _, blue = np.asarray(picture, float).mean((0, 1))
    return red - blue


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


JOHNSON = ["johnson", "--style", "red/castle.png", "--data", "photos", "--style-size", "96"]
CYCLEGAN = ["cyclegan", "--source", "photos", "--target", "red"]
WCT = ["wct", "--styles", "red", "--data", "photos"]
L1_PAIRS = ["pix2pix", "--pairs", "pairs", "--adversarial", "0", "--perceptual", "0"]


def test_johnson_learns_its_painting(train, folders):
    model = train(*JOHNSON, "--start-from", "starry-night", "--layout", "0.2", steps=30)
    photo = Image.open(folders / "photos/castle.jpg")
    assert redness(stylize(photo, "starry-night")) < -20
    assert redness(stylize(photo, model)) > 15
    assert list(model.with_name("mine-training").glob("step-*.jpg"))


def test_johnson_starts_from_the_nearest_bundled_model(train):
    model = train("johnson", "--style", EXAMPLES / "great-wave.jpg", "--style-size", "256", steps=1)
    mine, theirs = (hub.resolve(name).load().down[1].weight for name in (model, "great-wave"))
    assert (mine - theirs).abs().max() < 0.01


def test_cyclegan_learns_both_ways(train, folders):
    model = train(*CYCLEGAN, "--photographic", "--colour", "0", steps=40)
    photo, red = Image.open(folders / "photos/castle.jpg"), Image.open(folders / "red/castle.png")
    assert redness(stylize(photo, model)) > redness(photo) + 20
    assert redness(stylize(red, model.with_name("mine-reverse"))) < redness(red) - 10


def test_cyclegan_goes_on_from_a_bundled_season(train):
    model = train(*CYCLEGAN, "--photographic", "--start-from", "winter", steps=1)
    assert hub.resolve(model).card.architecture == hub.resolve("winter").card.architecture


def test_outlines_go_into_the_card_of_the_way_there_alone(train):
    model = train(*CYCLEGAN, "--outlines", "0.5", steps=1)
    assert [hub.resolve(one).card.outlines for one in (model, model.with_name("mine-reverse"))] == [0.5, 0]


@pytest.mark.parametrize(
    "words",
    [[*L1_PAIRS, "--direction", "right-to-left"], ["pix2pix", "--source", "photos", "--target", "negative"]],
    ids=["side by side", "two folders"],
)
def test_pix2pix_learns_its_mapping(train, folders, words):
    photo = Image.open(folders / "photos/river.jpg")
    result = stylize(photo, train(*words, steps=35))
    assert np.corrcoef(np.ravel(photo.convert("L")), np.ravel(result.convert("L")))[0, 1] < -0.7


@pytest.mark.parametrize("kept", [False, True])
def test_pix2pix_keeps_its_starting_palettes_if_asked(train, kept):
    model = train(*L1_PAIRS, "--start-from", "facades", *["--keep-palettes"] * kept, steps=1)
    assert torch.equal(*(hub.resolve(one).load().palettes for one in (model, "facades"))) == kept


def test_wct_learns_to_decode(train, folders, monkeypatch):
    monkeypatch.setattr("stylehub.training.wct._INVERSION_SHARE", 0.9)  # so short a run has time for little else
    model = train(*WCT, steps=20)
    torch.manual_seed(0)
    recipe = Wct(options.Wct(crop=64, batch=2), torch.device("cpu"), [folders / "red"], [folders / "photos"])
    batch = recipe.batch_of(sampling.seeded(7))
    before = recipe(batch, "inversion")[0]
    recipe.networks[0] = hub.resolve(model).load()
    assert recipe(batch, "inversion")[0] < before / 2
    assert redness(stylize(folders / "photos/castle.jpg", folders / "red/river.png", model=model)) > 40


def test_a_killed_run_resumes_to_the_same_weights(train, monkeypatch):
    unbroken, advance = train(*JOHNSON, "--start-from", "scratch", steps=4, out="unbroken"), Run.advance

    def killed(run):
        if run.step == 2:
            raise KeyboardInterrupt
        advance(run)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(Run, "advance", killed)
        halfway = weights(train(*JOHNSON, "--start-from", "scratch", steps=4, status=130))
    assert weights(train(*JOHNSON, "--start-from", "scratch", steps=4)) == weights(unbroken) != halfway


def test_another_run_never_overwrites_a_model(train, capsys):
    model = train(*L1_PAIRS, steps=1)
    before = weights(model)
    train(*L1_PAIRS, "--seed", "1", steps=2, status=1)
    assert "different seed" in capsys.readouterr().err
    shutil.rmtree(model.with_name("mine-training"))
    train(*L1_PAIRS, steps=2, status=1)
    assert "already holds" in capsys.readouterr().err
    assert weights(model) == before


def test_an_unreadable_picture_is_named_and_skipped(train, folders, tmp_path, caplog):
    pairs = shutil.copytree(folders / "pairs", tmp_path / "private-folder")
    (pairs / "broken.jpg").write_bytes(b"not a picture")
    model = hub.resolve(train("pix2pix", "--pairs", pairs, steps=1))
    assert "broken.jpg" in caplog.text
    assert str(tmp_path) not in model.card.command


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pix2pix"], "Give one of"),
        (["pix2pix", "--pairs", "nowhere"], "no pictures"),
        ([*JOHNSON, "--start-from", "monet"], "cannot start"),
    ],
)
def test_bad_input_is_a_sentence(train, capsys, words, message):
    assert not train(*words, steps=1, status=1).exists()
    assert message in capsys.readouterr().err


def test_two_processes_train_one_model(train, folders, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    launch = ["torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", port]
    words = ["stylehub", "train", *L1_PAIRS, *SMALL, "--steps", "25", "-o", str(tmp_path / "two")]
    environment = {"ACCELERATE_USE_CPU": "1", "OMP_NUM_THREADS": "1", "PYTHONPATH": str(EXAMPLES.parents[1])}
    command = [sys.executable, "-m", *launch, "-m", *words]
    subprocess.run(command, cwd=folders, env=os.environ | environment, check=True, timeout=200)
    two, one = (hub.resolve(model).load().down[1].weight for model in (tmp_path / "two", train(*L1_PAIRS, steps=25)))
    assert (two - one).abs().mean() > 1e-4  # the second process's pictures counted
    negative = Image.open(folders / "negative/river.png")
    assert np.corrcoef(np.ravel(negative), np.ravel(stylize(negative, tmp_path / "two")))[0, 1] < -0.5


def test_a_derived_sketch_follows_the_paintings_edge():
    painting = np.full((256, 256, 3), 200, np.uint8)
    painting[150:] = 40, 90, 30
    ink = sketches.sketch(sketches.rank_contours(painting), sampling.seeded(0))[..., 0] < 128
    assert ink[138:162].any(0).mean() > 0.9
    assert not ink[:130].any()


def test_a_finished_run_keeps_the_users_edits(train):
    model = train(*JOHNSON, "--title", "First", steps=1)
    card, sample = model / "README.md", model / "sample.jpg"
    assert Image.open(sample).size == stylize(EXAMPLES / "castle.jpg", model, size=512).size  # no training picture
    edits = {"Trained for": "My words. Trained for", "A johnson model": "A fine model", "---\n": "---\nlanguage: pt\n"}
    for old, new in edits.items():
        card.write_text(card.read_text().replace(old, new, 1))
    sample.write_bytes(b"my own")
    before = weights(model)
    train(*JOHNSON, "--title", "Second", "--license", "mit", steps=2)
    assert all(new in card.read_text() for new in edits.values()) and sample.read_bytes() == b"my own"
    assert weights(model) != before and stylehub.load(model)
    card.write_text(card.read_text().replace("title: Second", "title: Third"))
    train(*JOHNSON, "--title", "Second", steps=2)
    assert (hub.resolve(model).card.title, hub.resolve(model).card.license) == ("Third", "mit")
    train(*JOHNSON, "--sample", "photos/river.jpg", steps=2)
    assert Image.open(sample).size == (512, 512)


@pytest.mark.parametrize("changed", ["style.png", "photos/river.jpg"])
def test_other_pictures_under_the_same_names_are_another_run(train, folders, tmp_path, capsys, changed):
    shutil.copytree(folders / "photos", tmp_path / "photos")
    shutil.copy(folders / "red/castle.png", tmp_path / "style.png")
    words = ["johnson", "--style", tmp_path / "style.png", "--data", tmp_path / "photos", "--style-size", "96"]
    train(*words, steps=1, out="photos/model")
    train(*words, steps=2, out="photos/model")  # its own pictures in the folder do not count
    ImageOps.mirror(Image.open(tmp_path / changed)).save(tmp_path / changed)
    train(*words, steps=2, out="photos/model", status=1)
    assert "different content of" in capsys.readouterr().err


@pytest.mark.parametrize("words", [JOHNSON, L1_PAIRS, CYCLEGAN, WCT], ids=lambda words: words[0])
def test_a_state_of_the_first_release_resumes(train, first_release, tmp_path, words):
    first_release("train", *words, "--start-from", "scratch", *SMALL, "--steps", 2, "-o", tmp_path / "mine")
    sample, before = (tmp_path / "mine/sample.jpg").read_bytes(), hub.resolve(tmp_path / "mine")
    start = torch.nn.utils.parameters_to_vector(before.load().parameters())
    model = train(*words, "--start-from", "scratch", steps=3)
    assert torch.load(tmp_path / "mine-training/state.pt")["step"] == 3
    assert hub.resolve(model).card.architecture == before.card.architecture
    assert 0 < (torch.nn.utils.parameters_to_vector(hub.resolve(model).load().parameters()) - start).abs().max() < 0.02
    assert (model / "sample.jpg").read_bytes() == sample


def test_a_full_disk_is_a_sentence(train, small_disk, tmp_path):
    done = small_disk(100_000, "train", *L1_PAIRS, *SMALL, "--steps", 1, "-o", tmp_path / "mine")
    assert done.returncode == 1 and "cannot be saved" in done.stderr and "Traceback" not in done.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_label_maps_make_a_model_that_can_be_drawn_for(train, folders, tmp_path):
    (tmp_path / "maps").mkdir()
    for index, name in enumerate(PHOTOS):
        labels = Image.new("RGB", (256, 256), "#0030ff")
        labels.paste("#ffee00", (20 * index, 40, 120, 130))
        labels.save(tmp_path / "maps" / f"{name}.jpg", quality=90)
    card = hub.resolve(train("pix2pix", "--source", tmp_path / "maps", "--target", "photos", steps=1)).card
    found = [list(bytes.fromhex(colour[1:])) for colour in card.palette.values()]
    assert card.input == "labels" and np.abs(np.subtract(found, [(0, 48, 255), (255, 238, 0)])).max() < 4
    assert hub.resolve(train(*L1_PAIRS, steps=1, out="other")).card.input == "photo"


def test_matching_is_least_for_the_painting_itself_and_no_better_for_one_calm_corner():
    def features(picture):
        return vgg.load(torch.device("cpu"))(to_tensor(np.array(picture.resize((128, 96)))), losses.LAYERS)

    painting = Image.open(EXAMPLES / "great-wave.jpg")
    torch.manual_seed(0)
    loss = losses.MatchingLoss(features(painting))
    others = painting.crop((painting.width - 40, 0, painting.width, 30)), Image.open(EXAMPLES / "castle.jpg")
    assert all(loss(features(painting)) < 0.3 * loss(features(other)) for other in others)


class HostTraffic(TorchDispatchMode):
    """Collects the operations that on a GPU would copy from the host or wait for a value."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.overloadpacket.__name__ in ("lift_fresh", "_local_scalar_dense", "nonzero"):
            self.found.add(str(function))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("kind", ["colour", "painter", "seasons", "optimal", "zca", "fine"])
def test_a_step_can_be_recorded_as_a_cuda_graph(folders, kind):
    cpu, data = torch.device("cpu"), [folders / "photos"]
    if kind == "colour":
        settings = options.Johnson(crop=64, batch=2, colour=8, wash=0.4, loose=True, follow=1, start_from="scratch")
        recipe = Johnson(settings, cpu, folders / "red/castle.png", data, data)
    elif kind in ("painter", "seasons"):
        settings = options.CycleGan(crop=64, batch=2, exchange=1, photographic=kind == "seasons")
        recipe, kind = CycleGan(settings, cpu, data, [folders / "red"], data, [folders / "people"]), (0, 1)
    else:
        recipe = Wct(options.Wct(crop=64, batch=2), cpu, [folders / "red"], data, data)
    batch = recipe.batch_of(sampling.seeded(0))
    with HostTraffic() as traffic:
        loss, _ = recipe(batch, kind)
        loss.backward()
    assert loss.isfinite() and not traffic.found
