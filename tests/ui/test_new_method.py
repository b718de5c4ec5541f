"""Registering a method is all that every front needs."""

import runpy

import numpy as np
import pytest
import toy
from app_process import ROOT, running
from gradio_client import handle_file
from PIL import Image
from visitor import download, enter, tile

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
        page = visit(app)
        tile(page, "Poppies").click()
        page.get_by_role("radio", name="Flat toy").check()
        page.get_by_role("button", name="More settings").click()
        enter(page, "number input for Darkening", "7")
        assert len(Image.open(download(page)).getcolors()) == 1
        page.close()
