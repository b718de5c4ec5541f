"""The model folder: its card, strict loading, the cache of networks, and the catalogue."""

import contextlib
import gc
import json
import os
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file
from upstream import psnr

import stylehub
from stylehub import ModelError, StyleHubError, hub, methods, models, stylize
from stylehub.hub import catalogue, folders
from stylehub.inference import as_batch, generate, to_pixels, to_tensor
from stylehub.nets.layers import NOISE_PLANES, NOISE_STRIDE, seeded_noise

CPU = torch.device("cpu")
FORMAT_1 = Path(__file__).parent / "format_1"


def edit(model, old, new):
    card = model.folder / "README.md"
    assert old in card.read_text()
    card.write_text(card.read_text().replace(old, new))


def network_picture(model, picture):
    """The network alone, so that tuning a method's defaults does not disturb the test."""
    network, rgb = model.load().requires_grad_(False), np.array(picture)
    if model.method != "wct":
        return to_pixels(generate(network, as_batch(rgb), seeded_noise(0), 0))
    noise = torch.ones(1, NOISE_PLANES, *(side // NOISE_STRIDE for side in rgb.shape[:2]))
    return to_pixels(network.restyle(to_tensor(rgb), lambda _, features, __: features, range(1, 6), noise))


@pytest.mark.parametrize("method", ["johnson", "pix2pix", "wct", "cyclegan"])
def test_folders_written_in_format_1_keep_opening_and_keep_their_pictures(method):
    """Once format 1 is released these folders must never be written again: users hold others like them."""
    folder, picture = FORMAT_1 / method, Image.open(FORMAT_1 / "input.png")
    model = hub.resolve(folder)
    assert (model.card.format, model.method) == (1, method)
    assert psnr(network_picture(model, picture), Image.open(FORMAT_1 / f"{method}.png")) > 50
    style, params = (picture.rotate(90), {"model": folder}) if method == "wct" else (folder, {})
    assert stylize(picture, style, **params).size == picture.size


def test_weights_that_have_lost_their_card_say_so(photo):
    shutil.copytree(FORMAT_1 / "johnson", "lost", ignore=shutil.ignore_patterns("README.md"))
    with pytest.raises(ModelError, match=r"no model card \(README.md\)"):
        stylize(photo, "lost")


def test_a_card_keeps_any_text_and_the_hub_client_reads_it(tmp_path):
    words = st.lists(st.sampled_from([*"ab é<>&*!:#'\"{\t", "\n", "\n---\n"]), max_size=12).map("".join)

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(words, words, st.dictionaries(words, st.floats(0, 1), max_size=2))
    def check(title, text, scores):
        shape = [8, 16]
        architecture = {"name": "generator", "widths": shape, "blocks": shape}
        card = hub.Card(method="johnson", title=title, architecture=architecture, scores=scores, text=text.strip())
        (tmp_path / "README.md").write_text(card.markdown(), "utf-8")
        assert hub.Card.read(tmp_path / "README.md") == card
        assert ModelCard(card.markdown()).data.stylehub["title"] == title

    check()


def test_a_card_survives_a_windows_editor_and_fields_added_later(model):
    edit(model, "  format: 1\n", "  format: 1\n  added_later: true\n")
    card = model.folder / "README.md"
    card.write_bytes(b"\xef\xbb\xbf" + card.read_bytes().replace(b"\n", b"\r\n"))
    assert hub.resolve(model.folder).card == model.card


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "Upgrade stylehub"),
        ("format: 1", "format: one", "bad 'format'"),
        ("  format: 1\n", "", "bad 'format'"),
        ("  title: Mine\n", "", "bad 'title'"),
        ("work_size: 512", "work_size: -3", "bad 'work_size'"),
        ("title: Mine", "title: Mine\n  palette: {wall: 'red;x'}", "bad 'palette.wall'"),
        ("title: Mine", "title: [", "not valid"),
        ("title: Mine", "title: &a Mine\n  credit: *a", "alias"),
        ("title: Mine", "title: !!python/object/apply:os.mkdir [ran]", "not valid"),
        ("official-resnet", "os:mkdir", "no architecture 'os:mkdir'"),
        ("blocks: 2", "blocks: 1000000000", "past the limit"),
        ("blocks: 2", "blocks: two", "architecture is not valid"),
        ("blocks: 2", "blocks: 3", "'model.12.conv_block.1.weight' is missing"),
        ("method: cyclegan", "method: wct", "not one for the method 'wct'"),
        ("sha256: ", "sha256: f", "checksum"),
    ],
)
def test_a_wrong_card_is_an_error_that_names_the_fault(model, old, new, message):
    edit(model, old, new)
    with pytest.raises(ModelError, match=message):
        stylehub.load(model.folder)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("model.4.bias", None, "is missing"),
        ("model.4.bias", torch.zeros(9), r"has shape \(9,\) where \(8,\)"),
        ("model.4.bias", torch.zeros(8, dtype=torch.int32), "holds torch.int32"),
        ("model.4.bias", torch.full((8,), torch.nan), "holds values that are not finite"),
        ("surplus", torch.zeros(1), "does not belong"),
    ],
)
def test_a_wrong_tensor_is_named(model, photo, name, tensor, message):
    tensors = load_file(model.folder / "model.safetensors") | {name: tensor}
    hub.save_model(Path("wrong"), model.card, {key: value for key, value in tensors.items() if value is not None})
    with pytest.raises(ModelError, match=f"'{name}' {message}"):
        stylize(photo, "wrong")


