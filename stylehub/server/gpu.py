"""The part of a job that needs the GPU.

On ZeroGPU it runs in a forked process, so the work, its steps and its result must be picklable. Anywhere else
`spaces.GPU` changes nothing, and the same code runs in this process.
"""

import contextlib
import queue
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import spaces

from stylehub.api import Progress
from stylehub.errors import StyleHubError
from stylehub.server.workers import Step

T = TypeVar("T")


def run(work: Callable[[Progress], T], seconds: int, progress: Progress) -> T:
    """Do `work` with the GPU held for at most `seconds`. Whatever `progress` raises stops it."""
    with contextlib.closing(_stream(work, seconds)) as messages:
        for message in messages:
            if isinstance(message, Step):
                progress(message.done, message.total, message.preview)
            else:
                outcome = message
    if isinstance(outcome, StyleHubError):
        raise outcome
    return outcome


@spaces.GPU(duration=lambda work, seconds: seconds)
def _stream(work: Callable[[Progress], Any], seconds: int) -> Generator[Any, None, None]:
    """Yield the steps, then the result or the error: raised, an error would cross over as its class name alone."""
    steps: queue.SimpleQueue[Step | None] = queue.SimpleQueue()
    closed = threading.Event()

    def progress(done: int, total: int, preview: Any) -> bool:
        steps.put(Step(done, total, preview))
        return not closed.is_set()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, progress)
        future.add_done_callback(lambda _: steps.put(None))
        try:
            yield from iter(steps.get, None)
        finally:
            closed.set()
    error = future.exception()
    yield error if isinstance(error, StyleHubError) else future.result()
