"""`stylehub look`: a fixed look, as a .cube file."""

import argparse

from stylehub import methods
from stylehub.api import DEFAULT_LOOK_METHOD, PAIR, fit_look
from stylehub.cli import flags
from stylehub.core.params import Common
from stylehub.core.styles import files_named
from stylehub.files import check_output, expanded
from stylehub.imaging import cube

_COMMON = ("strength", "weights", "preserve_color", "device")


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    summary = "Fit one fixed colour mapping, and save it as a .cube file"
    parser = subparsers.add_parser(
        "look", help=summary, description=f"{summary}.", usage="%(prog)s PHOTO REFERENCE -o OUT.cube [flags]"
    )
    offered = methods.ranked("colour")
    parser.add_argument("photo", metavar="PHOTO", help="A photo that is typical of the set")
    parser.add_argument(
        "references", metavar="REFERENCE", nargs="+", help="The picture whose colours it is to take; several blend"
    )
    parser.add_argument("-o", "--output", metavar="OUT.cube", required=True, help="The file to write")
    parser.add_argument(
        "-m",
        "--method",
        default=DEFAULT_LOOK_METHOD,
        help=f"One of {', '.join(method.name for method in offered)} (default: {DEFAULT_LOOK_METHOD}); "
        f"or {PAIR}, if REFERENCE is PHOTO after an edit",
    )
    for spec in Common.specs():
        if spec.name in _COMMON:
            flags.add_flag(parser, spec, flags.describe(spec))
    flags.add_method_flags(parser, offered)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    params, output = flags.given_to_methods(args), expanded(args.output)
    cube.check_name(output)
    check_output(output, files_named([args.photo, *args.references], params))
    reference = args.references if len(args.references) > 1 else args.references[0]
    fit_look(args.photo, reference, method=args.method, **params).save(output)
