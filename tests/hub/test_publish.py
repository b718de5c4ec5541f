"""Publishing and deploying, with the real client against a local stand-in for the Hub."""

import io
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from app_process import running
from gradio_client import handle_file
from huggingface_hub import SpaceCard, constants
from PIL import Image

from stylehub import stylize
from stylehub.cli import main
from stylehub.hub import backbones, catalogue, vgg
from stylehub.hub.publish import space

ROOT = catalogue.PACKAGE.parent
LOOKS_LIKE_A_TOKEN = "hf_" + "x" * 34
pytestmark = pytest.mark.usefixtures("signed_in")


@pytest.fixture(scope="module")
def vgg_file():
    """Of wider scope, so that it is fetched before the client is pointed at the stand-in."""
    return vgg.FILES["vgg16"].fetch()


def test_train_publish_fetch_gives_the_same_pixels(server, cli, photo, painting, vgg_file):
    Path("photos").mkdir()
    photo.save("photos/photo.png")
    painting.save("painting.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vgg.FILES, "vgg16", SimpleNamespace(fetch=lambda: vgg_file))
        budget = "--steps", 2, "--batch", 1, "--crop", 64, "--style-size", 64, "--start-from", "scratch"
        cli("train", "johnson", "--style", "painting.png", "--data", "photos", "-o", "trained", *budget)
    assert f"{server.url}/owner/trained" in cli("publish", "trained", "owner/trained")
    assert stylize(photo, "hf://owner/trained") == stylize(photo, "trained") != photo


def test_only_the_models_own_files_are_published(server, cli, model):
    (model.folder / ".env").write_text("SECRET=1")
    (model.folder / "notes.txt").write_text("Private")
    cli("publish", model.folder, "owner")
    names = {"README.md", "model.safetensors", "sample.jpg"}
    repo = server.repos["owner/stylehub-mine"]
    assert repo.at() == {".gitattributes": b""} | {name: (model.folder / name).read_bytes() for name in names}
    model.sample.unlink()
    cli("publish", model.folder, "owner", "--private")
    assert (repo.at().keys(), repo.settings["visibility"]) == (names - {"sample.jpg"} | {".gitattributes"}, "private")


def test_the_published_catalogue_can_replace_the_bundled_one(server, cli, photo, painting, monkeypatch):
    def results():
        return [stylize(photo, style) for style in (painting, "starry-night", "monet", "facades")]

    bundled = results()
    monkeypatch.setenv(catalogue.ACCOUNT_VARIABLE, "owner")
    cli("publish", "--all", "owner")
    assert server.repos.keys() == {f"owner/stylehub-{name}" for name in catalogue.names()}
    assert server.repos["owner/stylehub-candy"].at().keys() == {".gitattributes", "README.md"}
    assert results() == bundled
    assert server.downloads().count("model.safetensors") == 4


def test_a_dry_run_lists_the_files_and_sends_nothing(server, cli, model):
    assert "model.safetensors" in cli("publish", model.folder, "owner/repo", "--dry-run")
    assert "owner/stylehub-candy" in cli("publish", "--all", "owner", "--dry-run")
    listing = cli("deploy", "owner/app", "--dry-run")
    assert all(part in listing for part in ("app.py", "sdk: gradio", "hardware zero-a10g"))
    assert server.requests == []


def test_what_is_wrong_is_refused_before_anything_is_sent(server, cli, model, checkpoint):
    assert "cannot name a repository" in cli("publish", model.folder, "owner/bad name", status=1)
    assert "cannot name a repository" in cli("deploy", "owner", status=1)
    assert "owner alone" in cli("publish", "--all", "owner/repo", status=1)
    assert "stylehub import" in cli("publish", checkpoint, "owner", status=1)
    for change, message in [
        ({"license": "MIT Licence"}, "refuse the licence"),
        ({"command": f"train --token {LOOKS_LIKE_A_TOKEN}"}, "access token"),
        ({"license": "other"}, "license_name"),
        ({"sha256": "0"}, "checksum"),
    ]:
        (model.folder / "README.md").write_text(model.card.model_copy(update=change).markdown())
        assert message in cli("publish", model.folder, "owner", status=1)
    assert server.requests == []


def test_a_failed_upload_says_why(server, cli, model, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in cli("publish", model.folder, "owner", status=1)
    server.status = 402
    assert "may have two on ZeroGPU" in cli("deploy", "owner/app", status=1)
    server.stop()
    assert "Check the connection" in cli("publish", model.folder, "owner", status=1)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE" in cli("publish", model.folder, "owner", status=1)


@pytest.fixture
def checkout():
    """The working folder as a copy of what deploying reads, without the models."""
    shutil.copytree(ROOT / "stylehub", "stylehub", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("app.py", "requirements.txt", "space.yaml"):
        shutil.copy(ROOT / name, name)


def replace_in(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_deploy_sends_the_settings_and_nothing_private(server, cli, checkout):
    planted = [".env", "token", "stylehub/.env", "stylehub/.secret.py", "stylehub/key.pem", "stylehub/examples/.env"]
    planted += ["tests/photo.jpg", "model_cards/mine/optimizer.pt", "runs/1/README.md", "helper.py"]
    for name in planted:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("PLANTED")
    cli("deploy", "owner/app", "--private")
    repo = server.repos["spaces/owner/app"]
    assert [repo.settings[key] for key in ("sdk", "hardware", "visibility")] == ["gradio", "zero-a10g", "private"]
    assert b"PLANTED" not in repo.at().values()
    assert not any("training" in name or "space.yaml" in name for name in repo.at())
    front, settings = SpaceCard(repo.at()["README.md"].decode()).data.to_dict(), space.Space.read(Path("space.yaml"))
    assert front == settings.model_dump(exclude={"hardware", "variables"}) | {"sdk": "gradio", "app_file": "app.py"}

    repo.commit(repo.at() | {"stylehub/methods/retired.py": b"", "packages.txt": b"ffmpeg"})
    replace_in("space.yaml", "hardware: zero-a10g", "hardware: t4-small")
    replace_in("space.yaml", "variables: {}", "variables: {STYLEHUB_MODELS: monet}")
    cli("deploy", "owner/app")
    assert "packages.txt" in repo.at() and "stylehub/methods/retired.py" not in repo.at()
    assert repo.settings["hardware"] == "t4-small"
    assert repo.settings["variables"] == [{"key": "STYLEHUB_MODELS", "value": "monet"}]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("space.yaml", "short_description: ", "short_description: " + "long " * 12, "60 characters"),
        ("space.yaml", '"3.12.12"', "3.10", "python_version"),
        ("space.yaml", '"3.12.12"', '"3.14"', "ZeroGPU needs"),
        ("space.yaml", "hardware: zero-a10g", "hardware: h9000", "t4-small"),
        ("space.yaml", "title:", "titel:", "title"),
        ("space.yaml", "title:", "[title:", "not valid YAML"),
        ("space.yaml", 'sdk_version: "6', 'sdk_version: "5', "Make them agree"),
        ("space.yaml", "variables: {}", "variables: {HF_TOKEN: abc}", "Make it a secret"),
        ("requirements.txt", "numpy", "-e .\nnumpy", "cannot install the line"),
        ("app.py", "import serve", f"import serve  # {LOOKS_LIKE_A_TOKEN}", "app.py holds a Hub access token"),
    ],
)
def test_a_space_that_would_not_build_or_would_leak_is_refused(server, cli, checkout, name, old, new, message):
    replace_in(name, old, new)
    assert message in cli("deploy", "owner/app", status=1)
    assert server.requests == []


def test_a_link_is_never_followed_into_a_space(cli, checkout):
    Path("../private.txt").write_text("Private")
    Path("stylehub/examples/holiday.jpg").symlink_to(Path("../private.txt").resolve())
    assert "is a link" in cli("deploy", "owner/app", status=1)


def test_the_space_preloads_the_files_that_the_code_asks_for():
    lines = map(str.split, space.Space.read(ROOT / "space.yaml").preload_from_hub)
    preloaded = {(repo, name, revision) for repo, names, revision in lines for name in names.split(",")}
    asked = [vgg.FILES["vgg16"], *backbones.DINO.files, *backbones.SAM.files]
    assert preloaded == {(file.repo, file.filename, file.revision) for file in asked}


def test_the_deployed_files_serve_the_app_by_themselves(server, cli, tmp_path, photo):
    cli("deploy", "owner/app")
    folder = tmp_path / "space"
    for name, data in server.repos["spaces/owner/app"].at().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    photo.save("me.png")
    with running(folder, folder / "app.py", PYTHONPATH=str(folder), HF_HUB_OFFLINE="1") as app:
        result = app.client().predict(content=handle_file("me.png"), model="monet", api_name="/stylize")
    assert Image.open(result).tobytes() == stylize(photo, "monet").tobytes()


def test_a_card_that_the_hub_refuses_leaves_no_repository(server, cli, model):
    (model.folder / "README.md").write_text(model.card.model_copy(update={"license": "not-a-licence"}).markdown())
    assert "license is not known" in cli("publish", model.folder, "owner", status=1)
    assert not server.repos


def test_a_dry_run_prints_on_a_terminal_without_emoji(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["deploy", "owner/app", "--dry-run"]) == 0
    assert b"sdk: gradio" in sys.stdout.buffer.getvalue()
