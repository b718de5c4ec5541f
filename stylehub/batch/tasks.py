"""Many files through one stylizer, with the next being read and the last written while this one is painted."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from stylehub.api import Stylizer
from stylehub.errors import ParameterError, PictureError, ResourceError
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read, write
from stylehub.video import rendering

Task = tuple[Path, Path]  # source, target
_AHEAD = 2  # pictures waiting on either side of the one being painted, which bounds the memory
_FAULTS_OF_ONE_FILE = (ParameterError, PictureError, ResourceError)


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path
    error: str = ""


def run(stylizer: Stylizer, tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
    """An outcome for each task, as it ends. Painting stays on the caller's thread, where Ctrl-C can stop it."""
    with ThreadPoolExecutor(_AHEAD) as readers, ThreadPoolExecutor(_AHEAD) as writers:
        reads = deque(readers.submit(_read, *task) for task in tasks[:_AHEAD])
        if tasks:
            stylizer.load()  # what fails here would fail every file, so it ends the run
        writes: deque[Future[Outcome]] = deque()
        for index, (source, target) in enumerate(tasks):
            if index + _AHEAD < len(tasks):
                reads.append(readers.submit(_read, *tasks[index + _AHEAD]))
            try:
                if picture := reads.popleft().result():
                    writes.append(writers.submit(_write, stylizer.apply(picture), source, target))
                else:
                    _animate(stylizer, source, target)
                    yield Outcome(source, target)
            except _FAULTS_OF_ONE_FILE as error:
                yield Outcome(source, target, str(error))
            # After a slow method, waiting costs little, and an interruption then loses no finished picture.
            waiting = 0 if any(method.slow for method in stylizer.methods) else _AHEAD
            while writes and (writes[0].done() or len(writes) > waiting):
                yield writes.popleft().result()
        yield from (future.result() for future in writes)


def _read(source: Path, target: Path) -> Picture | None:
    """None for an animation that is to stay one."""
    return None if target.suffix.lower() == ".gif" and rendering.is_animated(source) else read(source, "picture")


def _write(picture: Picture, source: Path, target: Path) -> Outcome:
    try:
        write(picture.to_pil(), target)
    except PictureError as error:
        return Outcome(source, target, str(error))
    return Outcome(source, target)


def _animate(stylizer: Stylizer, source: Path, target: Path) -> None:
    from stylehub.video.clips import probe

    rendering.paint_clip(stylizer, probe(source), target, rendering.VideoOptions.parse({}))
