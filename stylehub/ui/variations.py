"""Other settings that are worth a look."""

from collections.abc import Sequence

from stylehub.core.params import Common
from stylehub.ui.controls import Settings
from stylehub.ui.form import Values
from stylehub.ui.inputs import Inputs
from stylehub.ui.styles import Chosen


def variations_of(inputs: Inputs, settings: Settings, styles: Sequence[Chosen] = ()) -> dict[str, Values]:
    """By title. Only `styles` that paint have more than their strength to vary."""
    now, keys = Common.parse(settings.params(inputs, for_pictures=False)), settings.keys
    changes: dict[str, Values] = {"Lighter": {"strength": 0.6}} if now.strength > 0.8 else {"Stronger": {"strength": 1}}
    if styles and all(style.model.card.paints for style in styles if style.model):
        changes |= {"Bolder": {"stroke_size": 2}} if now.stroke_size < 1.5 else {"Finer": {"stroke_size": 1}}
        title, choice = ("Style's colours", "no") if now.preserve_color else ("Own colours", "luminance")
        changes |= {title: {"preserve_color": choice}, "Another take": {"seed": str((now.seed + 1) % 2**32)}}
    return {title: {keys[name]: value for name, value in one.items()} for title, one in changes.items()}
