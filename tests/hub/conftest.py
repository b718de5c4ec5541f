import io
from types import SimpleNamespace

import pytest
import standin
import torch
import upstream
from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http

from stylehub import hub
from stylehub.cli import main
from stylehub.hub import catalogue, convert, remote


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Conversions go to a scratch cache, and relative names to a scratch folder."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.delenv(catalogue.ACCOUNT_VARIABLE, raising=False)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    remote._fetched.cache_clear()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The real client, with an empty cache and no token, pointed at a stand-in. It reads its variables at import."""
    server = standin.Hub()
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(file_download, "time", SimpleNamespace(sleep=lambda seconds: None))  # between retries
    monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=lambda seconds: None))
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    yield server
    server.stop()


@pytest.fixture
def signed_in(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", standin.TOKEN)


@pytest.fixture
def pickled():
    def dump(content, **settings):
        torch.save(content, buffer := io.BytesIO(), **settings)
        return buffer.getvalue()

    return dump


@pytest.fixture
def checkpoint(tmp_path):
    """A small CycleGAN generator, as its authors' code saves one."""
    torch.save(upstream.seeded(upstream.resnet, 4, 2).state_dict(), tmp_path / "latest_net_G.pth")
    return tmp_path / "latest_net_G.pth"


@pytest.fixture
def model(tmp_path, checkpoint, photo):
    card, tensors = convert.read([checkpoint], "Mine")
    model = hub.save_model(tmp_path / "mine", card.model_copy(update={"license": "mit"}), tensors)
    photo.save(model.folder / "sample.jpg")
    return model


@pytest.fixture
def cli(capsys):
    """Run a command, check its exit status, and return all that it printed."""

    def run(*words, status=0):
        capsys.readouterr()
        code = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run
