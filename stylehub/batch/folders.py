"""Every picture below a folder, into another folder of the same shape."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from stylehub.api import Stylizer
from stylehub.batch import ledger, tasks
from stylehub.batch.outputs import check_folder, files_named, identity
from stylehub.batch.tasks import Outcome, Task
from stylehub.core import styles
from stylehub.core.params import Options, cancels, check_progress
from stylehub.errors import Cancelled, ParameterError, PictureError
from stylehub.imaging.reading import SUFFIXES, pictures_in
from stylehub.video.rendering import SUFFIXES as VIDEO_SUFFIXES


class FolderOptions(Options):
    format: Literal["png", "jpg", "webp", "tif", "avif"] | None = Field(
        None, description="Format of the results; by default each keeps its own"
    )
    ray: str | None = Field(
        None, min_length=1, description="Run on the Ray cluster at this address; auto finds one on this machine"
    )


@dataclass
class Report:
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)  # results of an earlier run that are still right
    failed: dict[Path, str] = field(default_factory=dict)  # the source, and why


def stylize_folder(
    content: str | os.PathLike[str],
    style_or_domain: Any,
    output: str | os.PathLike[str],
    *,
    progress: Callable[[int, int, Outcome | None], bool | None] | None = None,
    **params: Any,
) -> Report:
    """Stylize every picture below the folder `content` into the folder `output`, going on past bad files.

    It takes the parameters of `stylize`, and `format` and `ray`. Results that an earlier run made in the same way
    are kept. `progress(done, total, outcome)` is called at the start, with no outcome, and after each picture; it
    may return False to cancel.
    """
    if not isinstance(content, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise ParameterError("The content and the output are folders. Give the path of each.")
    check_progress(progress, "done, total, outcome")
    content, output = Path(content).expanduser(), Path(output).expanduser()
    options = FolderOptions.take(params)
    sources = _sources(content, output)
    names = result_names([source.relative_to(content) for source in sources], options.format)
    chosen = styles.resolve(style_or_domain)
    # On a cluster the device is the workers' own, which this machine need not have.
    stylizer = Stylizer(chosen, **params | ({"device": None} if options.ray else {}))
    done = ledger.Ledger(output, ledger.recipe(style_or_domain, chosen, params))
    inputs = {identity(path): path for path in [*sources, *files_named(style_or_domain, params)]}
    report, refused, pending = Report(), list[Outcome](), list[Task]()
    for source, name in zip(sources, names, strict=True):
        if (found := identity(target := output / name)) and found in inputs:
            refused.append(Outcome(source, target, f"Its result would replace the input {inputs[found]}."))
        elif done.holds(source, target):
            report.kept.append(target)
        else:
            pending.append((source, target))

    def note(outcome: Outcome | None) -> None:
        if outcome and outcome.error:
            report.failed[outcome.source] = outcome.error
        elif outcome:
            done.add(outcome.target)
            report.written.append(outcome.target)
        count = len(report.written) + len(report.kept) + len(report.failed)
        if progress is not None and cancels(progress(count, len(sources), outcome)):
            raise Cancelled(f"Cancelled after {count} of {len(sources)} pictures.")

    for outcome in [None, *refused]:
        note(outcome)
    if options.ray and pending:
        from stylehub.batch import cluster

        neural = any(method.neural for method in stylizer.methods)
        outcomes = cluster.run(options.ray, style_or_domain, params, pending, neural)
    else:
        outcomes = tasks.run(stylizer, pending)
    with contextlib.closing(outcomes):
        for outcome in outcomes:
            note(outcome)
    return report


def _sources(content: Path, output: Path) -> list[Path]:
    if not content.is_dir():
        raise PictureError(f"{content} is not a folder. Check the path.")
    if output.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES and not output.is_dir():
        raise ParameterError(f"The content is a folder, so the output must be one, not {output.name!r}.")
    check_folder(output)
    inner = Path(os.path.realpath(output))
    if identity(inner) == identity(content):
        raise ParameterError("The results would replace the pictures they are made from. Choose another output folder.")
    if inner.is_relative_to(content.resolve()) and not (inner / ledger.NAME).exists() and pictures_in(inner):
        raise ParameterError(f"{output} holds some of the pictures to stylize. Choose another output folder.")
    results = {path.parent for path in content.rglob(ledger.NAME)} - {content}
    sources = [path for path in pictures_in(content) if results.isdisjoint(path.parents)]
    if not sources:
        raise PictureError(f"There are no pictures in {content}. Check the path.")
    return sources


def result_names(names: Sequence[Path], format: str | None) -> list[Path]:
    """A name for each result, all different even where case does not count: a.jpg beside a.png gives a.jpg.png."""
    wanted = [name.with_suffix(f".{format}") if format else name for name in names]
    claims, taken, results = Counter(map(_folded, wanted)), set(), []
    for name, result in zip(names, wanted, strict=True):
        if claims[_folded(result)] > 1 and (result != name or _folded(result) in taken):
            result = name.with_name(name.name + result.suffix)
            while _folded(result) in taken or _folded(result) in claims:
                result = result.with_name(result.name + result.suffix)
        taken.add(_folded(result))
        results.append(result)
    return results


def _folded(path: Path) -> str:
    return str(path).casefold()
