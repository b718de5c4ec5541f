"""Selecting in the Regions tab. Every click here is on one photo, so SAM's slow step runs once."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from app_process import EXAMPLES, running, until
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image, ImageColor
from playwright.sync_api import expect
from visitor import PHONE, add, canvas, painted, pixels, press, status, stroke

from stylehub import methods
from stylehub.imaging.reading import read
from stylehub.ui.tabs.regions import PALETTE

SUIT, FACE, SHUTTLE, WALL = (0.4, 0.6), (0.44, 0.24), (0.81, 0.33), (0.65, 0.12)


@pytest.fixture(scope="module")
def astronaut(tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "astronaut.jpg"
    Image.open(EXAMPLES / "astronaut.jpg").resize((2000, 2000)).save(path)
    return path


def opened(visit, app, photo, **options):
    page = visit(app, "Regions", **options)
    add(page, "Your photo", photo)
    until(lambda: painted(page).shape[0] == round(1024 * (size := Image.open(photo).size)[1] / size[0]))
    return page


def click(page, point, *, wait=True, how="click", **options):
    box = canvas(page).bounding_box()
    getattr(canvas(page), how)(position={"x": point[0] * box["width"], "y": point[1] * box["height"]}, **options)
    if wait:
        expect(page.locator(".dot")).to_have_count(0)


def colours(page, *points):
    names = {(*ImageColor.getrgb(colour), 255): name for name, colour in PALETTE.items()} | {(0, 0, 0, 0): None}
    strokes = painted(page)
    return [names[tuple(strokes[int(y * len(strokes)), int(x * strokes.shape[1])])] for x, y in points]


def notice(page):
    return page.locator(".easel .notice")


def test_clicks_add_and_remove_the_brush_corrects_and_undo_covers_both(app, visit, astronaut, files):
    page = opened(visit, app, astronaut)
    click(page, SUIT, wait=False)
    expect(notice(page).locator("progress")).to_be_visible()
    press(page, "Yellow")
    click(page, SHUTTLE)  # during the wait
    assert colours(page, SUIT, FACE, SHUTTLE, WALL) == ["Pink", "Pink", "Yellow", None]
    expect(notice(page)).to_be_empty()
    selected = painted(page)
    click(page, FACE)
    assert colours(page, SUIT, FACE) == ["Pink", "Yellow"]
    click(page, SHUTTLE, modifiers=["Alt"])
    press(page, "Remove")
    stroke(page, (0.3, 0.6), (0.5, 0.6))
    assert colours(page, SUIT, (0.4, 0.8), SHUTTLE) == [None, "Pink", None]
    for _ in range(3):
        press(page, "Undo")
    until(lambda: np.array_equal(painted(page), selected))
    press(page, "Undo")
    add(page, "Own picture for pink", files[1])
    changed = (pixels(page) != read(astronaut).rgb).any(2)
    assert changed[1100:1900, 400:1000].mean() > 0.95 and not changed[:900, 1300:].any()


def test_taps_select_on_a_phone_and_another_visitor_sees_none_of_it(app, visit, astronaut):
    other, page = opened(visit, app, EXAMPLES / "castle.jpg"), opened(visit, app, astronaut, **PHONE)
    click(page, SUIT, how="tap")
    page.get_by_role("button", name="Remove", exact=True).tap()
    click(page, FACE, how="tap")
    assert colours(page, SUIT, FACE, WALL) == ["Pink", None, None]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not painted(other).any()


def test_buttons_pick_regions_and_say_when_there_is_none(app, visit, astronaut):
    def pick(colour, region, point):
        press(page, colour)
        press(page, region)
        until(lambda: painted(page)[int(point[1] * 1024), int(point[0] * 1024), 3])

    page = opened(visit, app, astronaut)
    pick("Yellow", "People", SUIT)
    pick("Blue", "Background", WALL)
    assert colours(page, SUIT, FACE, WALL) == ["Yellow", "Yellow", "Blue"]
    page = opened(visit, app, EXAMPLES / "castle.jpg")
    press(page, "People")
    expect(notice(page)).to_have_text("No person was found in the photo.")
    assert not painted(page).any()
    press(page, "Sky")
    until(lambda: painted(page)[40, 900, 3])


FAULTS = [
    ({"photo": {"path": __file__}}, "not an uploaded file"),
    ({"place": [1, 0.5]}, "did not understand"),
    ({"place": "cat"}, "did not understand"),
    ({"photo": None}, "The photo is missing"),
    ({"avoid": [[0.5, 0.5]] * 99}, "did not understand"),
    (None, "did not answer"),
]


def test_a_click_that_goes_wrong_says_so(app, visit, astronaut):
    def alter(route):
        if (body := route.request.post_data_json)["fn_name"] != "select":
            return route.continue_()
        change = next(changes)
        route.continue_(post_data=body | {"data": body["data"] | change}) if change else route.fulfill(status=502)

    page, changes = opened(visit, app, astronaut), (change for change, _ in FAULTS)
    page.route("**/component_server*/**", alter)
    for _, words in FAULTS:
        click(page, SUIT)
        expect(page.locator(".easel [role=alert]")).to_contain_text(words)
    assert not painted(page).any()


class BrokenHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.answering.wait(120)
        self.send_error(403)

    def log_message(self, *_):
        pass


def test_without_the_download_the_app_says_so_and_the_rest_works(visit, astronaut, files, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), BrokenHub) as hub:
        hub.answering = threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path / "empty")}
        with running(tmp_path, HF_HUB_OFFLINE="0", **variables) as app:
            page = opened(visit, app, astronaut)
            click(page, SUIT, wait=False)
            expect(notice(page)).to_contain_text("Downloading")
            stroke(page, (0.6, 0.12), (0.7, 0.12))
            expect(notice(page)).to_contain_text("does not have. The brush still works.")
            add(page, "Own picture for pink", files[1])
            changed = (pixels(page) != read(astronaut).rgb).any(2)
            assert changed[220:260, 1200:1400].mean() > 0.95 and not changed[400:].any()
            expect(status(page)).to_contain_text("Faces were painted like the rest")
            hub.answering.set()
            page.get_by_role("radio", name=methods.get("photo").title).check()
            expect(status(page)).to_contain_text("does not have. Choose another method")
            press(page, "Clear")
            press(page, "People")
            expect(notice(page)).to_contain_text("does not have")
            with contextlib.closing(app.client()) as client, pytest.raises(AppError, match="does not have"):
                client.predict(content=handle_file(astronaut), model="monet", params={"portrait": 1})
            assert "HTTP 403" in app.log() and not painted(page).any()
        hub.shutdown()
