"""A folder's tasks on a Ray cluster. Only names travel: each machine reads and writes the shared folders itself."""

import contextlib
import logging
import os
import pickle
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from stylehub.api import Stylizer
from stylehub.batch import tasks
from stylehub.batch.tasks import Outcome, Task
from stylehub.errors import ParameterError, StyleHubError

try:
    import ray
    import ray.data
except ImportError:
    raise ParameterError('Ray is not installed. In the project folder, run: pip install ".[ray]"') from None

_LARGEST_BLOCK = 8  # enough to overlap reading and writing, and little to lose if the run is stopped


def run(
    address: str, style_or_domain: Any, params: Mapping[str, Any], pending: Sequence[Task], neural: bool
) -> Generator[Outcome, None, None]:
    with _joined(address):
        resources = ray.cluster_resources()
        on_gpus = neural and "GPU" in resources and params.get("device") != "cpu"
        workers = max(1, min(len(pending), int(resources.get("GPU" if on_gpus else "CPU", 1))))
        blocks = min(len(pending), max(4 * workers, len(pending) // _LARGEST_BLOCK))
        # Pickled, since text in Ray Data must be valid Unicode, which a file's name need not be.
        rows = [{"task": pickle.dumps(task)} for task in pending]
        dataset = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
            _Worker,
            fn_constructor_args=(Path.cwd(), style_or_domain, params),
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers),
            batch_size=None,
            num_cpus=1,
            num_gpus=int(on_gpus),
        )
        dataset.context.enable_progress_bars = False
        for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
            for outcome in map(pickle.loads, batch["outcome"]):
                if isinstance(outcome, StyleHubError):
                    raise outcome
                yield outcome


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    """Join a cluster that is running, and never start one. A connection that the caller made stays open."""
    if address == "local":
        raise ParameterError("Give the address of a running Ray cluster, or leave ray out to use this machine.")
    if address.startswith("ray://"):
        raise ParameterError("Ray Data needs a machine of the cluster, not ray://. Run this on one, with --ray auto.")
    with contextlib.ExitStack() as stack:
        try:
            if not ray.is_initialized():
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                stack.callback(ray.shutdown)
        except (ConnectionError, ValueError, RuntimeError):
            raise ParameterError(f"No Ray cluster answers at {address!r}. Start one, or check the address.") from None
        try:
            yield
        except ray.exceptions.RayError as error:
            raise StyleHubError(f"The Ray cluster failed: {str(error).strip().splitlines()[-1]}") from None


class _Worker:
    """Loads the model and analyses the style once. Ray retries a worker that fails to start, so nothing fails here."""

    def __init__(self, folder: Path, style_or_domain: Any, params: Mapping[str, Any]) -> None:
        self._folder, self._style, self._params = folder, style_or_domain, params
        self._stylizer: Stylizer | None = None

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, list[bytes]]:
        try:
            os.chdir(self._folder)
            self._stylizer = self._stylizer or Stylizer(self._style, **self._params)
            outcomes = tasks.run(self._stylizer, [pickle.loads(task) for task in batch["task"]])
            return {"outcome": [pickle.dumps(outcome) for outcome in outcomes]}
        except (StyleHubError, OSError) as error:
            return {"outcome": [pickle.dumps(StyleHubError(f"A machine of the cluster cannot do the work: {error}"))]}
