"""The commands that list, import, export, publish and deploy."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stylehub import api, hub, methods
from stylehub.errors import ParameterError
from stylehub.files import check_folder
from stylehub.hub import catalogue, convert, publish, references
from stylehub.hub.folders import CARD, SAMPLE, Model
from stylehub.hub.publish.upload import Upload
from stylehub.imaging.reading import read
from stylehub.imaging.writing import write
from stylehub.samples import sample_of


def add_commands(subparsers: Any) -> None:
    def command(name: str, run: Any) -> argparse.ArgumentParser:
        parser = subparsers.add_parser(name, help=run.__doc__[0].lower() + run.__doc__[1:-1], description=run.__doc__)
        parser.set_defaults(run=run)
        return parser

    parser = command("models", run_models)
    parser.add_argument("model", nargs="*", help="a name, a folder, a checkpoint or hf://owner/repo, to show in full")
    parser.add_argument("--json", action="store_true", help="print the cards as JSON")
    parser.add_argument("--fetch", action="store_true", help="download and verify them now, for use offline")

    parser = command("import", run_import)
    parser.add_argument("checkpoint", nargs="+", help="a file, hf://owner/repo/file, or the WCT files or their folder")
    parser.add_argument("-o", "--output", type=Path, help="a new folder (default: models/NAME)")
    parser.add_argument("--title", help="the name to show (default: the folder's)")
    parser.add_argument("--license", default="unknown", help="the weights' licence, such as mit (default: unknown)")
    parser.add_argument("--credit", default="", help="who made the weights")
    generators = [method.name for method in methods.ranked() if method.takes == "model"]
    parser.add_argument("--method", choices=generators, help="default: the layout's usual one")
    parser.add_argument("--key", help="which network to take from a file that holds several")
    parser.add_argument("--stored-statistics", action="store_true", help="run batch norm as upstream's --eval does")
    parser.add_argument("--sample", type=Path, metavar="PICTURE", help="the input for the card's sample picture")

    parser = command("export", run_export)
    parser.add_argument("model", help="a name, a folder, a checkpoint or hf://owner/repo")
    parser.add_argument("-o", "--output", required=True, help="the file to write, ending in .onnx")

    publishing = command("publish", run_publish)
    which = publishing.add_mutually_exclusive_group(required=True)
    which.add_argument("model", nargs="?", help="a model folder or a catalogue name")
    which.add_argument("--all", action="store_true", help="the whole catalogue, a repository for each model")
    publishing.add_argument("target", metavar="OWNER[/REPO]", help="an owner alone means OWNER/stylehub-NAME")

    deploying = command("deploy", run_deploy)
    deploying.add_argument("space", metavar="OWNER/SPACE")
    deploying.add_argument(
        "--source", type=Path, help="the checkout (default: this folder, or the one that is running)"
    )

    for parser in (publishing, deploying):
        parser.add_argument("--private", action="store_true", help="make the repository private")
        parser.add_argument("--dry-run", action="store_true", help="check and list the files, and send nothing")


def run_models(args: argparse.Namespace) -> None:
    """List the catalogue, or show a model's card."""
    chosen = [hub.resolve(reference) for reference in args.model] or hub.models()
    if args.fetch:
        # Unless they are named, leave out the hundreds of megabytes that this project has not run.
        for model in chosen if args.model else [model for model in chosen if model.card.tested]:
            model.load()
    if args.json:
        print(json.dumps([_record(model) for model in chosen], indent=2))
    elif args.model:
        print("\n\n".join(_described(model) for model in chosen))
    else:
        rows = [(m.name, m.method, _megabytes(m.size), m.card.license, m.status, m.card.title) for m in chosen]
        print(_table([("NAME", "METHOD", "SIZE", "LICENCE", "STATUS", "TITLE"), *rows]))
        print("\n`stylehub models NAME` shows a card with its sample, its scores and a snippet to call it.")


def _record(model: Model) -> dict[str, Any]:
    facts = {name: getattr(model, name) for name in ("name", "size", "bundled", "ready", "status", "snippet")}
    return facts | {"sample": model.sample and str(model.sample)} | model.card.model_dump(mode="json")


