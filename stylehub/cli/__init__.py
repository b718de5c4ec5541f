"""The command line. A file here that defines `add_commands(subparsers)` is found by itself.

Each command sets `run`, a function of the parsed arguments that returns the exit status or None. These files
import PyTorch, Gradio and PyAV only inside `run`, so that `--help` stays instant.
"""

import argparse
import atexit
import gc
import importlib
import io
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from stylehub.errors import StyleHubError, suggest

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break, or change its meaning, when a method gains a parameter.
        super().__init__(**settings, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"stylehub: {message.rstrip('.')}. See `{self.prog} --help`.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse what is left over here, where the command's own flags are known and one can be suggested."""
        namespace, unknown = super().parse_known_args(args, namespace)
        if unknown:
            hint = suggest(unknown[0].partition("=")[0], self._option_string_actions)
            hint = hint if hint.endswith("?") else f"See `{self.prog} --help`."
            self.exit(MISUSED, f"stylehub: {unknown[0]!r} is not an argument of this command. {hint}\n")
        return namespace, unknown


def build_parser() -> Parser:
    parser = Parser(prog="stylehub", description="Give a photo the look of a picture or a collection.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "add_commands"):
            module.add_commands(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Python's last sweep over PyTorch's objects, just before the system frees them anyway, is a fifth of a short run.
    atexit.register(gc.freeze)
    # Nothing here compiles. PyTorch would load Triton all the same, and that prints alarms at the exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    # As an exception, a request to stop still removes the half-written file on its way out.
    # A signal that the caller ignores, as nohup does, stays ignored.
    stops = [
        stop
        for stop in signal.Signals
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN
    ]
    before = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a card may hold what the terminal cannot show
    try:
        args = build_parser().parse_args(argv)
        return args.run(args) or 0
    except KeyboardInterrupt:
        print("stylehub: Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except (StyleHubError, OSError) as error:
        print(f"stylehub: {error}", file=sys.stderr)
        return FAILED
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
