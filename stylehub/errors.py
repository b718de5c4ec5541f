"""What a caller can get wrong. Every message is a sentence that names the cause and the cure."""

import contextlib
import difflib
import sys
from collections.abc import Iterable, Iterator


class StyleHubError(Exception):
    """The parent of every error that stylehub raises on purpose."""


class ParameterError(StyleHubError):
    """A parameter is unknown, out of range, or does not fit the method."""


class PictureError(StyleHubError):
    """A picture cannot be read or written."""


class ModelError(StyleHubError):
    """A model cannot be found, fetched or loaded."""


class ResourceError(StyleHubError):
    """The job does not fit in memory."""


class Cancelled(StyleHubError):
    """The progress callback asked to stop."""


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # PyTorch and OpenCV each have a class of their own
        signs = ("out of memory", "allocate memory", "insufficient memory")
        said = "" if isinstance(error, StyleHubError) else str(error).lower()
        if not isinstance(error, MemoryError) and not any(sign in said for sign in signs):
            raise
        error.__traceback__ = None  # its frames hold the tensors that filled the device
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        raise ResourceError("The job ran out of memory. Use a smaller work_size or size.") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "there is no such thing": the nearest name, or all of them."""
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.75)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
