"""Fetching, with the real client against a local stand-in for the Hub."""

import hashlib
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import standin
import upstream
from huggingface_hub import constants
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import ModelError, hub, models, stylize
from stylehub.hub import catalogue, convert, remote
from stylehub.hub.cards import Source
from stylehub.hub.download import HubFile

pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture
def published(server, model):
    return server.put("owner/repo", model.folder)


@pytest.fixture
def other(tmp_path, pickled):
    (tmp_path / "other.pth").write_bytes(pickled(upstream.seeded(upstream.resnet, 4, 3).state_dict()))
    return hub.save_model(tmp_path / "other", *convert.read([tmp_path / "other.pth"], "Other"))


def test_every_form_of_reference(server, model, other, published, checkpoint, photo):
    server.put("owner/repo", other.folder, ref="v2")
    server.put("owner/repo", other.folder, ref="refs/pr/2")
    server.put("owner/many", {f"a/b/{path.name}": path.read_bytes() for path in model.folder.iterdir()})
    server.put("spaces/owner/demo", {"checkpoints/latest_net_G.pth": checkpoint.read_bytes()})
    for reference, expected in {
        "owner/repo": model,
        "owner/repo/": model,
        "owner/repo/model.safetensors": model,
        f"owner/repo@{published}": model,
        "owner/repo@v2": other,
        "owner/repo@refs/pr/2/model.safetensors": other,
        "owner/many/a/b": model,
        "spaces/owner/demo@main/checkpoints/latest_net_G.pth": model,
    }.items():
        assert stylize(photo, f"hf://{reference}") == stylize(photo, expected), reference
    fetched = hub.resolve("hf://owner/repo")
    assert (fetched.name, fetched.card, fetched.sample.read_bytes()) == ("repo", model.card, model.sample.read_bytes())


@pytest.mark.parametrize("name", ["starry-night", "wct", "facades", "monet"])
def test_a_model_of_each_method_runs_from_the_hub(server, name, photo, painting):
    def result(model):
        return stylize(photo, painting, model=model) if name == "wct" else stylize(photo, model)

    server.put("owner/repo", folder := catalogue.BUNDLED / name)
    assert result("hf://owner/repo") == result(folder)


@pytest.mark.parametrize("readme", [{}, {"README.md": b"---\nlicense: mit\n---\nA GAN."}])
def test_a_repository_without_our_card_is_imported_and_then_works_offline(server, checkpoint, photo, readme):
    server.put("owner/gan", {"pytorch_model.bin": checkpoint.read_bytes(), **readme})
    assert stylize(photo, "hf://owner/gan") == stylize(photo, checkpoint)
    server.stop()
    assert stylize(photo, "hf://owner/gan") == stylize(photo, checkpoint)


@pytest.mark.parametrize("how", ["offline mode", "down", "failing"])
def test_a_cached_model_works_without_the_hub(server, published, model, photo, monkeypatch, how):
    hub.resolve("hf://owner/repo")
    if how == "offline mode":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    elif how == "down":
        server.stop()
    else:
        server.status = 503
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE" if how == "offline mode" else "could not be reached"):
        stylize(photo, "hf://owner/another")


def test_a_cached_file_at_a_commit_costs_no_request_and_a_branch_one(server, published):
    path = HubFile("owner/repo", "model.safetensors", published).fetch()
    hub.resolve("hf://owner/repo")
    server.requests.clear()
    assert HubFile("owner/repo", "model.safetensors", published).fetch() == path
    hub.resolve(f"hf://owner/repo@{published}")
    assert server.requests == []
    hub.resolve("hf://owner/repo")
    assert [verb for verb, _ in server.requests] == ["HEAD"]


