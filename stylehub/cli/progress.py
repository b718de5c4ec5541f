"""A progress bar on standard error."""

import sys
from typing import Any, Self


class Bar:
    """A callback of (done, total, ...). It shows nothing for a job of one step."""

    def __init__(self, unit: str, quiet: bool = False) -> None:
        self.unit, self._quiet = unit, quiet
        self._bar: Any = None

    def __call__(self, done: int, total: int, *_: object) -> None:
        if self._bar is None:
            if self._quiet or done == total == 1:
                return
            from tqdm import tqdm

            # A log file gets a line now and then, not ten a second.
            self._bar = tqdm(total=total, initial=done, unit=self.unit, mininterval=0.1 if sys.stderr.isatty() else 10)
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def say(self, line: str) -> None:
        """Print a line above the bar."""
        (print if self._bar is None else self._bar.write)(line, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
