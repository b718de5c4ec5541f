"""Isola, Zhu, Zhou and Efros 2017."""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from stylehub.core.method import Method, Painter, Setup
from stylehub.core.params import MAX_SIDE, Options
from stylehub.imaging.lines import clean_lines
from stylehub.imaging.masks import blend
from stylehub.imaging.picture import Picture
from stylehub.methods import feedforward

_MOSTLY_BLANK = 255 / 3


def prepare(setup: Setup) -> Painter:
    assert setup.model is not None
    paint = feedforward.prepare(setup)
    if setup.model.card.input != "sketch":
        return paint
    return lambda job: paint(replace(job, content=Picture(clean_lines(job.content))))


def ground(setup: Setup, content: Picture) -> Picture:
    """Drawing programs save strokes on transparency. There it means blank canvas, and not a hole to keep."""
    assert setup.model is not None
    card = setup.model.card
    if card.input == "photo" or content.alpha is None or content.alpha.mean() > _MOSTLY_BLANK:
        return content
    canvas = np.full_like(content.rgb, ImageColor.getrgb(next(iter(card.palette.values()), "white")))
    return Picture(blend(canvas, content.rgb, content.alpha))


METHOD = Method(
    name="pix2pix",
    title="Drawing to picture",
    summary="Turns a sketch or a label map into a picture.",
    paper="Isola, Zhu, Zhou and Efros 2017",
    takes="model",
    options=Options,
    prepare=prepare,
    ground=ground,
    work_size=lambda setup, size: feedforward.work_size(setup, MAX_SIDE),  # a drawing is read at one scale only
    detail=feedforward.detail,
    neural=True,
)
