"""Score clicks on COCO's panoptic labels in ../shared, which is not part of the project.

python benchmarks/clicks.py

A thing is a connected area of one class that covers 1% of its photo, so people who touch count as one. Each click goes
to the deepest point of the largest error, unless that is a sliver: the labels are loose polygons, and a click on their
rim selects what lies beyond. No setting was chosen on these photos.
"""

from collections import defaultdict

import cv2
import numpy as np
from quality import DATA

from stylehub.imaging.reading import read
from stylehub.regions import clicks

FOLDER, TUNED_ON, PHOTOS, CLICKS = DATA / "labelled", 60, 30, 3
SLIVER = 8  # pixels
CLASSES = (FOLDER / "classes.txt").read_text().splitlines()
THINGS = set(CLASSES[1:81]) - {"dining table", "bed"}  # those two are labelled around what lies on them
GROUPS = {"person": "people"} | dict.fromkeys(CLASSES[2:10], "vehicles") | dict.fromkeys(CLASSES[15:25], "animals")


def things_in(name: str) -> list[tuple[str, np.ndarray]]:
    labels, things = cv2.imread(str(FOLDER / "masks" / f"{name}.png"), cv2.IMREAD_GRAYSCALE), []
    for label in (label for label in np.unique(labels) if CLASSES[label] in THINGS):
        count, parts = cv2.connectedComponents((labels == label).view(np.uint8))
        things += [(CLASSES[label], parts == part) for part in range(1, count) if (parts == part).mean() > 0.01]
    return things


def overlaps(picture, truth: np.ndarray) -> list[float]:
    mask, chosen, scores = np.zeros_like(truth), ([], []), []
    for _ in range(CLICKS):
        errors = np.pad([truth & ~mask, mask & ~truth], ((0, 0), (1, 1), (1, 1))).view(np.uint8)
        depths = np.array([cv2.distanceTransform(error, cv2.DIST_L2, 3)[1:-1, 1:-1] for error in errors])
        side, y, x = np.unravel_index(depths.argmax(), depths.shape)
        if depths.max() > SLIVER or not scores:
            chosen[side].append((x, y))
        mask = clicks.select(picture, *chosen) > 127
        scores.append((mask & truth).sum() / (mask | truth).sum())
    return scores


def main() -> None:
    names, rows = sorted(path.stem for path in (FOLDER / "images").iterdir()), defaultdict(list)
    np.random.default_rng(0).shuffle(names)
    for name in [name for name in names if 1 <= len(things_in(name)) <= 4][TUNED_ON:][:PHOTOS]:
        picture = read(FOLDER / "images" / f"{name}.jpg")
        for kind, truth in things_in(name):
            rows["all"].append(scores := overlaps(picture, truth))
            rows[GROUPS.get(kind, "other")].append(scores)
    print(f"things, and their mean IoU after 1 to {CLICKS} clicks")
    for group, scores in rows.items():
        print(f"{group:10}{len(scores):4}", *(f"{score:.2f}" for score in np.mean(scores, 0)))


if __name__ == "__main__":
    main()
