"""`/stylize` on the real server, through gradio_client."""

import http.server
import re

import httpx
import numpy as np
import psutil
import pytest
from app_process import ROOT, until
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from stylehub import stylize


@pytest.fixture(scope="module")
def client(app):
    client = app.client()
    yield client
    client.close()


@pytest.fixture
def pair(files):
    return {"content": handle_file(files[0]), "style": handle_file(files[1]), "api_name": "/stylize"}


@pytest.fixture
def slow(client, pair):
    """A job that holds the slow lane, and has begun to send previews."""
    job = client.submit(**pair, method="gatys", params={"steps": 5000, "work_size": 96})
    until(job.outputs)
    yield job
    job.cancel()


def same(path, expected):
    return np.array_equal(Image.open(path), expected)


def test_stylize_is_the_only_endpoint(client):
    endpoints = client.view_api(return_format="dict")["named_endpoints"]
    assert list(endpoints) == ["/stylize"]
    names = [parameter["parameter_name"] for parameter in endpoints["/stylize"]["parameters"]]
    assert names == ["content", "style", "model", "method", "mask", "source", "params"]


def test_it_listens_on_loopback_and_sends_no_telemetry(app):
    listening = [one.laddr.ip for one in psutil.Process(app.process.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert httpx.get(f"{app.url}config").json()["analytics_enabled"] is False


@pytest.mark.parametrize("method", [None, "wct", "reinhard", "two-scale"])
def test_it_returns_the_librarys_own_pixels(client, pair, files, method):
    assert same(client.predict(**pair, method=method), stylize(*files, method=method))


def test_a_model_with_a_mask_and_parameters(client, files, tmp_path):
    mask = Image.linear_gradient("L")
    mask.save(tmp_path / "sky.png")
    call = {"model": "monet", "mask": handle_file(tmp_path / "sky.png"), "params": {"strength": 0.7}}
    result = client.predict(content=handle_file(files[0]), **call, api_name="/stylize")
    assert same(result, stylize(files[0], "monet", mask=mask, strength=0.7))


def test_a_blend_and_an_analogy(client, pair, files, painting, tmp_path):
    blend = pair | {"style": [handle_file(path) for path in files], "params": {"weights": [1, 3]}}
    assert same(client.predict(**blend), stylize(files[0], list(files), weights=[1, 3]))
    painting.convert("L").save(tmp_path / "a.png")
    result = client.predict(**pair, method="analogies", source=handle_file(tmp_path / "a.png"))
    assert same(result, stylize(*files, method="analogies", source=tmp_path / "a.png"))


@pytest.mark.parametrize("name", ["turned.jpg", "phone.heic", "deep.png", "clear.png"])
def test_awkward_files_arrive_untouched_and_leave_without_exif(client, pair, files, photo, tmp_path, name):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "a phone"})
    if name == "deep.png":
        photo = Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257)
    if name == "clear.png":
        photo.putalpha(Image.linear_gradient("L").resize(photo.size))
    photo.save(tmp_path / name, exif=exif)
    result = client.predict(**pair | {"content": handle_file(tmp_path / name)}, method="reinhard")
    assert same(result, stylize(tmp_path / name, files[1], method="reinhard"))
    assert not Image.open(result).getexif()


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        ({"style": None}, "either a picture"),
        ({"model": "monet"}, "either a picture"),
        ({"method": "gatis"}, "Did you mean 'gatys'"),
        ({"method": 3}, "no method 3"),
        ({"params": {"strenght": 1}}, "Did you mean 'strength'"),
        ({"params": {"strength": 2}}, "strength=2 is not valid"),
        ({"params": [1]}, "must be a dictionary"),
        ({"params": {"size": 12000}}, "65 megapixels"),
        ({"method": "gatys", "params": {"work_size": 2000}}, "megapixels"),
        ({"style": None, "model": ["monet"] * 5}, "up to 4"),
        ({"style": None, "model": "monett"}, "Did you mean 'monet'"),
        ({"style": None, "model": "hf://someone/something"}, "has no model"),
        ({"style": None, "model": str(ROOT / "model_cards" / "monet")}, "has no model"),
        ({"params": {"model": str(ROOT / "model_cards" / "wct")}}, "cannot go in params"),
        ({"params": {"device": "cpu"}}, "server's to choose"),
        ({"method": "gatys", "params": {"init": str(ROOT / "stylehub/examples/castle.jpg")}}, "one of: content, noise"),
    ],
)
def test_mistakes_come_back_as_sentences(client, pair, change, sentence):
    with pytest.raises(AppError, match=re.escape(sentence)):
        client.predict(**pair | change)


def test_bad_files_are_named_and_do_not_wait_for_the_slow_lane(client, slow, pair, files, tmp_path):
    (tmp_path / "cut.png").write_bytes(files[0].read_bytes()[:4000])
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    for name, sentence in {"cut.png": "cut short", "notes.jpg": "not a picture", "huge.png": "65 megapixels"}.items():
        with pytest.raises(AppError, match=f"{name}.*{sentence}"):
            client.predict(**pair | {"content": handle_file(tmp_path / name)}, method="gatys")


@pytest.mark.parametrize("argument", ["content", "style", "mask", "source"])
def test_a_caller_cannot_name_a_file_on_the_server(app, client, pair, files, argument):
    secret = str(files[0])
    climbing = f"{next((app.folder / 'cache').glob('stylehub-*'))}{'/..' * 12}{secret}"
    for named in (secret, {"path": secret}, {"path": climbing}):
        with pytest.raises(AppError, match="not an uploaded file"):
            client.predict(**pair | {argument: named}, method="analogies")
    if argument in ("mask", "source"):
        with pytest.raises(AppError, match="cannot go in params"):
            client.predict(**pair, method="analogies", params={argument: secret})


def test_the_server_fetches_no_address(client, pair):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as mine:
        address = f"http://127.0.0.1:{mine.server_port}/me.png"
        with pytest.raises(AppError, match="does not fetch addresses"):
            client.predict(**pair | {"content": handle_file(address)})


def test_an_oversized_request_is_refused(app):
    answer = httpx.post(f"{app.url}gradio_api/call/stylize", json={"data": ["x" * 17_000_000]}, timeout=60)
    assert answer.status_code == 413


def test_a_slow_job_streams_previews_lets_fast_ones_by_and_can_be_cancelled(client, slow, pair, files):
    assert Image.open(slow.outputs()[0]).size == (96, 77)
    assert same(client.predict(**pair, method="reinhard"), stylize(*files, method="reinhard"))
    waiting = client.submit(**pair, method="gatys", params={"steps": 2, "work_size": 64})
    assert same(client.predict(**pair, method="histogram"), stylize(*files, method="histogram"))
    assert not slow.done() and not waiting.done()
    slow.cancel()
    assert Image.open(waiting.result(30)).size == (160, 128)


def test_the_manuals_examples_run(app, photo, painting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in {"me.jpg": photo, "art.jpg": painting, "sky.png": Image.linear_gradient("L")}.items():
        picture.save(name)
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks).replace("http://127.0.0.1:7860", app.url), names)
    assert Image.open(names["path"]).size == photo.size


def test_a_mask_may_be_a_name_and_no_other_text(client, pair, files):
    styles = {"style": [pair["style"], handle_file(files[0])], "method": "reinhard"}
    path = client.predict(**pair | styles, mask=["person", handle_file(files[1])])
    assert same(path, stylize(files[0], [files[1], files[0]], method="reinhard", mask=["person", files[1]]))
    with pytest.raises(AppError, match="Did you mean 'sky'"):
        client.predict(**pair, mask="skyy")
