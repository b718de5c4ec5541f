"""Isola, Zhu, Zhou and Efros 2017."""

from stylehub.core.method import Setup
from stylehub.imaging.picture import Picture
from stylehub.methods.feedforward import generator_method

_MOSTLY_BLANK = 255 / 3


def preprocess(setup: Setup, content: Picture) -> Picture:
    """Drawing programs save strokes on transparency. There it means blank canvas, and not a hole to keep."""
    card = setup.card
    if card.input == "photo" or content.alpha is None or content.alpha.mean() > _MOSTLY_BLANK:
        return content
    return content.on(card.blank)


METHOD = generator_method(
    name="pix2pix",
    title="Drawing to picture",
    summary="Turns a sketch or a label map into a picture.",
    paper="Isola, Zhu, Zhou and Efros 2017",
    category="drawing",
    preprocess=preprocess,
    work_size=lambda setup, size: setup.card.work_size or 1024,  # a drawing is read at one scale only
)
