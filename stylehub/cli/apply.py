"""`stylehub apply`: a picture, a folder or a video."""

import argparse
import os
from pathlib import Path
from typing import Any

from stylehub import methods
from stylehub.batch import single
from stylehub.batch.folders import FolderOptions, stylize_folder
from stylehub.batch.single import FileOptions
from stylehub.batch.tasks import Outcome
from stylehub.cli import FAILED, flags
from stylehub.cli.progress import Bar
from stylehub.core.params import Common, Options
from stylehub.errors import ParameterError, PictureError
from stylehub.files import expanded
from stylehub.regions import NAMES
from stylehub.video.options import VideoOptions


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    summary = "Stylize a picture, a folder of pictures or a video"
    parser = subparsers.add_parser(
        "apply", help=summary, description=f"{summary}.", usage="%(prog)s CONTENT STYLE [STYLE ...] -o OUT [flags]"
    )
    parser.add_argument("content", metavar="CONTENT", help="A picture, a folder, a video or an animation")
    parser.add_argument(
        "styles",
        metavar="STYLE",
        nargs="+",
        help="A picture, a .cube file, a name from `stylehub models`, a model folder, a checkpoint or "
        "hf://owner/repo; several blend",
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="A file, whose ending names the format, or a folder"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="Print errors only")
    common = parser.add_argument_group("every method")
    common.add_argument(
        "-m",
        "--method",
        help=f"One of {', '.join(methods.available())} (default: {methods.DEFAULT} for a picture, else the model's)",
    )
    common.add_argument(
        "--mask",
        metavar="MASK",
        nargs="+",
        action="extend",
        help=f"A file whose white is stylized, or one of {', '.join(NAMES)}. "
        "With several styles: a mask each, or one label picture",
    )
    flags.add_flags(common, Common)
    flags.add_flags(parser.add_argument_group("a picture or a folder"), FileOptions)
    flags.add_flags(parser.add_argument_group("a folder"), FolderOptions)
    flags.add_flags(parser.add_argument_group("a video"), VideoOptions)
    flags.add_method_flags(parser, methods.available().values())
    parser.set_defaults(run=run)


def _params(args: argparse.Namespace) -> dict[str, Any]:
    params = flags.given_to_methods(args) | flags.given(args, FileOptions)
    if args.method is not None:
        params["method"] = args.method
    if args.mask:
        params["mask"] = args.mask if len(args.mask) > 1 else args.mask[0]
    return params


def run(args: argparse.Namespace) -> int | None:
    content, output = expanded(args.content), expanded(args.output)
    params = _params(args)
    if not os.path.lexists(content) and not content.suffix:  # most likely a mistyped folder
        raise PictureError(f"The content {args.content!r:.80} does not exist. Check the path.")
    if os.path.isdir(content):  # noqa: PTH112 (Path.is_dir raises on long names)
        _refuse(args, VideoOptions, "a video")
        return _folder(args, content, output, params | flags.given(args, FolderOptions))
    vars(args).pop("overwrite", None)  # a file that is named outright is replaced anyway
    _refuse(args, FolderOptions, "a folder")
    with Bar("step", args.quiet) as bar:
        params |= flags.given(args, VideoOptions) | {"progress": bar, "previews": False}
        _, note = single.run(content, args.styles, args.output, params, lambda: setattr(bar, "unit", "frame"))
        if note and not args.quiet:
            bar.say(f"stylehub: {content}: {note}")
    return None


def _folder(args: argparse.Namespace, content: Path, output: Path, params: dict[str, Any]) -> int | None:
    with Bar("picture", args.quiet) as bar:

        def show(done: int, total: int, outcome: Outcome | None) -> None:
            bar(done, total)
            if outcome and (said := outcome.error or outcome.note):
                bar.say(f"stylehub: {outcome.source}: {said}")

        report = stylize_folder(content, args.styles, output, progress=show, **params)
    if not args.quiet:
        for why in dict.fromkeys(report.skipped.values()):
            names = (str(path.relative_to(content)) for path, its in report.skipped.items() if its == why)
            bar.say(f"stylehub: Passed over ({why}): {', '.join(names)}")
        print(f"{len(report.written)} written, {len(report.kept)} already done, {len(report.failed)} failed.")
    return FAILED if report.failed else None


def _refuse(args: argparse.Namespace, options_class: type[Options], needs: str) -> None:
    for name in flags.given(args, options_class):
        raise ParameterError(f"--{name} applies only when the content is {needs}. Leave it out.")
