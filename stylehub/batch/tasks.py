"""Many files through one stylizer, with the next being read and the last written while this one is painted."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stylehub.api import Stylizer
from stylehub.batch.single import read_still
from stylehub.core.progress import Reporter
from stylehub.errors import ParameterError, PictureError, ResourceError
from stylehub.imaging.original import Original
from stylehub.imaging.picture import Picture
from stylehub.imaging.writing import write
from stylehub.video.options import VideoOptions

_AHEAD = 2  # pictures waiting on either side of the one being painted, which bounds the memory
FAULTS_OF_ONE_FILE = (ParameterError, PictureError, ResourceError)


class Task(NamedTuple):
    source: Path
    target: Path
    scratch: Path  # where the result is written. Only the folder run itself puts one in its place
    keep_metadata: bool = False


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path
    error: str = ""
    note: str = ""  # what of the source the result lacks


def run(stylizer: Stylizer, tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
    """An outcome for each task, as it ends. Painting stays on the caller's thread, where Ctrl-C can stop it."""
    with ThreadPoolExecutor(_AHEAD) as readers, ThreadPoolExecutor(_AHEAD) as writers:
        submitted = (
            readers.submit(read_still, task.source, task.target, stylizer, task.keep_metadata) for task in tasks
        )
        reads = deque(islice(submitted, _AHEAD))
        if tasks:
            stylizer.load()  # what fails here would fail every file, so it ends the run
        writes: deque[Future[Outcome]] = deque()
        for task in tasks:
            reads.extend(islice(submitted, 1))
            try:
                if still := reads.popleft().result():
                    original, notes = still
                    result = stylizer.apply(original.picture, notes.append)
                    writes.append(writers.submit(_write, result, task, original, " ".join(notes)))
                else:
                    yield _animate(stylizer, task)
            except FAULTS_OF_ONE_FILE as error:
                yield _failed(task, error)
            # After a slow method, waiting costs little, and an interruption then loses no finished picture.
            waiting = 0 if any(method.slow for method in stylizer.methods) else _AHEAD
            while writes and (writes[0].done() or len(writes) > waiting):
                yield writes.popleft().result()
        yield from (future.result() for future in writes)


def _write(picture: Picture, task: Task, original: Original, note: str) -> Outcome:
    try:
        write(picture, task.scratch, original)
    except FAULTS_OF_ONE_FILE as error:
        return _failed(task, error)
    return Outcome(task.source, task.target, note=note)


def _animate(stylizer: Stylizer, task: Task) -> Outcome:
    from stylehub.video import painting

    clip, notes = painting.probe(task.source), list[str]()
    painting.paint_clip(stylizer.plan, clip, task.scratch, VideoOptions.parse({}), Reporter(note=notes.append))
    return Outcome(task.source, task.target, note=" ".join(notes))


def _failed(task: Task, error: Exception) -> Outcome:
    return Outcome(task.source, task.target, str(error).replace(task.scratch.name, task.target.name))
