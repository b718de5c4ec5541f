"""Flicker in video, with and without steadying, measured on the files that `stylize_video` writes.

    python benchmarks/flicker.py [--styles wct udnie] [--keep FOLDER]

Each scene is cut from a photograph, so its true motion is known. Flicker is the mean difference, in levels of 255,
between a frame and the one before it moved by that motion. Detail is the later frames' mean gradient, as a share of
what it is when each frame is painted alone: steadying by blurring would show there.
"""

import argparse
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from harness import EXAMPLES

from stylehub import methods, stylize_video
from stylehub.imaging.picture import Pixels, resize
from stylehub.imaging.reading import read

FINE = 4  # scenes are cut at this many times their size, so that they can move by part of a pixel
MARGIN = 16


@dataclass(frozen=True)
class Scene:
    step: tuple[float, float]  # pixels a frame
    noise: float = 0  # of the camera, in levels


SCENES = {
    "still": Scene((0, 0)),
    "still, noisy": Scene((0, 0), 2),
    "pan": Scene((3, 1)),
    "slow pan": Scene((0.75, 0.25)),
    "fast pan": Scene((8, 0)),
}


def film(scene: Scene, path: Path, photo: Path, width: int, count: int) -> None:
    height, (dx, dy) = width * 9 // 32 * 2, (round(FINE * step) for step in scene.step)
    picture = read(photo)
    scale = max((FINE * width + count * dx) / picture.size[0], (FINE * height + count * dy) / picture.size[1])
    world, random = picture.fitted(scale * max(picture.size) + 2).rgb, np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25, width=width, height=height, pix_fmt="bgr0")
        for n in range(count):
            view = resize(world[n * dy : n * dy + FINE * height, n * dx : n * dx + FINE * width], (width, height))
            view = (view + random.normal(0, scene.noise, view.shape)).round().clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode())


def flicker(frames: list[Pixels], step: tuple[float, float]) -> float:
    motion, inside = np.array([[1, 0, -step[0]], [0, 1, -step[1]]], np.float32), np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    changes = [
        cv2.absdiff(cv2.warpAffine(before, motion, before.shape[1::-1], flags=cv2.INTER_LANCZOS4), after)[inside].mean()
        for before, after in pairwise(frames)
    ]
    return float(np.mean(changes))


def detail(frame: Pixels) -> float:
    return float(cv2.absdiff(frame[1:], frame[:-1]).mean() + cv2.absdiff(frame[:, 1:], frame[:, :-1]).mean())


def stylized(source: Path, name: str, output: Path, **params: float) -> list[Pixels]:
    style, method = (EXAMPLES / "starry-night.jpg", name) if name in methods.available() else (name, None)
    with av.open(str(stylize_video(source, style, output, method=method, **params))) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--styles", nargs="+", default=["wct", "udnie", "monet"], help="Picture methods or models")
    parser.add_argument("--scenes", nargs="+", default=list(SCENES), choices=SCENES)
    parser.add_argument("--photo", type=Path, default=EXAMPLES / "castle.jpg")
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument("--keep", type=Path, help="A folder in which to leave the videos")
    args = parser.parse_args()
    print("| Scene | Style | Unstyled | Frame by frame | Steadied | Share left | Detail |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = args.keep or Path(scratch), Path(scratch, "scene.mkv")
        for title in args.scenes:
            scene = SCENES[title]
            film(scene, source, args.photo, args.width, args.frames)
            floor = flicker(stylized(source, "reinhard", folder / f"{title}.mp4", strength=0), scene.step)
            for name in args.styles:
                alone = stylized(source, name, folder / f"{title}-{Path(name).stem}-alone.mp4", steadiness=0)
                steady = stylized(source, name, folder / f"{title}-{Path(name).stem}.mp4")
                before, after = flicker(alone, scene.step), flicker(steady, scene.step)
                share = f"{after / before:.2f}" if before > 0.1 else "-"
                kept = sum(map(detail, steady[-10:])) / sum(map(detail, alone[-10:]))
                row = [title, Path(name).stem, f"{floor:.2f}", f"{before:.2f}", f"{after:.2f}", share, f"{kept:.2f}"]
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
