"""Telling a caller how far the work has come, and stopping when it says so."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stylehub.errors import Cancelled, ParameterError
from stylehub.imaging.picture import Picture

PREVIEW_SIZE = 768
Progress = Callable[[int, int, Any], bool | None]  # (step, total, preview)


def check_callback(callback: Any, name: str, *arguments: str) -> Any:
    """Refuse a callback that cannot be called with these arguments, before any work is spent."""
    try:
        if callback is not None:
            inspect.signature(callback).bind(*arguments)
    except ValueError:  # a built-in function that does not state its arguments
        pass
    except TypeError:
        raise ParameterError(f"{name} must be a function of ({', '.join(arguments)}).") from None
    return callback


def cancels(answer: Any) -> bool:
    """Whether a callback returned False. A comparison of NumPy's numbers gives a False of its own."""
    return answer is False or answer is np.False_


def warn(note: str) -> None:
    """Python shows a warning once for each line of code. Here each picture deserves its own."""
    warnings.warn_explicit(note, UserWarning, "stylehub", 0)


@dataclass(frozen=True)
class Reporter:
    progress: Progress | None = None
    previews: bool = True
    unit: str = "step"
    note: Callable[[str], None] = warn  # hears what a result lacks

    def __post_init__(self) -> None:
        check_callback(self.progress, "progress", self.unit, "total", "preview")

    def __call__(self, step: int, total: int, draw: Callable[[], Picture]) -> None:
        if self.progress is None:
            return
        picture = draw() if self.previews else None
        preview = picture and picture.fitted(PREVIEW_SIZE, enlarge=False).to_pil()
        if cancels(self.progress(step, total, preview)):
            raise Cancelled(f"Cancelled at {self.unit} {step} of {total}.")

    def in_stages(self, stages: int) -> Callable[[int, int, Callable[[], Picture]], None]:
        """For several runs in turn, each of which counts from 1 to its own total."""
        finished = 0

        def report(step: int, total: int, draw: Callable[[], Picture]) -> None:
            nonlocal finished
            self(finished * total + step, max(stages, finished + 1) * total, draw)
            finished += step == total

        return report
