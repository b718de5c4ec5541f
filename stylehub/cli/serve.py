"""`stylehub serve`."""

import argparse


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    summary = "Serve the app and its API"
    parser = subparsers.add_parser("serve", help=summary, description=f"{summary}. Gradio's own variables apply.")
    parser.add_argument("--host", help="Address to listen on (default 127.0.0.1: this machine only)")
    parser.add_argument("--port", type=_port, metavar="N", help="Port (default: the first free one from 7860)")
    parser.add_argument("--share", action="store_true", help="Also open a public link, which anyone can use")
    parser.add_argument(
        "--models",
        nargs="+",
        metavar="MODEL",
        help="Names, folders or hf:// references to offer (default: the catalogue)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from stylehub.ui import serve

    serve(host=args.host, port=args.port, share=args.share, models=args.models)


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 65535")
    return int(text)
