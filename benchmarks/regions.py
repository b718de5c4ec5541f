"""Overlap of the named regions with the labels in ../shared, on the quarter of the pictures left out of training.

python benchmarks/regions.py [FOLDER]    # other heads than the bundled ones

"Pooled" is the intersection over the union of all pixels; "each" is the mean over the pictures that have the region.
"""

import sys
import warnings

import numpy as np
from quality import DATA

import stylehub
from stylehub.training.region_labels import PERSON, SKY, TIE, portrait_files, scene_files


def report(title: str, name: str, cases: list[tuple[np.ndarray, np.ndarray]]) -> None:
    model, counts = sys.argv[1] if len(sys.argv) > 1 else None, []
    for rgb, truth in cases:
        mask = np.asarray(stylehub.select(rgb, name, model=model)) > 127
        counts.append([(mask & truth).sum(), (mask | truth).sum(), truth.mean(), mask.mean()])
    both, either, true, found = np.transpose(counts)
    each = np.mean(both[true > 0.01] / either[true > 0.01])
    print(
        f"{title:18} pooled {both.sum() / either.sum():.3f}  each {each:.3f}",
        f" found in {(found[true == 0] > 0).sum()} of the {(true == 0).sum()} pictures without it",
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "No .* was found")
    scenes = list(scene_files(DATA / "labelled", held_out=True))
    report("person, portraits", "person", [one[:2] for one in portrait_files(DATA / "people", held_out=True)])
    report("person, COCO", "person", [(rgb, np.isin(classes, (PERSON, TIE))) for rgb, classes in scenes])
    report("sky, COCO", "sky", [(rgb, classes == SKY) for rgb, classes in scenes])
