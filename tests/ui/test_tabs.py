"""Each tab in headless Chromium, used as a visitor uses it."""

import re
import subprocess
import sys

import av
import numpy as np
import tifffile
from app_process import EXAMPLES, until
from PIL import Image
from playwright.sync_api import expect
from visitor import (
    add,
    after,
    button,
    choose,
    done,
    download,
    enter,
    pixels,
    press,
    saved,
    shown,
    status,
    stroke,
    tab,
    tile,
    upload,
)

from stylehub import methods, stylize, stylize_file
from stylehub.imaging.colour import is_grey
from stylehub.imaging.reading import read
from stylehub.server.endpoint import ARGUMENTS


def test_a_phone_photo_and_a_painting_give_a_lossless_full_size_download(app, visit, files, tmp_path):
    Image.open(EXAMPLES / "castle.jpg").resize((1800, 1200)).save(photo := tmp_path / "phone.heic")
    page = visit(app)
    add(page, "Your photo", photo)
    add(page, "Add your own picture", files[1])
    done(page, "The download has 1800 by 1200")
    preview = Image.open(saved_view(page, tmp_path))
    file = saved(page, button(page, "Download"))
    assert file.suggested_filename == "phone-art.png"
    assert np.array_equal(full := Image.open(file.path()), stylize(photo, files[1], portrait=1))
    assert preview.width == 1280
    assert np.abs(np.subtract(preview.resize((180, 120)), full.resize((180, 120)), dtype=float)).mean() < 5


def saved_view(page, folder):
    (path := folder / "view.jpg").write_bytes(page.request.get(page.url + shown(page)).body())
    return path


def test_faces_are_kept_unless_the_visitor_says_otherwise(app, visit, tmp_path):
    Image.open(EXAMPLES / "astronaut.jpg").resize((256, 256)).save(photo := tmp_path / "sitter.png")
    page = visit(app)
    add(page, "Your photo", photo)
    kept = pixels(page)
    plain = after(page, lambda: page.get_by_role("slider", name="Keep faces").press("Home"))
    assert np.array_equal(kept, stylize(photo, "starry-night", portrait=1)) and not np.array_equal(kept, plain)
    assert np.array_equal(plain, stylize(photo, "starry-night"))


def test_a_slow_method_shows_a_quick_version_first_and_can_be_cancelled(app, visit, files):
    page = visit(app)
    add(page, "Your photo", files[0])
    add(page, "Add your own picture", files[1])
    page.get_by_role("radio", name="Fine painting").check()
    expect(page.get_by_text(methods.get("gatys").summary).locator("visible=true")).to_be_visible()
    page.get_by_role("button", name="More settings").click()
    enter(page, "Steps of the optimizer", "5000")
    expect(status(page)).to_contain_text("of 5000")
    expect(page.locator("[data-state=busy]:not([data-stale]) .after:visible")).to_be_visible()
    expect(button(page, "Download")).to_be_hidden()
    press(page, "Cancel")
    expect(status(page)).to_have_text("Cancelled.")
    enter(page, "Steps of the optimizer", "3")
    done(page, "Done: 160 by 128")
    wanted = stylize(*files, method="gatys", steps=3, portrait=1)
    assert np.array_equal(pixels(page), wanted)


def test_a_deep_photo_stays_deep_and_its_lut_can_be_used_again(app, visit, files, photo, tmp_path):
    tifffile.imwrite(source := tmp_path / "deep.tif", np.asarray(photo) * np.uint16(250), resolution=(300, 300))
    page = visit(app, "Colour")
    add(page, "Your photo", source)
    add(page, "Add your own reference", files[1])
    after(page, page.get_by_role("radio", name="Colour transfer").check)
    expect(page.locator(".results .tile[aria-pressed=true]:visible")).to_have_text("art")
    result, wanted = download(page), stylize_file(source, files[1], tmp_path / "out.tif", method="reinhard")
    assert result.read_bytes() == wanted.read_bytes() and tifffile.imread(result).dtype == np.uint16
    saved(page, button(page, "Download LUT")).save_as(lut := tmp_path / "look.cube")
    assert np.abs(np.asarray(stylize(source, lut)) - tifffile.imread(result) / 257).mean() < 1.5

    add(page, "Add a LUT (.cube)", lut)
    expect(page.get_by_role("radio", name="Colour transfer")).to_be_hidden()
    assert download(page).read_bytes() == stylize_file(source, lut, tmp_path / "out.tif").read_bytes()


def test_a_black_and_white_print_gives_black_and_white_unless_the_visitor_says_otherwise(app, visit, files):
    page = visit(app, "Colour")
    add(page, "Your photo", files[0])
    assert is_grey(after(page, tile(page, "Black and white").click).astype(np.uint8))
    assert not is_grey(after(page, page.get_by_role("radio", name="the photo's colours").check).astype(np.uint8))


