"""What a visitor does on the page, and sees there."""

import base64
import io

import numpy as np
from app_process import until
from PIL import Image
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


def status(page):
    return page.locator(".status:visible")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def tab(page, *names):
    for name in names:
        page.get_by_role("tab", name=name, exact=True).click()


def tile(page, name):
    return page.locator(".controls .tile:visible").filter(has=page.get_by_text(name, exact=True))


def results(page):
    return page.locator(".results .tile:visible")


def upload(page, label, path):
    box = page.locator(".box:visible", has=button(page, label)).last
    with page.expect_file_chooser() as chooser:
        press(page, label)
    chooser.value.set_files(path)
    return box


def add(page, label, path):
    box = upload(page, label, path)
    expect(box.locator(".held span")).to_have_text(path.name)
    expect(box.locator(".notice")).to_be_empty()


def enter(page, label, text):
    """Into a box of the settings, and wait until the page has taken it."""
    page.get_by_label(label).locator("visible=true").fill(text)
    page.wait_for_function("text => Object.values(visit.values).some(value => String(value) === text)", arg=text)


def choose(page, label, option):
    page.get_by_label(label).click()
    page.get_by_role("option", name=option).first.click()


def canvas(page, index=0):
    return page.locator(".canvas canvas:visible").nth(index)


def stroke(page, *points, index=0):
    """Drag through points given as shares of the canvas's width and height."""
    canvas(page, index).evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    box = canvas(page, index).bounding_box()
    for count, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not count:
            page.mouse.down()
    page.mouse.up()


def painted(page):
    url = canvas(page).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def done(page, words="Done"):
    expect(page.locator("[data-state=done] .status:visible")).to_contain_text(words)


def shown(page):
    """The address of the finished picture."""
    done(page)
    return page.locator(".after:visible").get_attribute("src")


def saved(page, link):
    with page.expect_download(timeout=120_000) as started:
        link.click(timeout=120_000)
    return started.value


def download(page):
    done(page)
    return saved(page, button(page, "Download")).path()


def pixels(page):
    return np.asarray(Image.open(download(page))).astype(int)


def after(page, action):
    """The download, once an action has brought another result."""
    picture = page.locator("[data-state=done] .after:visible")
    before = picture.evaluate_all("all => all.map(one => one.src)")
    action()
    until(lambda: picture.evaluate_all("all => all.map(one => one.src)") not in ([], before))
    return pixels(page)


def in_view(locator):
    """Whether it is on the screen, and nothing lies over it."""
    return locator.evaluate("""element => {
        const box = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
    }""")
