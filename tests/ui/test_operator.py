"""A server with the operator's own models and limits."""

import os
import shutil
import time

import pytest
from app_process import ROOT, running, until
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect
from visitor import results, status, tab

from stylehub.errors import ParameterError
from stylehub.hub import Card
from stylehub.server.limits import Limits

HOSTILE = "<img src=x onerror=alert(1)> ${1+1} {{markup}} `x` **b**"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    readme = shutil.copytree(ROOT / "model_cards" / "udnie", folder / "mine") / "README.md"
    texts = dict.fromkeys(["title", "summary", "credit", "text"], HOSTILE)
    texts["text"] += " [link](javascript:alert(1)) ![picture](http://127.0.0.1:9/picture.png)"
    readme.write_text(Card.read(readme).model_copy(update=texts).markdown())
    limits = {"STYLEHUB_UPLOAD_MB": "0.5", "STYLEHUB_JOB_SECONDS": "1", "STYLEHUB_VIDEO_FRAMES": "30"}
    with running(folder, STYLEHUB_MODELS=f"{readme.parent}, monet", **limits) as app:
        yield app
    assert not list((folder / "cache").glob("stylehub-*")), "Stopping the server deletes its files."


@pytest.fixture
def predict(own, files):
    client = own.client()
    yield lambda **call: client.predict(**{"content": handle_file(files[0]), "api_name": "/stylize"} | call)
    client.close()


def test_only_listed_models_can_be_used(predict):
    assert Image.open(predict(model="mine")).size == (160, 128)
    with pytest.raises(AppError, match="Choose from: mine, monet"):
        predict(model="udnie")


def test_a_large_upload_is_refused(predict, tmp_path):
    Image.new("RGB", (500, 500)).save(tmp_path / "large.bmp")
    with pytest.raises(ValueError, match="maximum file size"):
        predict(content=handle_file(tmp_path / "large.bmp"), model="mine")


def test_a_job_past_its_time_is_stopped(predict, files):
    with pytest.raises(AppError, match="limit of 1 seconds"):
        predict(style=handle_file(files[1]), method="gatys", params={"steps": 5000})


def test_old_uploads_and_results_are_deleted(own, predict):
    predict(model="mine")
    assert own.disk_bytes()
    for path in (own.folder / "cache").glob("*/**/*"):
        os.utime(path, (0, time.time() - 3601))
    until(lambda: not own.disk_bytes(), 30)


def test_a_cards_text_is_shown_as_text(own, visit):
    page = visit(own)
    expect(page.locator(".controls .tile:visible").first).to_have_text(HOSTILE)
    expect(results(page)).to_have_text(HOSTILE)
    tab(page, "Models")
    card = page.locator("#models .card", has_text="mine")
    expect(card.locator("b")).to_have_text(HOSTILE)
    card.locator("summary").click()
    assert card.text_content().count(HOSTILE) == 3 and card.text_content().count("<img src=x onerror") == 4
    assert not page.locator("img[src=x], a[href^=javascript]").count()


def test_a_long_video_is_refused_in_seconds(own, visit):
    expect(status(visit(own, "Video"))).to_contain_text("the server takes up to 2 s. Trim it")


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("STYLEHUB_MEGAPIXELS", "many")
    with pytest.raises(ParameterError, match="megapixels='many'"):
        Limits.from_environment()


def test_the_manual_gives_every_limit():
    manual = (ROOT / "docs" / "app.md").read_text()
    for spec in Limits.specs():
        assert f"| `STYLEHUB_{spec.name.upper()}` | {spec.default:g} |" in manual
