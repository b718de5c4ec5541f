"""Rewrite the tables that end parameters.md from the declarations: python docs/reference.py"""

from pathlib import Path

from stylehub import methods
from stylehub.core.params import Common, Options, Spec

PAGE = Path(__file__).with_name("parameters.md")
MARKER = "<!-- Written by `python docs/reference.py`. Edit the declarations, not what follows. -->"


def current_page() -> str:
    sections = [PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER, "### Every method", _table(Common)]
    for method in methods.ranked():
        sections += [f"### `{method.name}`", f"{method.summary} Takes a {method.takes}. {method.paper}."]
        if method.max_work_pixels:
            sections[-1] += f" Works on up to {method.max_work_pixels / 1e6:.3g} megapixels."
        if method.options.model_fields:
            sections.append(_table(method.options))
    return "\n\n".join(sections) + "\n"


def _table(options: type[Options]) -> str:
    rows = ["| Parameter | Values | Default | Meaning |", "|---|---|---|---|"]
    for spec in options.specs():
        default = "" if spec.default is None else f"`{spec.default!r}`"
        rows.append(f"| `{spec.name}` | {_values(spec)} | {default} | {spec.help} |")
    return "\n".join(rows)


def _values(spec: Spec) -> str:
    choices = ", ".join(f"`{choice!r}`" for choice in spec.choices)
    if spec.kind == "list":
        return f"list of {choices or 'numbers'}"
    if spec.low is not None and spec.high is not None:
        return f"{spec.kind}, {spec.low:.10g} to {spec.high:.10g}"
    return f"{choices} or a picture" if spec.or_picture else choices or spec.kind


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
