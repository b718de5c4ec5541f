"""Other settings that are worth a look."""

from collections.abc import Sequence

from stylehub.ui.controls import Settings
from stylehub.ui.form import Values
from stylehub.ui.inputs import Inputs
from stylehub.ui.styles import Chosen


def of_painting(inputs: Inputs, settings: Settings, styles: Sequence[Chosen]) -> dict[str, Values]:
    seed, strokes, colours = (settings.keys[name] for name in ("seed", "stroke_size", "preserve_color"))
    if not all(style.model.card.paints for style in styles if style.model):
        return of_strength(inputs, settings)
    own = inputs[colours] == "no"
    return {
        "Another take": {seed: str((settings.params(inputs, for_pictures=False).get("seed", 0) + 1) % 2**32)},
        **({"Bolder": {strokes: 2}} if inputs[strokes] < 1.5 else {"Finer": {strokes: 1}}),
        **of_strength(inputs, settings),
        "Own colours" if own else "Style's colours": {colours: "luminance" if own else "no"},
    }


def of_strength(inputs: Inputs, settings: Settings) -> dict[str, Values]:
    strength = settings.keys["strength"]
    return {"Lighter": {strength: 0.6}} if inputs[strength] > 0.8 else {"Full strength": {strength: 1}}