def test_mistakes_are_told_in_the_pages_words_with_a_cure_that_works(app, visit, files):
    page = visit(app, "Colour")
    add(page, "Your photo", files[0])
    tile(page, "Autumn").click()
    page.get_by_role("button", name="More settings").click()
    enter(page, "Result size", "1920x1080")
    expect(status(page)).to_have_text("“Result size” takes one whole number from 1 to 65500.")
    enter(page, "Result size", "30000")
    expect(status(page)).to_contain_text("65 megapixels. Use a “Result size” of")
    enter(page, "Result size", most := re.search(r"(\d+) or less", status(page).inner_text())[1])
    done(page, f"The download has {most} by")

    tab(page, "Paint")
    add(page, "Add your own picture", files[1])
    page.get_by_role("radio", name="Image analogies").check()
    add(page, "Add the style picture before its filter (optional)", files[0])
    expect(status(page)).to_contain_text("Your style picture and the one before its filter differ in size")


def test_a_bad_file_is_refused_in_a_sentence_and_the_good_one_stays(app, visit, files, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    page = visit(app)
    add(page, "Your photo", files[0])
    before = shown(page)
    expect(upload(page, "Your photo", tmp_path / "notes.jpg")).to_contain_text("'notes.jpg' is not a picture")
    with page.expect_file_chooser():
        press(page, "me.png")
    expect(page.locator("#photo .notice")).to_be_empty()
    assert shown(page) == before


def test_painting_on_a_photo_larger_than_the_canvas_changes_only_that_part(app, visit, files, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(EXAMPLES / "river.jpg").resize((3000, 2000)).rotate(90, expand=True).save(
        tmp_path / "big.jpg", exif=exif
    )
    page = visit(app, "Regions")
    add(page, "Your photo", tmp_path / "big.jpg")
    add(page, "Own picture for pink", files[1])
    choose(page, "Yellow style", "Udnie")
    expect(status(page)).to_contain_text("Click a thing in the photo")
    stroke(page, (0.1, 0.2), (0.4, 0.2))
    press(page, "Yellow")
    stroke(page, (0.6, 0.8), (0.9, 0.8))
    stroke(page, (0.1, 0.8), (0.3, 0.8))
    press(page, "Undo")
    changed = (pixels(page) != read(tmp_path / "big.jpg").rgb).any(2)
    assert changed.shape == (2000, 3000)
    assert changed[350:450, 300:1200].mean() > 0.95 and changed[1550:1650, 1800:2700].mean() > 0.95
    changed[290:510, 190:1310] = changed[1490:1710, 1690:2810] = False  # the brush is 180 of the photo's pixels wide
    assert not changed.any()


def test_the_picture_follows_each_stroke_of_a_drawing(app, visit):
    page = visit(app, "Draw")
    hill = after(page, lambda: stroke(page, (0, 0.6), (0.4, 0.3), (1, 0.6)))
    shore = after(page, lambda: stroke(page, (0, 0.8), (1, 0.85)))
    assert hill.shape == (512, 768, 3) and np.abs(shore - hill)[400:450].mean() > 2
    assert np.array_equal(after(page, lambda: press(page, "Undo")), hill)
    expect(page.locator(".results .tile:visible", has_text="Sketch")).to_have_count(1)


def test_facade_parts_go_where_they_are_drawn(app, visit):
    page = visit(app, "Draw", "Facades")
    press(page, "Door")
    door = after(page, lambda: stroke(page, (0.4, 0.7), (0.6, 0.98)))
    press(page, "Window")
    change = np.abs(after(page, lambda: stroke(page, (0.1, 0.1), (0.25, 0.3))) - door)
    assert change[60:145, 60:120].mean() > 3 * change[:, 300:].mean()
    press(page, "Variations")
    assert np.abs(after(page, button(page, "New colours 1").click) - door)[:, 300:].mean() > 1


def test_texture_by_numbers_says_what_it_lacks(app, visit):
    page = visit(app, "Draw", "Texture by numbers")
    tile(page, "Twin peaks").click()
    assert pixels(page).shape == (432, 768, 3)
    button(page, "Black").last.click()
    stroke(page, (0.1, 0.5), (0.9, 0.5), index=1)
    expect(status(page)).to_contain_text("The new scene has black, which marks nothing in the photo")
    button(page, "Clear").last.click()
    expect(status(page)).to_contain_text("Now paint the new scene")
    expect(button(page, "Download")).to_be_disabled()


WATCH_THE_CAMERA = """
const real = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => (window.stream = await real(wanted));
"""


def test_the_camera_starts_with_one_tap_keeps_a_whole_still_and_stops_when_left(app, visit):
    def is_on():
        return page.evaluate("stream.active")

    page, frames = visit(app), set()
    page.evaluate(f"() => {{{WATCH_THE_CAMERA}}}")
    press(page, "Camera")
    until(lambda: frames.add(page.locator(".after:visible").get_attribute("src")) or len(frames) > 3)
    press(page, "Stop")
    assert not is_on()
    press(page, "Start the camera")
    expect(status(page)).to_have_text("Live")
    tile(page, "Udnie").click()
    settings = page.evaluate("stream.getVideoTracks()[0].getSettings()")
    press(page, "Keep a still")
    done(page, f"The download has {settings['width']} by {settings['height']}")
    expect(tile(page, "Udnie")).to_have_attribute("aria-pressed", "true")
    assert settings["width"] > 1280 and not is_on()

    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotFoundError' }) }")
    press(page, "Camera")
    expect(status(page)).to_have_text("No camera was found.")


def test_a_video_gives_its_facts_first_then_plays_and_falls_silent_when_left(app, visit):
    page = visit(app, "Video")
    expect(status(page)).to_have_text(re.compile(r"will have 480 by 320 pixels, and take about \d+ s"))
    expect(page.get_by_role("radio", name="Any style, fast")).to_be_hidden()
    press(page, "Make the video")
    with av.open(str(download(page))) as video:
        assert sum(1 for _ in video.decode(video=0)) == 36
    expect(player := page.locator("video[src]")).to_be_visible()
    until(lambda: player.evaluate("video => video.videoWidth == 480 && !video.paused"))
    tab(page, "Models")
    until(lambda: player.evaluate("video => video.paused"))


def test_an_animated_gif_comes_back_as_one_and_is_told_if_it_shrinks(app, visit, photo, tmp_path):
    first, *rest = (photo.rotate(angle).resize((1600, 100)) for angle in (0, 9, 18))
    first.save(tmp_path / "spin.gif", save_all=True, append_images=rest, duration=100)
    page = visit(app, "Video")
    add(page, "Your video", tmp_path / "spin.gif")
    tile(page, "Monet").click()
    done(page, "will have 1280 by 80 pixels (yours has 1600 by 100")
    press(page, "Make the video")
    done(page)
    file = saved(page, button(page, "Download"))
    assert file.suggested_filename == "spin-monet.gif" and Image.open(file.path()).n_frames == 3


def card(page, title):
    return page.locator(".card:visible", has_text=title)


def test_compare_scores_each_method_and_gives_any_at_full_size(app, visit):
    page = visit(app, "Compare")
    page.get_by_role("checkbox", name="Fine painting").uncheck()
    expect(page.locator(".card:visible")).to_have_count(2)
    press(page, "Compare")
    done(page, "lower is nearer")
    notes = page.locator(".card p:visible").all_inner_texts()
    (_, colour_gap, colour_layout), (_, wct_gap, wct_layout) = (map(float, re.findall(r"\d+\.\d+", n)) for n in notes)
    assert wct_gap < colour_gap and wct_layout < colour_layout
    file = saved(page, button(card(page, "Histogram match"), "Download"))
    wanted = stylize(EXAMPLES / "castle.jpg", EXAMPLES / "starry-night.jpg", method="histogram")
    assert np.array_equal(Image.open(file.path()), wanted)


def test_a_cancelled_comparison_keeps_its_finished_cards(app, visit):
    page = visit(app, "Compare")
    press(page, "Compare")
    expect(card(page, "Histogram match")).to_contain_text("style 0.")
    expect(button(card(page, "Histogram match"), "Download")).to_be_disabled()
    press(page, "Cancel")
    expect(status(page)).to_have_text("Cancelled.")
    expect(button(page, "Compare")).to_be_visible()
    expect(card(page, "Any style, fast").locator("img")).to_be_visible()
    expect(card(page, "Fine painting").get_by_role("button")).to_have_count(0)
    assert "Not run" in card(page, "Fine painting").locator("p").evaluate("p => getComputedStyle(p, '::after').content")


def test_models_can_be_searched_read_copied_and_tried(app, visit):
    page = visit(app, "Models", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Search the models").fill("graphite PAPER")
    expect(found := page.locator(".card:visible")).to_have_count(1)
    expect(found.locator("dl").first).to_contain_text(re.compile("mit, for the weights.*non-commercial"))
    found.locator("summary").click()
    expect(found.get_by_role("heading", name="What it is bad at")).to_be_visible()
    expect(found).to_contain_text("lower is nearer")
    press(page, "Copy")
    expect(button(page, "Copied")).to_be_visible()
    assert "stylize('me.jpg', 'pencil')" in page.evaluate("navigator.clipboard.readText()")
    press(page, "Try it")
    done(page)
    expect(tile(page, "Pencil")).to_have_attribute("aria-pressed", "true")


def test_the_api_pages_snippet_runs_as_served(app, visit, tmp_path):
    page = visit(app)
    press(page, "Use via API")
    expect(code := page.locator("#api pre")).to_contain_text(app.url)
    run = subprocess.run([sys.executable, "-c", code.inner_text()], cwd=tmp_path, capture_output=True, text=True)
    assert [Image.open(line).size for line in run.stdout.splitlines() if line.endswith(".png")] == [(1024, 683)] * 2
    assert set(ARGUMENTS) < set(page.locator("#api dt").all_inner_texts())
