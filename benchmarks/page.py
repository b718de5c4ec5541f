"""How long a visitor waits, in Chromium on loopback, with a 12-megapixel photo. The browser shares the server's cores.

python benchmarks/page.py
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
from harness import ROOT, photograph, seconds, unit
from playwright.sync_api import Page, sync_playwright

sys.path.append(str(ROOT / "tests" / "ui"))
from app_process import running
from visitor import button, press, saved, tile, upload

CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
PICTURE = "document.querySelector('[data-state=done] .after')?.src"
GALLERY_DONE = "!document.querySelector('.tiles').querySelector('.waiting')"
FRAMES_A_SECOND = """async () => {
    let frames = 0;
    document.querySelector("[data-camera=on] .after").addEventListener("load", () => frames++);
    await new Promise((resolve) => setTimeout(resolve, 5000));
    return frames / 5;
}"""


def until_repainted(page: Page, action: Callable[[], object]) -> float:
    before, start = page.evaluate(PICTURE), time.perf_counter()
    action()
    page.wait_for_function(f"before => ![undefined, before].includes({PICTURE})", arg=before)
    return time.perf_counter() - start


def webcam(path: Path) -> list[str]:
    """Chromium's arguments for a 720p camera, as laptops have."""
    with av.open(path, "w") as container:
        stream = container.add_stream("rawvideo", 30, width=1280, height=720, pix_fmt="yuv420p")
        container.mux(stream.encode(av.VideoFrame.from_image(photograph((1280, 720)))) + stream.encode())
    return [*CAMERA, f"--use-file-for-fake-video-capture={path}"]


def main() -> None:
    print(f"1 unit = {unit():.2f} s")
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as app, sync_playwright() as playwright:
        photograph((4000, 3000)).save(photo := Path(scratch, "photo.jpg"), quality=92)
        camera = webcam(Path(scratch, "camera.y4m"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=camera).new_page()
        page.goto(app.url)
        page.wait_for_function(PICTURE, timeout=120_000)
        page.wait_for_timeout(8000)  # for the gallery
        print(f"A new photo: {until_repainted(page, lambda: upload(page, 'Your photo', photo)):.2f} s")
        print(f"Its gallery: {seconds(lambda: page.wait_for_function(GALLERY_DONE)):.2f} s more")
        page.wait_for_timeout(5000)
        for kind, names in ("ready-made style", ("Udnie", "Pencil", "Monet")), ("picture", ("Cassatt", "Poppies")):
            times = [until_repainted(page, tile(page, name).click) for name in names]
            print(f"Another {kind}: {statistics.median(times):.2f} s")
        print(f"The download: {seconds(lambda: saved(page, button(page, 'Download')).path()):.2f} s")
        press(page, "Camera")
        page.wait_for_selector("[data-camera=on][data-kind=picture]")
        print(f"The camera: {page.evaluate(FRAMES_A_SECOND):.1f} frames a second")


if __name__ == "__main__":
    main()
