"""Score the finish at 4096 px, on the high-resolution scans in ../shared, which is not part of the project.

python benchmarks/closeup.py
python benchmarks/closeup.py --params '{"method": "gatys"}' --crops crops

gap    the close-up gap: 1 is no better than an enlargement, 0 is the scan's own paint
peak   the steepest slope at an edge, over that with finish="smooth"
slope  the same for the mean slope across it
drift  the mean difference from finish="smooth" at 512 px, in levels
"""

import argparse
import itertools
import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from quality import DATA, yardstick

import stylehub

SIDE, CROP = 4096, 640


def steepness(paint: Image.Image, smooth: Image.Image) -> tuple[float, float]:
    """Across the strongest broad edges: the steepest slope within two pixels, and the mean, in which grain cancels."""

    def gradient(light: np.ndarray) -> np.ndarray:
        return np.dstack([cv2.Scharr(light, cv2.CV_32F, x, 1 - x) for x in (0, 1)])

    ours, theirs = (np.asarray(image.convert("L"), np.float32) for image in (paint, smooth))
    broad = gradient(cv2.GaussianBlur(theirs, (0, 0), 4))
    strength = np.linalg.norm(broad, axis=2)
    edges = strength > np.percentile(strength, 98)
    slopes = [(gradient(light) * broad).sum(2) / (strength + 1e-6) for light in (ours, theirs)]
    peaks = [cv2.dilate(slope, np.ones((5, 5))) for slope in slopes]
    return peaks[0][edges].mean() / peaks[1][edges].mean(), slopes[0][edges].mean() / slopes[1][edges].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--params", type=json.loads, default={}, help="Parameters for stylize, as JSON")
    parser.add_argument("--crops", type=Path, help="A folder for the middle of each result, at 100%%")
    args, rows = parser.parse_args(), []
    print(f"{'':44} gap   peak  slope drift")
    for photo, path in zip(
        itertools.cycle(yardstick.folder(DATA / "eval/content")), sorted((DATA / "scans").iterdir())
    ):
        scan = Image.open(path)
        paint, smooth = (stylehub.stylize(photo, scan, size=SIDE, finish=x, **args.params) for x in ("paint", "smooth"))
        drift = np.abs(np.subtract(*(np.asarray(one.reduce(8), float) for one in (paint, smooth)))).mean()
        rows.append((yardstick.close_up(scan, paint), *steepness(paint, smooth), drift))
        print(f"{path.stem:44}", *(f"{value:.3f}" for value in rows[-1]), flush=True)
        if args.crops:
            args.crops.mkdir(parents=True, exist_ok=True)
            left, top = ((length - CROP) // 2 for length in paint.size)
            paint.crop((left, top, left + CROP, top + CROP)).save(args.crops / f"{path.stem}.png")
    print(f"{'mean':44}", *(f"{value:.3f}" for value in np.mean(rows, 0)))


if __name__ == "__main__":
    main()
