"""Ways from one tab to another."""

from stylehub.ui.form import TAB, Values
from stylehub.ui.inputs import Inputs
from stylehub.ui.markup import button
from stylehub.ui.styles import Chosen


def to_paint(style: Chosen) -> Values:
    return {TAB: "paint", **style.values_for("paint.style")}


def afresh(inputs: Inputs, tab: str) -> Values:
    """Another tab, at its defaults, which is what `inputs` has for it. Its files, None by default, are left there."""
    own = {key: value for key, value in inputs.values.items() if key.startswith(f"{tab}.") and value is not None}
    return own | {TAB: tab}


def onward(inputs: Inputs, style: Chosen | None) -> str:
    """Buttons that take a result further: its photo, style and settings, or with no `style` the result as the photo."""
    here = inputs[TAB]
    if style is None or not (style.model or style.file):
        titles = {"paint": "Use as the photo", "regions": "Open in Regions", "compare": "Open in Compare"}
        return "".join(button(title, sets={TAB: tab}, photo="picture") for tab, title in titles.items())
    settings = {
        key.replace(here, "regions", 1): value
        for key, value in inputs.values.items()
        if key.startswith(here) and value is not None
    }
    regions = settings | {TAB: "regions"} | style.values_for("regions.pink")
    compared = {"compare.models": [style.model.name]} if style.model else style.values_for("compare.style")
    return "".join(
        [
            button("Use as the photo", photo="picture"),
            button("Open in Regions", sets=regions) if here != "regions" else "",
            button("Open in Compare", sets={TAB: "compare"} | compared),
        ]
    )
