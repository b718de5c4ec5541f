"""Borrowing a GPU on ZeroGPU, where every call and every second counts against the visitor's daily quota.

The work runs in a forked process, so it, its steps and its results must be picklable.
"""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import spaces
from spaces.config import Config
from spaces.zero.errors import ZeroGPUException

from stylehub.core.progress import Progress
from stylehub.errors import ResourceError, StyleHubError
from stylehub.server.workers import Step

SHARED: bool = Config.zero_gpu  # else a GPU, if there is one, is the server's own
# A reservation counts one and a half times, against an anonymous visitor's 120 seconds a day.
MOST_SECONDS = 60
_START_SECONDS, _SPEED_UP = 8, 10  # to attach and load; and over two cores, taken low since an overrun is killed


class Refused(ResourceError):
    """The platform gave no GPU, or took it away."""


def seconds_for(cpu_seconds: float) -> int:
    """How long to reserve."""
    seconds = math.ceil(_START_SECONDS + cpu_seconds / _SPEED_UP)
    if seconds > 2 * MOST_SECONDS:  # hopeless, however generous the guess
        raise _too_long()
    return min(seconds, MOST_SECONDS)


def _too_long() -> ResourceError:
    return ResourceError(
        f"The job needs more than the {MOST_SECONDS} seconds of GPU that this server lends at a time. "
        "Ask for fewer steps or a smaller work_size."
    )


def run[T](work: Callable[[Progress], Iterable[T]], seconds: int, progress: Progress) -> Iterator[T]:
    """What `work` yields, with the GPU held once, for at most `seconds`. Whatever `progress` raises stops it."""
    try:
        with contextlib.closing(_stream(work, seconds)) as messages:
            for message in messages:
                if isinstance(message, Step):
                    progress(message.done, message.total, message.preview)
                elif isinstance(message, StyleHubError):
                    raise message
                else:
                    yield message
    except ZeroGPUException as error:  # by its title, since its message may be HTML
        raise Refused(f"No GPU could be had ({error.detail['title']})") from None
    except RuntimeError:
        raise Refused("No GPU could be had (ZeroGPU failed)") from None


@spaces.GPU(duration=lambda work, seconds: seconds)
def _stream(work: Callable[[Progress], Iterable[Any]], seconds: int) -> Generator[Any, None, None]:
    """Yield steps and results, then any error: raised, it would cross over as its class name alone."""
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    closed, deadline = threading.Event(), time.monotonic() + 1.4 * seconds

    def progress(done: int, total: int, preview: Any) -> bool:
        if time.monotonic() > deadline and seconds == MOST_SECONDS:
            raise _too_long()
        messages.put(Step(done, total, preview))
        return not closed.is_set()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: list(map(messages.put, work(progress))))
        future.add_done_callback(lambda _: messages.put(None))
        try:
            yield from iter(messages.get, None)
        finally:
            closed.set()
    if isinstance(error := future.exception(), StyleHubError):
        yield error
    else:
        future.result()