def test_a_corrupt_file_is_noticed_even_after_the_model_has_run(model, photo):
    stylize(photo, model.folder)
    path = model.folder / "model.safetensors"
    whole = path.read_bytes()
    start = 8 + int.from_bytes(whole[:8], "little")
    at = start + json.loads(whole[8:start])["model.7.weight"]["data_offsets"][0]
    for data, message in [
        (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], "is corrupt"),
        (whole[: at + 5], "cut short"),
        (whole[:20], "not a safetensors file"),
        (b"", "not a safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        path.unlink()
        path.write_bytes(data)
        with pytest.raises(ModelError, match=message):
            stylize(photo, model.folder)
    path.unlink()
    with pytest.raises(ModelError, match="are missing"):
        stylize(photo, model.folder)


def test_loading_leaves_the_random_state_alone(model):
    before = torch.get_rng_state()
    model.load()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(("small_bytes", "bound"), [(10**9, folders.SMALL_NETWORKS), (0, folders.LARGE_NETWORKS)])
def test_networks_are_cached_within_a_bound(model, monkeypatch, small_bytes, bound):
    monkeypatch.setattr(folders, "SMALL_BYTES", small_bytes)
    first = weakref.ref(model.network(CPU))
    assert hub.resolve(model.folder).network(CPU) is first()
    for n in range(bound):
        hub.resolve(shutil.copytree(model.folder, f"copy{n}")).network(CPU)
    gc.collect()
    assert first() is None


def test_a_name_that_is_also_on_disk_is_never_guessed(model, photo, painting):
    Path("candy").mkdir()
    painting.save("candy/picture.jpg")
    painting.save("candy.jpg")
    assert hub.resolve("candy").card.source  # a folder of pictures cannot be a style
    assert not hub.names_a_model("candy.jpg")
    with pytest.raises(ModelError, match="holds no model"):
        stylize(photo, "./candy")
    shutil.copytree(model.folder, "candy", dirs_exist_ok=True)
    painting.save("mosaic", "PNG")
    for name in ("candy", "mosaic"):
        with pytest.raises(ModelError, match=f"'./{name}' for yours, or 'catalogue:{name}'"):
            stylize(photo, name)
    assert hub.resolve("./candy").card == hub.resolve(Path("candy")).card == model.card
    assert hub.resolve("catalogue:candy").card.source
    assert stylize(photo, "./mosaic", method="reinhard") == stylize(photo, painting, method="reinhard")


def test_a_card_speaks_only_for_its_own_weights(model, checkpoint, photo, painting):
    shutil.copy(checkpoint, model.folder)
    assert hub.resolve(model.folder / "model.safetensors").card == model.card
    assert hub.resolve(model.folder / checkpoint.name).card.license == "unknown"
    assert not hub.names_a_model(model.sample)
    Path("paintings").mkdir()
    shutil.copy(checkpoint, "paintings")
    with pytest.raises(ModelError, match="Name one checkpoint"):
        stylize(photo, "paintings")


@pytest.mark.parametrize(
    "reference",
    ["", "cand", "catalogue:", "catalogue:../tests", "~nobody-at-all/x.pth", "x" * 5000 + ".pth", "a\0.pth"],
)
def test_an_odd_reference_is_a_model_error(reference):
    with pytest.raises(ModelError):
        hub.resolve(reference)


def test_the_catalogue_has_every_promised_model():
    promised = {
        "wct": "wct",
        "johnson": "starry-night great-wave scream udnie kandinsky engraving "
        "pencil pointillist cubist watercolour impasto gold",
        "cyclegan": "monet vangogh ukiyoe winter summer",
        "pix2pix": "facades sketch",
    }
    bundled = {model.name: model.method for model in models() if model.bundled}
    assert bundled.items() >= {(name, method) for method, names in promised.items() for name in names.split()}
    assert len(models()) == len(catalogue.names())


@pytest.mark.parametrize("model", catalogue.shipped(), ids=lambda model: model.name)
def test_each_catalogue_card_is_complete_and_honest(model):
    card = model.card
    assert card.method in methods.available()
    assert card.summary
    assert card.training_data
    assert card.license != "unknown"
    if model.bundled:
        assert card.tested and card.command and card.scores and model.sample
        model.load()
    else:
        assert card.credit and [path.name for path in model.folder.iterdir()] == ["README.md"]
        assert card.tested or ("Not run by this project" in card.text and "not run" in repr(model))


def test_the_models_command_shows_cards_as_text(cli, model):
    listing = cli("models")
    assert all(f"\n{entry.name} " in listing for entry in models())
    assert [entry["name"] for entry in json.loads(cli("models", "--json"))] == [entry.name for entry in models()]
    card = model.card.model_copy(update={"title": "\x1b[2J<b>", "scores": {"layout": 0.4567}})
    (model.folder / "README.md").write_text(card.markdown())
    shown = cli("models", model.folder)
    assert "\x1b" not in shown
    assert all(part in shown for part in ("<b>", "layout 0.457", "mit", " kB", str(model.sample), model.snippet))
    assert "Did you mean 'candy'" in cli("models", "cand", status=1)


def test_a_snippet_runs_whatever_the_folder_is_called(model, photo):
    photo.save("me.jpg")
    exec(hub.resolve(shutil.copytree(model.folder, 'it\'s "mine"')).snippet)
    assert Image.open("result.png").size == photo.size


def test_listing_models_loads_neither_torch_nor_the_hub_client():
    code = "import stylehub, sys; stylehub.models(); print({'torch', 'huggingface_hub'} & set(sys.modules))"
    environment = os.environ | {"PYTHONPATH": str(catalogue.PACKAGE.parent)}
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=environment) == "set()\n"


