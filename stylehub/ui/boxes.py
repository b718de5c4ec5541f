"""Boxes that take a file.

Gradio's own give a file up before its successor is checked, and cannot show HEIC, TIFF or RAW.
"""

from collections.abc import Callable, Collection, Mapping
from html import escape
from pathlib import Path
from typing import Any

from stylehub.server import storage
from stylehub.ui.form import Form, Values
from stylehub.ui.inputs import File, file_value, path_of, reduced
from stylehub.ui.markup import button, scripted
from stylehub.ui.wording import notice

PICTURES = (
    "image/*",
    ".heic",
    ".heif",
    ".tif",
    ".tiff",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".raf",
    ".orf",
    ".rw2",
)


def file_box(
    form: Form,
    key: str,
    label: str,
    check: Callable[[Path], Mapping[str, Any]],
    kinds: Collection[str] = PICTURES,
    *,
    sets: Values | None = None,
    optional: bool = False,
    main: bool = False,
    elem_id: str | None = None,
) -> None:
    """`check` makes the key's value of an upload, or refuses it. `sets` are the values that put it to use.

    A `main` box also takes the files that are dropped or pasted elsewhere in its tab.
    """

    async def accept(file: Any) -> Values:
        try:
            return {"value": await form.service.quick.run(lambda _: check(path_of(file, "file")))}
        except Exception as error:
            return {"notice": notice(error)}

    markup = (
        button('<img alt=""><span></span>', "held", sets)
        + button(escape(label), "action choose")
        + (button("Remove", "action remove") if optional else "")
        + f'<input type="file" accept="{",".join(kinds)}" aria-label="{escape(label)}" hidden><p class="notice"></p>'
    )
    setup: Values = {"key": key, "sets": sets, "megabytes": form.service.limits.upload_mb}
    setup["catches"] = form.conditions if main else None
    scripted("box.js", markup, setup=setup, server_functions=[accept], elem_classes="box", elem_id=elem_id)


def picture_box(form: Form, key: str, label: str, role: str, **options: Any) -> None:
    def check(path: Path) -> File:
        return file_value(path, storage.save_view(reduced(path, role, form.service.limits.pixels).picture))

    file_box(form, key, label, check, **options)
