"""Overlap of the named regions with the labels in ../shared, on the quarter of the pictures left out of training.

python benchmarks/regions.py [FOLDER]    # other heads than the bundled ones
python benchmarks/regions.py --time      # warm, from PIL to PIL, on a photo that it has not seen before

"Pooled" is the intersection over the union of all pixels, and "labelled" of those that COCO gives any class. "Each" is
the mean over the pictures that have the region.
"""

import sys
import warnings
from functools import partial

import numpy as np
from harness import EXAMPLES, best_seconds, unit
from PIL import Image, ImageOps
from quality import DATA

import stylehub
from stylehub.regions import finding
from stylehub.training.region_labels import PERSON, SKY, TIE, portrait_files, scene_files


def report(title: str, name: str, cases: list[tuple]) -> None:
    model, counts = sys.argv[1] if len(sys.argv) > 1 else None, []
    for rgb, truth, labelled in cases:
        mask = np.asarray(stylehub.select(rgb, name, model=model)) > 127
        union = mask | truth
        counts.append([(mask & truth).sum(), union.sum(), (union & labelled).sum(), truth.mean(), mask.mean()])
    both, either, known, true, found = np.transpose(counts)
    each = np.mean(both[true > 0.01] / either[true > 0.01])
    print(
        f"{title:18} pooled {both.sum() / either.sum():.3f}  labelled {both.sum() / known.sum():.3f}  each {each:.3f}",
        f" found in {(found[true == 0] > 0).sum()} of the {(true == 0).sum()} pictures without it",
    )


def times() -> None:
    def afresh(call, *arguments, **params):
        finding._remembered.cache_clear()
        call(*arguments, **params)

    one_unit, sitter, castle = unit(), Image.open(EXAMPLES / "astronaut.jpg"), Image.open(EXAMPLES / "castle.jpg")
    for size in (1920, 1080), (4000, 3000):
        person, view = ImageOps.pad(sitter, size, color="gray"), ImageOps.fit(castle, size)
        jobs = {
            "select sky": partial(afresh, stylehub.select, view, "sky"),
            "select person": partial(afresh, stylehub.select, person, "person"),
            "starry-night": partial(stylehub.stylize, person, "starry-night"),
            "with portrait=1": partial(afresh, stylehub.stylize, person, "starry-night", portrait=1),
            "and the same photo again": partial(stylehub.stylize, person, "starry-night", portrait=1),
        }
        for title, job in jobs.items():
            job()
            print(f"{size} {title:26} {(seconds := best_seconds(job)):.2f} s, {seconds / one_unit:.2f} u")


if __name__ == "__main__" and sys.argv[1:] == ["--time"]:
    times()
elif __name__ == "__main__":
    warnings.filterwarnings("ignore", "No .* was found")
    scenes = list(scene_files(DATA / "labelled", held_out=True))
    report("person, portraits", "person", [(*one[:2], True) for one in portrait_files(DATA / "people", held_out=True)])
    report("person, COCO", "person", [(rgb, np.isin(classes, (PERSON, TIE)), classes > 0) for rgb, classes in scenes])
    report("sky, COCO", "sky", [(rgb, classes == SKY, classes > 0) for rgb, classes in scenes])