def test_spaces_after_the_dashes_do_not_matter(model):
    edit(model, "---\n", "--- \t\n")
    assert hub.resolve(model.folder).card == model.card


def test_any_bytes_as_a_card_give_a_picture_or_our_own_error(model):
    path = model.folder / "README.md"
    whole = path.read_bytes()
    values = st.sampled_from(
        [*b"null [] {} [[1]] {1:2} -1 .nan 1e999 2001-01-01 \xff".split(), b"!!bool x", b"!!set {a}"]
    )
    lines = whole.splitlines()
    revalued = st.builds(
        lambda line, value: whole.replace(line, line.partition(b":")[0] + b": " + value), st.sampled_from(lines), values
    )
    spliced = st.builds(lambda at, junk: whole[:at] + junk + whole[at + 3 :], st.integers(0, len(whole)), st.binary())

    @settings(derandomize=True, deadline=None, max_examples=150)
    @given(st.binary() | revalued | spliced)
    def check(data):
        path.write_bytes(data)
        with contextlib.suppress(StyleHubError):
            assert stylize(np.eye(8), model.folder).size == (8, 8)

    check()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["", "catalogue:", "~", "./", "monet"]),
    st.binary(max_size=12).map(os.fsdecode),
    st.sampled_from(["", ".pth", "/model.safetensors", "/"]),
)
def test_any_bytes_as_a_reference_give_a_model_or_our_own_error(start, middle, end):
    if (reference := start + middle + end).startswith("/"):
        return
    with contextlib.suppress(StyleHubError):
        assert stylehub.Stylizer(reference).methods[0].takes == "model"