def test_each_failure_has_its_own_error(server, published, model, photo):
    server.put("owner/gated", model.folder)
    server.repos["owner/gated"].gated = True
    server.put("owner/empty", {"README.md": b"Nothing here"})
    server.put("owner/half", {"README.md": (model.folder / "README.md").read_bytes()})
    server.put("owner/swapped", server.repos["owner/repo"].at() | {"model.safetensors": b"something else"})
    for reference, message in {
        "owner/absent": "was not found",
        "owner/gated": "is gated",
        "owner/repo@v9": "no revision 'v9'",
        "owner/repo/absent.pth": "no file 'absent.pth'",
        "owner/empty": "neither a stylehub model card nor",
        "owner/half": "is incomplete",
        "owner/swapped": "is corrupt on the Hub",
        "owner": "not a Hub reference",
        "owner/repo/../../other.pth": "not a Hub reference",
        "owner/repo@..%2F..": "not a Hub reference",
        "own er/repo": "not a Hub reference",
    }.items():
        with pytest.raises(ModelError, match=message):
            stylize(photo, f"hf://{reference}")
    server.status = 403
    with pytest.raises(ModelError, match="refused access"):
        stylize(photo, "hf://owner/repo")


def test_any_reference_raises_only_model_errors(published):
    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.sampled_from(["", "owner/", "owner/repo@", "owner/repo/"]), st.text("ab./@%\\ é\0\n#?", min_size=2))
    def check(start, rest):
        with pytest.raises(ModelError):
            hub.resolve(f"hf://{start}{rest}")

    check()


def test_the_token_opens_a_gated_model(server, published, model, photo, monkeypatch):
    server.repos["owner/repo"].gated = True
    monkeypatch.setenv("HF_TOKEN", standin.TOKEN)
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)


@pytest.mark.parametrize(("fault", "message"), [("cut", "cut short"), ("flipped", "corrupt"), ("huge", "limit")])
@pytest.mark.parametrize("reference", ["hf://owner/repo", "hf://owner/raw/net.pth"])
def test_a_spoiled_download_leaves_nothing_broken(server, published, checkpoint, photo, reference, fault, message):
    server.put("owner/raw", {"net.pth": checkpoint.read_bytes()})
    server.fault = fault
    with pytest.raises(ModelError, match=message):
        stylize(photo, reference)
    server.fault = None
    assert stylize(photo, reference) == stylize(photo, checkpoint)


def test_a_file_that_rots_in_the_cache_is_noticed_and_fetched_again(published, model, photo):
    (hub.resolve("hf://owner/repo").folder / "model.safetensors").write_bytes(b"rotten")
    with pytest.raises(ModelError, match="corrupt"):
        stylize(photo, "hf://owner/repo")
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)


def test_an_update_that_is_cut_short_leaves_the_old_version_for_offline(server, published, model, other, photo):
    hub.resolve("hf://owner/repo")
    server.put("owner/repo", other.folder)
    server.fault = "cut"
    with pytest.raises(ModelError, match="cut short"):
        hub.resolve("hf://owner/repo")
    server.fault, server.status = None, 500
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)
    server.status = None
    assert stylize(photo, "hf://owner/repo") == stylize(photo, other)


def test_a_wrong_card_does_not_cost_the_weights_of_an_earlier_revision(server, published, model, photo):
    hub.resolve("hf://owner/repo")
    wrong = model.card.model_copy(update={"sha256": "f" * 64}).markdown().encode()
    server.put("owner/repo", server.repos["owner/repo"].at() | {"README.md": wrong})
    with pytest.raises(ModelError, match="corrupt on the Hub"):
        hub.resolve("hf://owner/repo")
    server.stop()
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)


def test_downloads_at_once_share_one_transfer(server, published, checkpoint, photo):
    server.put("owner/raw", {"net.pth": checkpoint.read_bytes()})
    server.fault = "slow"
    with ThreadPoolExecutor(6) as pool:
        fetched = list(pool.map(hub.resolve, ["hf://owner/repo", "hf://owner/raw/net.pth"] * 3))
    assert all(stylize(photo, model) == stylize(photo, checkpoint) for model in fetched)
    assert server.downloads().count("model.safetensors") == server.downloads().count("net.pth") == 1


