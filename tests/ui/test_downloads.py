"""The page with a Hub that hangs, refuses, and then serves someone else's model."""

import hashlib
import threading

import numpy as np
import standin
import torch
import upstream
from app_process import running
from playwright.sync_api import expect
from visitor import add, button, choose, done, pixels, press, status, tab, tile

from stylehub import hub, stylize
from stylehub.hub.cards import Source


def test_a_third_partys_model_is_fetched_once_the_hub_lets_it(visit, files, tmp_path, monkeypatch):
    torch.save(upstream.seeded(upstream.resnet, 4, 2).state_dict(), checkpoint := tmp_path / "net.pth")
    server, data = standin.Hub(), checkpoint.read_bytes()
    place = {"repo": "author/gan", "revision": server.put("author/gan", {"net.pth": data}), "file": "net.pth"}
    source = Source(**place, megabytes=0.1, sha256=hashlib.sha256(data).hexdigest())
    card = hub.Card(
        method="cyclegan", title="Theirs", architecture={"name": "official-resnet"}, source=source, tested=False
    )
    (folder := tmp_path / "theirs").mkdir()
    (folder / "README.md").write_text(card.markdown())
    answering, answer = threading.Event(), standin._Handler.answer
    monkeypatch.setattr(
        standin._Handler, "answer", lambda *args, **named: answering.wait(120) and answer(*args, **named)
    )
    variables = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_CACHE": str(tmp_path / "hf/hub")}
    with running(tmp_path, HF_HUB_OFFLINE="0", STYLEHUB_MODELS=f"udnie,{folder}", **variables) as app:
        page = visit(app)
        add(page, "Your photo", files[0])
        page.get_by_text("Other people's models").click()
        tile(page, "Theirs").click()
        expect(status(page)).to_contain_text("Getting ready")
        tile(page, "Udnie").click()
        done(page)  # while the Hub hangs
        tile(page, "Theirs").click()
        expect(status(page)).to_contain_text("Theirs needs a download from the Hugging Face Hub")

        server.status = 403
        answering.set()
        tab(page, "Compare")
        choose(page, "Ready-made styles beside them", "Theirs")
        expect(page.locator(".card:visible", has_text="Theirs")).to_contain_text("Choose another style.")
        press(page, "Compare")
        done(page, "Scoring needs a download")
        expect(page.locator(".card:visible", has_text="Fine painting")).to_contain_text("This method needs a download")
        expect(page.locator(".card:visible img")).to_have_count(2)

        server.status = None
        tab(page, "Paint")
        press(page, "Try again")
        assert np.array_equal(pixels(page), stylize(files[0], checkpoint))
        assert button(page, "Try again").is_hidden() and "HTTP 403" in app.log()
        page.close()
    server.stop()
