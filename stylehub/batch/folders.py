"""Every picture below a folder, into another folder of the same shape."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from stylehub import files
from stylehub.api import Stylizer
from stylehub.batch import ledger, sources, tasks
from stylehub.batch.single import FileOptions
from stylehub.batch.tasks import FAULTS_OF_ONE_FILE, Outcome, Task
from stylehub.core import styles
from stylehub.core.params import Options
from stylehub.core.progress import cancels, check_callback
from stylehub.errors import Cancelled, ParameterError
from stylehub.imaging.formats import reason


class FolderOptions(Options):
    format: Literal["png", "jpg", "webp", "tif", "avif"] | None = Field(
        None, description="Format of the results; by default each keeps its own"
    )
    overwrite: bool = Field(False, description="Also replace files that are not unchanged results of an earlier run")
    ray: str | None = Field(
        None, min_length=1, description="Run on the Ray cluster at this address; auto finds one on this machine"
    )


@dataclass
class Report:
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)  # results of an earlier run that are still right
    failed: dict[Path, str] = field(default_factory=dict)  # the source, and why
    skipped: dict[Path, str] = field(default_factory=dict)  # what else lies in the folder, and what it is
    notes: dict[Path, str] = field(default_factory=dict)  # a source, and what of it the result lacks

    def add(self, outcome: Outcome) -> None:
        if outcome.error:
            self.failed[outcome.source] = outcome.error
        else:
            self.written.append(outcome.target)
        if outcome.note:
            self.notes[outcome.source] = outcome.note


def stylize_folder(
    content: str | os.PathLike[str],
    style_or_domain: Any,
    output: str | os.PathLike[str],
    *,
    progress: Callable[[int, int, Outcome | None], bool | None] | None = None,
    **params: Any,
) -> Report:
    """Stylize every picture below the folder `content` into the folder `output`, going on past bad files.

    It takes the parameters of `stylize_file`, and `format`, `overwrite` and `ray`. Results that an earlier run made in
    the same way are kept. `progress(done, total, outcome)` is called at the start, with no outcome, and after each
    picture; it may return False to cancel.
    """
    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("The content and the output are folders. Give the path of each.")
    check_callback(progress, "progress", "done", "total", "outcome")
    content, output = files.expanded(content), files.expanded(output)
    options, found = FolderOptions.take(params), sources.find(content, output)
    keep_metadata = FileOptions.take(params).keep_metadata
    chosen = styles.resolve(style_or_domain)
    # On a cluster the device is the workers' own, which this machine need not have.
    stylizer = Stylizer(chosen, **{key: value for key, value in params.items() if key != "device" or not options.ray})
    fingerprint = ledger.fingerprint(
        style_or_domain, chosen, stylizer.plan.models, params | {"keep_metadata": keep_metadata}
    )
    results = _Output(output, [*found.pictures, *styles.files_named(style_or_domain, params)], options.overwrite)
    report, pending = Report(skipped=found.others), dict[Path, tuple[Task, list[Any]]]()
    refused = [Outcome(path, output / path.relative_to(content), why) for path, why in found.unreadable.items()]
    names = sources.result_names([source.relative_to(content) for source in found.pictures], options.format)
    for source, target in zip(found.pictures, (output / name for name in names), strict=True):
        try:
            if results.ledger.is_current(target, origin := ledger.origin(fingerprint, source)):
                report.kept.append(target)
            else:
                results.check(task := Task(source, target, files.scratch_for(target), keep_metadata), origin)
                pending[source] = task, origin
        except (ParameterError, OSError) as error:
            refused.append(Outcome(source, target, str(error)))

    def note(outcome: Outcome | None) -> None:
        if outcome:
            report.add(outcome)
        count, total = len(report.written) + len(report.kept) + len(report.failed), len(names) + len(found.unreadable)
        if progress is not None and cancels(progress(count, total, outcome)):
            raise Cancelled(f"Cancelled after {count} of {total} pictures.")

    for outcome in [None, *refused]:
        note(outcome)
    work = [task for task, _ in pending.values()]
    if options.ray and work:
        from stylehub.batch import cluster

        neural = any(method.neural for method in stylizer.methods)
        outcomes = cluster.run(options.ray, style_or_domain, params, work, neural)
    else:
        outcomes = tasks.run(stylizer, work)
    try:
        with contextlib.closing(outcomes):
            for outcome in outcomes:
                note(outcome if outcome.error else results.land(outcome, *pending[outcome.source]))
    finally:
        for task in work:
            with contextlib.suppress(OSError):
                task.scratch.unlink()
    return report


class _Output:
    """The folder of results, in which nothing is replaced that a run did not make."""

    def __init__(self, folder: Path, inputs: list[Path], overwrite: bool) -> None:
        self.ledger, self._overwrite = ledger.Ledger(folder), overwrite
        self._inputs = {files.identity(path): path for path in inputs}

    def check(self, task: Task, origin: list[Any]) -> None:
        source, target = task.source, task.target
        if (found := files.identity(target)) and found in self._inputs:
            raise ParameterError(f"Its result would replace the input {self._inputs[found]}.")
        files.check_output(target)
        if os.path.lexists(target) and not self._overwrite and not self.ledger.made(target, source, origin):
            what = (
                "has been changed, or is another picture's result"
                if self.ledger.lists(target)
                else "was not made by this run"
            )
            raise ParameterError(f"{target} {what}, so it is left alone. Move it, or give --overwrite to replace it.")

    def land(self, outcome: Outcome, task: Task, origin: list[Any]) -> Outcome:
        try:
            self.check(task, origin)  # again, since the work may have taken hours
            self.ledger.add(task.target, task.source, origin, task.scratch)
            files.replace(task.scratch, task.target)
        except FAULTS_OF_ONE_FILE as error:
            return replace(outcome, error=str(error))
        except OSError as error:
            return replace(outcome, error=f"{task.target} cannot be written: {reason(error)}.")
        return outcome