def _described(model: Model) -> str:
    card = model.card
    facts = {
        "Method": card.method,
        "Status": model.status,
        "Size": _megabytes(model.size),
        "Licence": card.license,
        "Credit": card.credit,
        "Trained on": card.training_data,
        "Trained by": card.command,
        "Scores": ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in card.scores.items()),
        "Sample": str(model.sample or ""),
    }
    table = _table([(name, value) for name, value in facts.items() if value])
    return _as_text(
        "\n\n".join(filter(None, [f"{model.name}: {card.title}", card.summary, table, card.text, model.snippet]))
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    rows = [[_as_text(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _as_text(text: str) -> str:
    """A stranger's card must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter in "\n\t" else "?" for letter in text)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 100_000 else f"{size / 1e3:.1f} kB"


def run_import(args: argparse.Namespace) -> None:
    """Convert someone else's checkpoint to a model folder."""
    from stylehub.nets.building import class_of

    if args.output:
        _check_new(args.output)
    sample = read(args.sample, "sample") if args.sample else None
    paths, name = references.checkpoint_files(args.checkpoint)
    output = args.output or Path("models", name)
    _check_new(output)
    card, tensors = convert.read(paths, args.title or output.resolve().name, args.key)
    if args.method and card.network_spec.kind != "generator":
        raise ParameterError(f"This network is for {card.method} alone. Leave --method out.")
    if args.stored_statistics and card.architecture.get("norm") != "batch":
        raise ParameterError("This network has no batch norm. Leave --stored-statistics out.")
    title = class_of(card.architecture["name"]).title
    changes = {
        "method": args.method or card.method,
        "architecture": card.architecture | ({"stored_statistics": True} if args.stored_statistics else {}),
        "license": args.license.lower(),
        "credit": args.credit,
        "text": f"A {title}, converted to safetensors by `stylehub import`.",
    }
    model = hub.save_model(output, card.model_copy(update=changes), tensors)
    if picture := sample_of(model, sample):
        write(picture, output / SAMPLE)
    print(f"Imported a {title} to {output} ({_megabytes(model.size)}).\n\n{hub.resolve(output).snippet}")


def _check_new(folder: Path) -> None:
    check_folder(folder)
    if folder.is_dir() and any(folder.iterdir()):
        raise ParameterError(f"{folder} already holds something. Give a new or empty folder with -o.")


def run_export(args: argparse.Namespace) -> None:
    """Write a generator as an ONNX file, for pictures of any size."""
    print(f"Exported to {api.export(args.model, args.output)}.")


def run_publish(args: argparse.Namespace) -> None:
    """Upload a model, or the whole catalogue, to the Hugging Face Hub."""
    if args.all and "/" in args.target:
        raise ParameterError("Each model of the catalogue gets a repository of its own. Name the owner alone.")
    chosen = catalogue.shipped() if args.all else [references.on_disk(args.model)]
    for model in chosen:
        methods.of_model(model)
    _send([publish.plan(model, args.target) for model in chosen], args)


def run_deploy(args: argparse.Namespace) -> None:
    """Create or update a Hugging Face Space that runs the app, as space.yaml describes it."""
    from stylehub.hub.publish import space

    root = args.source or (catalogue.PACKAGE.parent if not Path(space.SETTINGS).exists() else Path.cwd())
    upload = space.plan(root, args.space)
    _send([upload], args)
    if args.dry_run:
        print(f"\n{CARD}:\n{space.Space.read(root / space.SETTINGS).readme()}")


def _send(uploads: Sequence[Upload], args: argparse.Namespace) -> None:
    for upload in uploads:
        sizes = upload.sizes
        summary = f"{len(sizes)} file{'s' * (len(sizes) > 1)}, {_megabytes(sum(sizes.values()))}, {upload.note}"
        if args.dry_run:
            print(f"Would upload to {upload.repo}{', privately' * args.private} ({summary}):")
            print(_table([("", name, _megabytes(size)) for name, size in sizes.items()]))
        else:
            print(f"Uploaded {upload.send(args.private)} ({summary}).", flush=True)