@pytest.fixture
def small_catalogue(server, tmp_path, model, checkpoint, monkeypatch):
    """A bundled model, a card without weights, and a folder that is neither."""
    root = tmp_path / "catalogue"
    shutil.copytree(model.folder, root / "bundled")
    shutil.copytree(model.folder, root / "unfinished", ignore=shutil.ignore_patterns("*.safetensors"))
    data = checkpoint.read_bytes()
    commit = server.put("author/gan", {"net.pth": data})
    digest = hashlib.sha256(data).hexdigest()
    source = Source(repo="author/gan", revision=commit, file="net.pth", megabytes=0.1, sha256=digest)
    card = hub.Card(method="cyclegan", title="A", architecture={"name": "official-resnet"}, source=source, tested=False)
    (root / "absent").mkdir()
    (root / "absent" / "README.md").write_text(card.markdown())
    monkeypatch.setattr(catalogue, "BUNDLED", root)
    return root


def test_a_card_without_weights_is_fetched_on_first_use(server, small_catalogue, checkpoint, photo):
    assert [(m.name, m.bundled, m.ready) for m in models()] == [("bundled", True, True), ("absent", False, False)]
    lazy = hub.resolve("absent")
    assert (lazy.size, server.requests) == (100_000, [])
    assert "not run by this project" in repr(lazy)
    assert stylize(photo, "absent") == stylize(photo, checkpoint)
    server.requests.clear()
    remote._fetched.cache_clear()  # as in a new process
    local = pickle.loads(pickle.dumps(lazy.fetch()))
    assert (lazy.ready, local.bundled, local.name, local.card.title) == (True, True, "absent", "A")
    assert stylize(photo, local) == stylize(photo, checkpoint)
    assert server.requests == []


def test_a_card_without_weights_holds_its_source_to_the_checksum(server, small_catalogue, photo):
    server.repos["author/gan"].at()["net.pth"] += b"changed"
    with pytest.raises(ModelError, match="checksum"):
        stylize(photo, "absent")


def test_an_account_replaces_the_bundled_copies(server, small_catalogue, other, photo, monkeypatch):
    monkeypatch.setenv(catalogue.ACCOUNT_VARIABLE, "mirror")
    assert [(m.bundled, m.ready) for m in models()] == [(False, False)] * 2
    with pytest.raises(ModelError, match="'mirror/stylehub-bundled' was not found"):
        stylize(photo, "bundled")
    server.put("mirror/stylehub-bundled", other.folder)
    assert stylize(photo, "bundled") == stylize(photo, other)
    server.requests.clear()
    assert stylize(photo, models()[0]) == stylize(photo, other)
    assert (models()[0].ready, server.requests) == (True, [])


def test_the_commands_fetch_too(server, small_catalogue, cli):
    cli("models", "--fetch")
    assert server.requests == []
    cli("models", "absent", "--fetch")
    assert hub.resolve("absent").ready
    cli("import", "hf://author/gan/net.pth")
    assert Path("models/net/model.safetensors").is_file()


def test_a_busy_hub_is_asked_again(server, published, model, photo):
    server.busy = 3
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)


def test_a_timeout_of_decades_is_no_error(published, model, photo, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert stylize(photo, "hf://owner/repo") == stylize(photo, model)


def test_a_cache_that_cannot_be_written_is_read_and_does_not_stop_other_downloads(
    server, published, checkpoint, photo, monkeypatch
):
    server.put("owner/raw", {"net.pth": checkpoint.read_bytes()})
    preloaded = HubFile("owner/repo", "model.safetensors", published).fetch()
    cache, access = Path(constants.HF_HUB_CACHE), os.access
    before = sorted(cache.rglob("*"))
    # As root, which runs the tests on some machines, no mode would stop a write.
    monkeypatch.setattr(os, "access", lambda path, mode, **kw: Path(path) != cache and access(path, mode, **kw))
    assert HubFile("owner/repo", "model.safetensors", published).fetch().resolve() == preloaded.resolve()
    assert stylize(photo, "hf://owner/raw/net.pth") == stylize(photo, checkpoint)
    assert stylize(photo, "hf://owner/repo") == stylize(photo, checkpoint)
    assert sorted(cache.rglob("*")) == before
