"""Score methods and models on the evaluation pictures in ../shared, which is not part of the project.

python benchmarks/quality.py                       # everything
python benchmarks/quality.py wct udnie=models/new  # one method, and a folder in place of a catalogue model
"""

import argparse
import functools
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from PIL import Image

import stylehub

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
sys.path.insert(0, str(SHARED))
import yardstick  # noqa: E402

HELD_OUT = [
    "kandinsky-composition-vii",
    "van-gogh-starry-night",
    "munch-the-scream",
    "hokusai-great-wave",
    "seurat-la-grande-jatte",
    "matisse-woman-with-a-hat",
    "picabia-udnie",
    "klimt-the-kiss",
]
PAINTINGS = {
    "starry-night": "van-gogh-starry-night",
    "great-wave": "hokusai-great-wave",
    "scream": "munch-the-scream",
    "udnie": "picabia-udnie",
    "kandinsky": "kandinsky-composition-vii",
    "engraving": "anonymous-flammarion-engraving",
    "cubist": "kazimir-malevich-bureau-and-room-1913",
    "watercolour": "bulwer-horstead-mill-watercolour",
    "pencil": "unattributed-abbey-ruins-pencil",
    "pointillist": "signac-grand-canal-venice-pointillist",
    "impasto": "cezanne-mont-sainte-victoire",
    "gold": "klimt-the-kiss",
}
SOURCES = {"monet": "landscape", "vangogh": "landscape", "ukiyoe": "landscape", "winter": "summer", "summer": "winter"}
METHODS = ["wct", "gatys", "mrf"]
Scored = tuple[dict[str, float], list[Image.Image]]


@functools.cache
def painting(name: str) -> tuple[Image.Image, Any]:
    image = Image.open(next(DATA.glob(f"*/{name}.jpg")))
    return image, yardstick.Style(image)


def score_pairs(names: list[str], style: str | None, params: dict[str, Any]) -> Scored:
    contents = [yardstick.fit(image, 512) for image in yardstick.folder(DATA / "eval/content")]
    results, scores = [], []
    for content, name in zip(contents, names, strict=True):
        image, measured = painting(name)
        results.append(stylehub.stylize(content, style or image, **params))
        scores.append((*measured.score(content, results[-1]), *yardstick.motifs(content, image, results[-1])))
    means = map(statistics.mean, zip(*scores, strict=True))
    return dict(zip(("style_gap", "layout", "motif_gap", "subject"), means, strict=True)), results


def score_domain(name: str, model: str, params: dict[str, Any]) -> Scored:
    if name == "facades":
        pairs = yardstick.folder(DATA / "pairs/facades/test")
        targets, sources = ([pair.crop((left, 0, left + 256, 256)) for pair in pairs] for left in (0, 256))
    else:
        sources, targets = (yardstick.folder(DATA / "domains" / side / "test") for side in (SOURCES[name], name))
    results = list(map(stylehub.Stylizer(model, **params), sources))
    scores = {"domain_gap": yardstick.domain_gap(sources, targets, results)}
    if name != "facades":
        scores["layout"] = statistics.mean(map(yardstick.layout, sources, results))
    return scores, [picture for pair in zip(sources[:12], results, strict=False) for picture in pair]


def score(name: str, model: str, params: dict[str, Any]) -> Scored:
    if name in METHODS:
        return score_pairs(HELD_OUT, None, {"method": name, **params, **({} if model == name else {"model": model})})
    if name in SOURCES or name == "facades":
        return score_domain(name, model, params)
    return score_pairs([PAINTINGS.get(name, name)] * len(HELD_OUT), model, params)


def sheet(pictures: list[Image.Image], width: int = 1600) -> Image.Image:
    page, left, top, bottom = Image.new("RGB", (width, sum(p.height for p in pictures))), 0, 0, 0
    for picture in sorted(pictures, key=lambda p: p.height):
        if left + picture.width > width:
            left, top = 0, bottom
        page.paste(picture, (left, top))
        left, bottom = left + picture.width, max(bottom, top + picture.height)
    return page.crop((0, 0, width, bottom))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "names", nargs="*", default=[*METHODS, *PAINTINGS, *SOURCES, "facades"], metavar="NAME[=FOLDER]"
    )
    parser.add_argument("--params", type=json.loads, default={}, help="Parameters for stylize, as JSON")
    parser.add_argument("--sheets", type=Path, help="A folder for the pictures behind each score")
    args = parser.parse_args()
    for entry in args.names:
        name, _, folder = entry.partition("=")
        scores, pictures = score(name, folder or name, args.params)
        print(f"{entry:32}", *(f"{key} {value:.3f}" for key, value in scores.items()), flush=True)
        if args.sheets:
            args.sheets.mkdir(parents=True, exist_ok=True)
            sheet(pictures).save(args.sheets / f"{Path(folder or name).name}.jpg", quality=92)


if __name__ == "__main__":
    main()
