"""Running jobs in the background: taking turns, reporting steps and stopping."""

import asyncio
import contextvars
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stylehub.core.progress import Progress
from stylehub.errors import Cancelled, ResourceError

STEP_INTERVAL = 0.4


@dataclass(frozen=True)
class Step:
    """How far a job has come. A total of 0 means that it waits for its turn."""

    done: int = 0
    total: int = 0
    preview: Any = None


OnStep = Callable[[Step], None]


class WorkerPool:
    """A few threads with a bounded line in front of them."""

    def __init__(self, workers: int, places: int, seconds: float) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._places, self._taken = places, set[Future[Any]]()
        self._seconds = seconds
        self._closed = False

    @property
    def is_full(self) -> bool:
        return len(self._taken) >= self._places

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    async def run[T](self, work: Callable[[Progress], T], on_step: OnStep = lambda step: None) -> T:
        """Wait for a turn and do the work. Cancelling this coroutine stops the work at its next step."""
        if self.is_full:
            raise ResourceError("The server is busy with other jobs of this kind. Try again in a minute.")
        abandoned = threading.Event()

        def timed() -> T:
            deadline = time.monotonic() + self._seconds

            def progress(done: int, total: int, preview: Any) -> None:
                if abandoned.is_set() or self._closed:
                    raise Cancelled("Cancelled.")
                if time.monotonic() > deadline:
                    raise ResourceError(
                        f"The job was stopped at this server's limit of {self._seconds:g} seconds. "
                        "Ask for fewer steps or a smaller work_size."
                    )
                on_step(Step(done, total, preview))

            return work(progress)

        # ZeroGPU reads the visitor's request from the context, to charge the right quota.
        future = self._pool.submit(contextvars.copy_context().run, timed)
        self._taken.add(future)
        future.add_done_callback(self._taken.discard)
        try:
            return await asyncio.wrap_future(future)
        finally:
            abandoned.set()


class Task[T]:
    """A job under way. Iterate for its latest steps, then take `future.result()`. Leaving the loop cancels it."""

    def __init__(self, job: Callable[[OnStep], Coroutine[Any, Any, T]]) -> None:
        self._latest: Step | None = None
        self.future = asyncio.create_task(job(self._on_step))

    def _on_step(self, step: Step) -> None:
        self._latest = step

    async def __aiter__(self) -> AsyncIterator[Step]:
        shown = None
        try:
            while not (await asyncio.wait([self.future], timeout=STEP_INTERVAL))[0]:
                if (step := self._latest) is not shown and step is not None:
                    shown = step
                    yield step
        finally:
            self.future.cancel()
