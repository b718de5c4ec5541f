import os
import shutil

import pytest
from app_process import running
from playwright.sync_api import expect, sync_playwright
from visitor import tab

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    with running(tmp_path_factory.mktemp("app")) as app:
        yield app


@pytest.fixture
def files(tmp_path, photo, painting):
    """The paths of a small photo and a small painting."""
    photo.save(tmp_path / "me.png")
    painting.save(tmp_path / "art.png")
    return tmp_path / "me.png", tmp_path / "art.png"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium, args=camera)


@pytest.fixture
def visit(browser):
    """Open an app. The test fails if the page throws, or asks any other server for anything."""
    pages, faults = [], []

    def visit(app, *tabs, may_throw=False, **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 1000}} | options)
        pages.append(page)
        page.on("pageerror", lambda error: may_throw or faults.append(error))
        page.on("request", lambda sent: sent.url.startswith((app.url, "data:", "blob:")) or faults.append(sent.url))
        page.goto(app.url)
        page.set_default_timeout(60_000)
        tab(page, *tabs)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults
