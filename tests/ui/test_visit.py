"""What holds across the tabs: one photo, the last change wins, and nothing is lost."""

import contextlib
import shutil
import socket
import socketserver
import threading
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from app_process import EXAMPLES, until
from PIL import Image
from playwright.sync_api import expect
from visitor import (
    PHONE,
    add,
    after,
    button,
    choose,
    done,
    enter,
    in_view,
    painted,
    pixels,
    press,
    results,
    saved,
    shown,
    status,
    stroke,
    tab,
    tile,
    upload,
)

from stylehub import stylize


@pytest.fixture
def page(app, visit, files):
    page = visit(app)
    add(page, "Your photo", files[0])
    done(page, "160 by 128")
    return page


def test_one_photo_serves_every_tab_and_any_result_goes_on(page, files):
    painting = after(page, tile(page, "Udnie").click)
    press(page, "Open in Compare")
    expect(page.locator(".card:visible", has_text="Udnie").locator("img")).to_be_visible()
    tab(page, "Paint")
    press(page, "Open in Regions")
    expect(page.get_by_label("Pink style")).to_have_value("Udnie")
    until(lambda: painted(page).shape[:2] == (819, 1024))
    tab(page, "Paint")
    press(page, "Use as the photo")
    expect(button(page, "me-udnie.png")).to_be_visible()
    tab(page, "Colour")
    wanted = stylize(painting.astype(np.uint8), EXAMPLES / "red-panda.jpg", method="reinhard")
    assert np.array_equal(after(page, tile(page, "Autumn").click), wanted)


def test_the_gallery_shows_the_visitors_own_photo(app, page, files, tmp_path):
    image = tile(page, "Pencil").locator("img")
    until(lambda: image.evaluate("image => image.naturalWidth") == 160)
    (tmp_path / "tile.jpg").write_bytes(page.request.get(app.url + image.get_attribute("src")).body())
    assert np.abs(np.subtract(Image.open(tmp_path / "tile.jpg"), stylize(files[0], "pencil"), dtype=float)).mean() < 4


def test_the_download_is_always_of_the_inputs_in_view(page, files):
    pixels(page)
    enter(page, "number input for Strength", "0.5")
    assert np.array_equal(pixels(page), stylize(files[0], "starry-night", strength=0.5, portrait=1))
    page.get_by_role("button", name="More settings").click()
    enter(page, "Seed", "many")
    expect(status(page)).to_contain_text("takes one whole number")
    expect(button(page, "Download")).to_be_disabled()


@pytest.mark.parametrize("cancelled", [False, True])
def test_the_last_click_wins_though_the_first_arrives_later(page, files, cancelled):
    held = []
    page.route("**/queue/join*", lambda route: route.continue_() if held else held.append(route))
    tile(page, "Udnie").click()
    until(lambda: page.wait_for_timeout(50) or held)
    if cancelled:  # which lets the second overtake the first
        press(page, "Cancel")
    tile(page, "Monet").click()
    if cancelled:
        done(page)
    held[0].continue_()
    page.wait_for_timeout(1500)
    file = saved(page, button(page, "Download"))
    assert file.suggested_filename == "me-monet.png"
    assert np.array_equal(Image.open(file.path()), stylize(files[0], "monet", portrait=1))


def test_a_download_that_was_asked_for_comes_though_the_inputs_change(page):
    held = []
    page.route("**/queue/join*", lambda route: route.continue_() if held else held.append(route))
    with page.expect_download() as started:
        press(page, "Download")
        until(lambda: page.wait_for_timeout(50) or held)
        tile(page, "Monet").click()
        page.wait_for_timeout(500)
        held[0].continue_()
    assert started.value.suggested_filename == "me-starry-night.png"
    done(page)
    assert saved(page, button(page, "Download")).suggested_filename == "me-monet.png"


def test_a_card_opens_as_it_was_compared_and_spares_the_visitors_own_picture(page, files):
    add(page, "Add your own picture", files[1])
    enter(page, "number input for Strength", "0.5")
    page.get_by_label("number input for Stroke size").fill("")
    done(page)
    tab(page, "Compare")
    button(page.locator(".card:visible", has_text="Any style, fast"), "Open").click()
    assert np.array_equal(pixels(page), stylize(files[0], EXAMPLES / "starry-night.jpg", portrait=1))
    expect(button(page, "art.png")).to_be_visible()


def test_other_peoples_models_change_nothing_until_one_is_chosen(page):
    before = shown(page)
    page.get_by_text("Other people's models").click()
    for _ in range(12):
        page.keyboard.press("Tab")
    assert shown(page) == before


def test_an_earlier_result_comes_back_with_its_tab_and_settings(page, files):
    enter(page, "number input for Strength", "0.5")
    first, count = shown(page), results(page).count()
    press(page, "Variations")
    expect(results(page)).to_have_count(count + 3)  # the fourth, at full strength, is there already
    bolder = after(page, button(page, "Bolder").click)
    expect(page.get_by_label("number input for Stroke size")).to_have_value("2")
    assert np.array_equal(bolder, stylize(files[0], "starry-night", strength=0.5, stroke_size=2, portrait=1))
    tab(page, "Draw")
    results(page).nth(3).click()
    expect(page.get_by_label("number input for Stroke size").locator("visible=true")).to_have_value("1")
    assert shown(page) == first


class Relay(socketserver.ThreadingTCPServer):
    """A line to the app that can be cut."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.open, self.is_cut = port, [], False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        def pass_on(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_WR)

        if not self.is_cut:
            with socket.create_connection(("127.0.0.1", self.port)) as far:
                self.open += [near, far]
                threading.Thread(target=pass_on, args=(near, far), daemon=True).start()
                pass_on(far, near)

    def cut(self):
        self.is_cut = True
        for one in self.open:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


def test_a_cut_connection_and_a_reload_lose_nothing_and_show_others_nothing(app, visit, files):
    with Relay(urlsplit(app.url).port) as relay:
        page = visit(replace(app, url=f"http://127.0.0.1:{relay.server_address[1]}/"), "Regions", may_throw=True)
        add(page, "Your photo", files[0])
        add(page, "Own picture for pink", files[1])
        enter(page, "number input for Strength", "0.7")
        stroke(page, (0.1, 0.2), (0.4, 0.2))
        done(page)
        stroke(page, (0.1, 0.5), (0.4, 0.5))
        relay.cut()
        stroke(page, (0.1, 0.8), (0.4, 0.8))
        strokes = painted(page)
        page.wait_for_timeout(3000)
        relay.is_cut = False
        for _ in range(2):
            done(page, "160 by 128")
            assert np.array_equal(painted(page), strokes)
            expect(page.get_by_label("number input for Strength").locator("visible=true")).to_have_value("0.7")
            expect(button(page, "art.png")).to_have_attribute("aria-pressed", "true")
            assert results(page).count() >= 2
            page.reload()
        other = visit(app, "Regions")
        expect(button(other, "castle.jpg")).to_be_visible()
        assert not painted(other).any()
        page.close()
        relay.shutdown()


def test_undo_covers_whatever_replaces_a_drawing(app, visit, files, tmp_path):
    def undone(key=None):
        until(lambda: not np.array_equal(painted(page), mine))
        page.keyboard.press(key) if key else press(page, "Undo")
        until(lambda: np.array_equal(painted(page), mine))

    page = visit(app, "Draw")
    stroke(page, (0.1, 0.2), (0.4, 0.6))
    mine = painted(page)
    tile(page, "Landscape").click()
    undone("Control+z")
    upload(page, "Open a drawing", files[1])
    undone()
    press(page, "Clear")
    undone()
    (tmp_path / "notes.png").write_text("not a picture")
    expect(upload(page, "Open a drawing", tmp_path / "notes.png")).to_contain_text("not a picture")
    tab(page, "Facades", "Sketch to landscape")
    assert np.array_equal(painted(page), mine)

    tab(page, "Regions")
    add(page, "Your photo", files[0])
    add(page, "Own picture for pink", files[1])
    stroke(page, (0.1, 0.2), (0.4, 0.6))
    mine, own = painted(page), shown(page)
    tile(page, "Starry sky").click()
    undone()
    choose(page, "Pink style", "Udnie")
    until(lambda: shown(page) != own)
    choose(page, "Pink style", "My own picture")
    until(lambda: shown(page) == own)


def test_an_expired_download_is_made_again_and_an_expired_photo_is_asked_for(app, visit, photo, tmp_path):
    def expire(url):
        shutil.rmtree(unquote(url.partition("file=")[2]).rpartition("/")[0])

    photo.rotate(90).save(path := tmp_path / "turned.png")
    page = visit(app, "Regions")
    add(page, "Your photo", path)
    stroke(page, (0.1, 0.2), (0.4, 0.6))
    done(page)
    first, strokes = saved(page, button(page, "Download")), painted(page)
    expire(first.url)
    second = saved(page, button(page, "Download"))
    assert second.path().read_bytes() == first.path().read_bytes()
    expire(second.url)
    expire(f"file={page.evaluate('visit.values.photo.path')}")
    press(page, "Download")
    expect(status(page)).to_have_text("The photo is no longer on the server. Add it again.")
    page.evaluate("visit.set({photo: {...visit.values.photo, path: '/gone/with/a/restart.png'}})")
    expect(button(page, "Try again")).to_be_visible()
    expect(status(page)).to_have_text("The photo is no longer on the server. Add it again.")
    add(page, "Your photo", path)
    done(page)
    assert np.array_equal(painted(page), strokes)


SCREENS = [
    (["Paint"], "Udnie"),
    (["Colour"], "Autumn"),
    (["Regions"], "Starry sky"),
    (["Compare"], "Poppies"),
    (["Draw"], "Landscape"),
    (["Video"], "Udnie"),
]
SMALL_OR_NAMELESS = """() => [...document.querySelectorAll("button, input, summary, [role=tab]")]
    .filter((one) => one.checkVisibility({ visibilityProperty: true }) && !one.closest("[aria-hidden=true]"))
    .filter((one) => {
        const { width, height } = (one.closest("label") ?? one).getBoundingClientRect();
        const name = one.ariaLabel || (one.labels?.[0] ?? one).textContent.trim();
        return !name || Math.min(width, height) < 43.5;
    })
    .map((one) => one.outerHTML.slice(0, 120))"""


@pytest.mark.parametrize("screen", [PHONE, {"viewport": {"width": 1280, "height": 800}}], ids=["phone", "laptop"])
def test_the_result_and_its_status_stay_in_view_and_every_control_can_be_hit(app, visit, screen):
    page = visit(app, **screen)
    until(lambda: page.locator(".after:visible").evaluate("image => image.naturalWidth"))
    assert in_view(page.locator(".frame:visible"))
    for names, example in SCREENS:
        tab(page, *names)
        tile(page, example).click()
        expect(page.locator("[data-state=done] .status:visible")).to_be_visible()
        page.locator(".controls > :visible").last.scroll_into_view_if_needed()
        assert in_view(status(page)) and in_view(page.locator(".frame:visible")), names
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"], names
        assert not page.evaluate(SMALL_OR_NAMELESS), names
        page.evaluate("scrollTo(0, 0)")


def test_the_page_scrolls_over_the_result_which_can_fill_the_screen(app, visit):
    page = visit(app, viewport={"width": 1280, "height": 700})
    done(page)
    page.locator(".pair:visible").hover()
    page.mouse.wheel(0, 200)
    until(lambda: page.evaluate("scrollY"))
    press(page, "Full screen")
    until(lambda: page.locator(".after:visible").bounding_box()["height"] > page.evaluate("innerHeight") - 1)


def test_the_keyboard_alone_is_enough(page, files):
    def reach(name):
        for _ in range(100):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent").strip() == name:
                return page.keyboard.press("Enter")
        raise AssertionError(f"{name} cannot be reached.")

    reach("Monet")
    done(page)
    with page.expect_download() as started:
        reach("Download")
    assert started.value.suggested_filename == "me-monet.png"
