"""`stylehub train METHOD`: a model folder from folders of pictures."""

import argparse
import functools
import logging
import pkgutil
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

from stylehub.cli.flags import add_flags, given
from stylehub.files import check_folder
from stylehub.training import options


class Input(NamedTuple):
    flag: str
    help: str
    many: bool = False
    required: bool = True


_PHOTOS = Input("data", "Folders of photographs; each is drawn from equally often", many=True)
_PORTRAITS = Input("portraits", "Folders of portraits, which teach the network to spare faces", True, False)
_SCENES = Input("scenes", "A folder with images/, and their COCO panoptic classes in masks/")
_RECIPES: dict[str, tuple[type[options.Training], str, list[Input]]] = {
    "johnson": (
        options.Johnson,
        "A fast network for one painting",
        [Input("style", "The painting"), _PHOTOS._replace(required=False), _PORTRAITS],
    ),
    "wct": (
        options.Wct,
        "An autoencoder for any style",
        [Input("styles", "Folders of paintings", True), _PHOTOS, _PORTRAITS],
    ),
    "cyclegan": (
        options.CycleGan,
        "Two networks between two collections; the way back is written to OUT-reverse",
        [
            Input("source", "Folders to start from", True),
            Input("target", "Folders to imitate", True),
            Input("data", "Folders of other photographs that the model should work on", True, False),
            _PORTRAITS,
        ],
    ),
    "season": (
        options.Season,
        "A network that turns the land to winter or to summer",
        [_PHOTOS, Input("target", "Folders of photographs of that season", True), _SCENES, _PORTRAITS],
    ),
    "pix2pix": (
        options.Pix2Pix,
        "A network from aligned pairs",
        [
            Input("pairs", "A folder of side-by-side pictures", required=False),
            Input("source", "A folder of inputs, with --target", required=False),
            Input("target", "A folder of outputs under the same names", required=False),
            Input("paintings", "Folders of paintings, from which line drawings are derived", True, False),
        ],
    ),
    "regions": (
        options.Regions,
        "The heads that find people, faces, skin, the sky and the subject",
        [
            _SCENES,
            Input("portraits", "A folder of portraits, with mattes/ and landmarks.csv"),
            Input("nobody", "A folder of photos with no people: animals, toys and whatever else could pass for one"),
        ],
    ),
}


def add_commands(subparsers: Any) -> None:
    summary = "Train a model on your own pictures. Run the same command again to resume."
    recipes = subparsers.add_parser("train", help=summary, description=summary).add_subparsers(
        title="methods", metavar="METHOD", required=True
    )
    for method, (settings, about, inputs) in _RECIPES.items():
        parser = recipes.add_parser(method, help=about, description=about)
        for flag, help_text, many, required in inputs:
            nargs = "+" if many else None
            parser.add_argument(f"--{flag}", type=Path, nargs=nargs, required=required, metavar="PATH", help=help_text)
        parser.add_argument(
            "-o", "--out", "--output", type=Path, help="The model folder to write (default: models/NAME)"
        )
        add_flags(parser, settings)
        parser.set_defaults(run=functools.partial(_train, method))


def _train(method: str, args: argparse.Namespace) -> None:
    declared, _, inputs = _RECIPES[method]
    typed = given(args, declared)
    settings = declared.parse(typed)
    paths = {one.flag: getattr(args, one.flag) for one in inputs if getattr(args, one.flag)}
    named = paths.get("style") or paths.get("target") or next(iter(paths.values()), Path(method))
    out = (args.out or Path("models", (named[0] if isinstance(named, list) else named).resolve().stem)).resolve()
    check_folder(out)
    logging.basicConfig(format="stylehub: %(message)s")

    from stylehub.training.loop import train

    recipe = pkgutil.resolve_name(f"stylehub.training.{method}:{declared.__name__}")
    train(recipe, settings, paths, out, _command(method, paths, typed))
    print(f"The model is in {out}", file=sys.stderr)


def _command(method: str, paths: dict[str, Any], typed: dict[str, Any]) -> str:
    """The command for the card. Cards get published, so an absolute path is cut down to its last name."""
    words = ["stylehub", "train", method]
    for name, value in (paths | typed).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif name not in options.FOR_THE_CARD:
            items = [Path(str(item)) for item in (value if isinstance(value, list) else [value])]
            words += [f"--{flag}", *(item.name if item.is_absolute() else item.as_posix() for item in items)]
    return shlex.join(words)
