"""The page in headless Chromium, used as a visitor uses it."""

import re

import av
import numpy as np
import tifffile
from app_process import EXAMPLES, until
from PIL import Image
from playwright.sync_api import expect

from stylehub import methods, stylize, stylize_file
from stylehub.imaging.reading import read

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


def status(page):
    return page.locator(".status p:visible")


def upload(page, label, path):
    box = page.locator(".picture:visible", has=page.get_by_text(label, exact=True))
    box.locator("input[type=file]").set_input_files(path)
    return box


def add(page, label, path):
    expect(upload(page, label, path).locator("img[src*='.view.']")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def stroke(page, canvas, *points):
    """Drag through points given as shares of the canvas's width and height."""
    page.locator(f"{canvas} canvas").scroll_into_view_if_needed()
    box = page.locator(f"{canvas} canvas").bounding_box()
    for index, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not index:
            page.mouse.down()
    page.mouse.up()


def download(page):
    expect(status(page)).to_contain_text("Done")
    with page.expect_download() as started:
        press(page, "Download")
    return started.value.path()


def after(page, action):
    """The result that an action brings."""
    shown = page.locator(".result:visible img")
    before = shown.evaluate_all("all => all.map(one => one.src)")
    action()
    until(lambda: shown.evaluate_all("all => all.map(one => one.src)") != before)
    return np.asarray(Image.open(download(page))).astype(int)


def test_a_phone_photo_and_a_painting_give_a_lossless_full_size_download(app, visit, files, tmp_path):
    Image.open(EXAMPLES / "castle.jpg").resize((1800, 1200)).save(tmp_path / "phone.heic")
    page = visit(app, "Painting")
    press(page, "Stylize")
    expect(status(page)).to_contain_text("The photo is missing")
    add(page, "Your photo", tmp_path / "phone.heic")
    add(page, "Painting", files[1])
    press(page, "Stylize")
    assert np.array_equal(Image.open(download(page)), stylize(tmp_path / "phone.heic", files[1], portrait=1))


def test_faces_are_kept_unless_the_visitor_says_otherwise(app, visit, files, tmp_path):
    Image.open(EXAMPLES / "astronaut.jpg").resize((256, 256)).save(photo := tmp_path / "sitter.png")
    page = visit(app, "Painting")
    add(page, "Your photo", photo)
    add(page, "Painting", files[1])
    kept = after(page, lambda: press(page, "Stylize"))
    page.get_by_role("slider", name="Keep faces").press("Home")
    page.wait_for_timeout(500)
    plain = after(page, lambda: press(page, "Stylize"))
    assert np.array_equal(kept, stylize(photo, files[1], portrait=1)) and not np.array_equal(kept, plain)
    assert np.array_equal(plain, stylize(photo, files[1]))


def test_a_deep_photo_stays_deep_and_its_lut_can_be_used_again(app, visit, files, photo, tmp_path):
    tifffile.imwrite(source := tmp_path / "deep.tif", np.asarray(photo) * np.uint16(250), resolution=(300, 300))
    page = visit(app, "Colour & tone")
    add(page, "Your photo", source)
    add(page, "Reference", files[1])
    page.get_by_role("radio", name="Colour transfer").check()
    press(page, "Match")
    result, wanted = download(page), stylize_file(source, files[1], tmp_path / "out.tif", method="reinhard")
    assert result.read_bytes() == wanted.read_bytes() and tifffile.imread(result).dtype == np.uint16
    with page.expect_download() as started:
        press(page, "Download LUT")
    started.value.save_as(lut := tmp_path / started.value.suggested_filename)
    assert np.abs(np.asarray(stylize(source, lut)) - tifffile.imread(result) / 257).mean() < 1.5

    page.get_by_role("button", name="Use a LUT").click()
    page.locator("#lut input[type=file]").set_input_files(lut)
    expect(page.locator(".picture:visible img")).to_have_count(1)
    after(page, lambda: press(page, "Match"))
    assert download(page).read_bytes() == stylize_file(source, lut, tmp_path / "out.tif").read_bytes()


def test_a_file_that_is_no_picture_is_refused_in_a_sentence(app, visit, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    page = visit(app, "Painting")
    upload(page, "Your photo", tmp_path / "notes.jpg")
    expect(page.get_by_text("'notes.jpg' is not a picture")).to_be_visible()


def set_steps(page, text):
    """At a person's pace: on a busy machine, a value set at once can miss the request."""
    box = page.locator("label:visible", has_text="Steps of the optimizer").locator("input")
    box.click()
    page.wait_for_timeout(1000)
    box.fill(text)
    box.blur()
    page.wait_for_timeout(500)
    expect(box).to_have_value(text)


def test_a_long_run_shows_a_live_preview_and_can_be_cancelled(app, visit, files):
    page = visit(app, "Painting")
    add(page, "Your photo", files[0])
    add(page, "Painting", files[1])
    page.locator("input[value=gatys]:visible").check()
    expect(page.get_by_text(methods.get("gatys").summary)).to_be_visible()
    page.get_by_role("button", name="More settings").click()
    set_steps(page, "5000")
    press(page, "Stylize")
    expect(status(page)).to_contain_text("of 5000")
    expect(page.locator(".result:visible img").first).to_be_visible()
    press(page, "Cancel")
    expect(status(page)).to_have_text("Cancelled.")
    set_steps(page, "3")
    page.get_by_role("checkbox", name="Like to like").check()
    press(page, "Stylize")
    expect(status(page)).to_contain_text("Done: 160 by 128")


def test_painting_on_a_photo_larger_than_the_canvas_changes_only_that_part(app, visit, files, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(EXAMPLES / "river.jpg").resize((3000, 2000)).rotate(90, expand=True).save(
        tmp_path / "big.jpg", exif=exif
    )
    page = visit(app, "Regions")
    add(page, "Your photo", tmp_path / "big.jpg")
    add(page, "Pink style", files[1])
    page.get_by_label("Yellow style to use").click()
    page.get_by_role("option", name="Udnie").first.click()
    press(page, "Stylize")
    expect(status(page)).to_contain_text("Nothing is painted yet")
    stroke(page, "#regions-canvas", (0.1, 0.2), (0.4, 0.2))
    press(page, "Yellow")
    stroke(page, "#regions-canvas", (0.6, 0.8), (0.9, 0.8))
    stroke(page, "#regions-canvas", (0.1, 0.8), (0.3, 0.8))
    press(page, "Undo")
    changed = (after(page, lambda: press(page, "Stylize")) != read(tmp_path / "big.jpg").rgb).any(2)
    assert changed.shape == (2000, 3000)
    assert changed[350:450, 300:1200].mean() > 0.95 and changed[1550:1650, 1800:2700].mean() > 0.95
    changed[290:510, 190:1310] = changed[1490:1710, 1690:2810] = False  # the brush is 180 of the photo's pixels wide
    assert not changed.any()


def test_the_picture_follows_each_stroke_of_a_drawing(app, visit):
    page = visit(app, "Draw")
    hill = after(page, lambda: stroke(page, "#draw-canvas", (0, 0.6), (0.4, 0.3), (1, 0.6)))
    shore = after(page, lambda: stroke(page, "#draw-canvas", (0, 0.8), (1, 0.85)))
    assert hill.shape == (512, 768, 3) and np.abs(shore - hill)[400:450].mean() > 2
    assert np.array_equal(after(page, lambda: press(page, "Undo")), hill)


def test_facade_parts_go_where_they_are_drawn(app, visit):
    page = visit(app, "Draw")
    page.locator("input[value=facades]").check()
    press(page, "Door")
    door = after(page, lambda: stroke(page, "#draw-canvas", (0.4, 0.7), (0.6, 0.98)))
    press(page, "Window")
    change = np.abs(after(page, lambda: stroke(page, "#draw-canvas", (0.1, 0.1), (0.25, 0.3))) - door)
    assert change[60:145, 60:120].mean() > 3 * change[:, 300:].mean()
    assert np.abs(after(page, lambda: press(page, "New colours")) - door)[:, 300:].mean() > 1


def test_an_example_in_each_tab_works_in_one_click_and_fits_a_phone(app, visit):
    page = visit(app, "Painting", **PHONE)
    tabs = ["Painting", "Regions", "Gallery", "Collections", "Draw", "Colour & tone", "Analogy", "Texture by numbers"]
    for tab in tabs:
        page.get_by_role("tab", name=tab).click()
        expect(status(page)).not_to_contain_text("Done")
        page.locator(".tile:visible").first.tap()
        expect(status(page)).to_contain_text("Done")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, tab


def test_the_live_camera_is_restyled_frame_after_frame(app, visit):
    page = visit(app, "Gallery")
    page.get_by_role("tab", name="Live camera").click()
    page.locator("#camera").get_by_text("Click to Access Webcam").click()
    page.locator("#camera").get_by_text("Record").click()
    frames = set()
    until(lambda: frames.add(page.locator(".result:visible img").get_attribute("src")) or len(frames) > 3)


def test_a_video_plays_in_the_page_and_downloads(app, visit):
    page = visit(app, "Video")
    page.locator(".tile:visible").first.click()
    with av.open(str(download(page))) as video:
        assert sum(1 for _ in video.decode(video=0)) == 36
    until(lambda: page.locator(".result:visible video").evaluate("video => video.videoWidth") == 480)


def test_an_animated_gif_comes_back_as_one(app, visit, photo, tmp_path):
    photo.save(tmp_path / "spin.gif", save_all=True, append_images=[photo.rotate(9), photo.rotate(18)], duration=100)
    page = visit(app, "Video")
    page.locator("#clip input[type=file]").set_input_files(tmp_path / "spin.gif")
    expect(page.locator("#clip a[download]")).to_be_visible()
    page.get_by_label("Style to use").click()
    page.get_by_role("option", name="Monet").click()
    press(page, "Stylize")
    assert Image.open(download(page)).n_frames == 3


def test_compare_shows_time_and_scores_for_each_method(app, visit):
    page = visit(app, "Compare")
    page.get_by_label("(gatys)").uncheck()
    page.locator(".tile:visible").first.click()
    expect(status(page)).to_contain_text("Done")
    notes = page.locator("#comparison .card p").all_inner_texts()
    (_, colour_gap, colour_layout), (_, wct_gap, wct_layout) = (map(float, re.findall(r"\d+\.\d+", n)) for n in notes)
    assert wct_gap < colour_gap and wct_layout < colour_layout
