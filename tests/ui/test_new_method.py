"""Registering a method is all that every front needs."""

import runpy

import numpy as np
import pytest
import toy
from app_process import ROOT, running
from gradio_client import handle_file
from PIL import Image
from playwright.sync_api import expect

from stylehub import cli, methods, stylize


@pytest.fixture
def expected(painting):
    methods.register(toy.TOY)
    yield np.max(painting, (0, 1)) - 7
    del methods.available()["toy"]


def test_the_call_the_command_line_and_the_reference(expected, files, tmp_path):
    assert (np.asarray(stylize(*files, method="toy", darkening=7)) == expected).all()
    assert cli.main(["apply", *map(str, files), "-m", "toy", "--darkening", "7", "-o", str(tmp_path / "out.png")]) == 0
    assert (np.asarray(Image.open(tmp_path / "out.png")) == expected).all()
    assert "| `darkening` | int, 0 to 50 |" in runpy.run_path(ROOT / "docs/reference.py")["current_page"]()


def test_the_endpoint_and_the_app(expected, files, tmp_path, visit):
    with running(tmp_path, toy.__file__) as app:
        content, style = map(handle_file, files)
        path = app.client().predict(content, style, method="toy", params={"darkening": 7}, api_name="/stylize")
        assert (np.asarray(Image.open(path)) == expected).all()
        page = visit(app, "Painting")
        page.locator("#painting").get_by_label("Flat toy").check()
        page.locator("#painting").get_by_text("More settings").click()
        page.locator("#painting").get_by_label("number input for Darkening").fill("7")
        page.locator("#painting .tile").first.click()
        expect(page.locator("#painting .status p")).to_contain_text("Done")
        with page.expect_download() as download:
            page.locator("#painting").get_by_text("Download").click()
        assert len(Image.open(download.value.path()).getcolors()) == 1
        page.close()
