"""Isola, Zhu, Zhou and Efros 2017."""

from dataclasses import replace

from stylehub.imaging.lines import clean_lines
from stylehub.imaging.picture import Picture
from stylehub.methods import feedforward
from stylehub.methods.base import Method, Painter, Setup
from stylehub.params import MAX_SIDE, Options


def prepare(setup: Setup) -> Painter:
    assert setup.model is not None
    paint = feedforward.prepare(setup)
    if setup.model.card.input != "sketch":
        return paint
    return lambda job: paint(replace(job, content=Picture(clean_lines(job.content))))


METHOD = Method(
    name="pix2pix",
    title="Drawing to picture",
    summary="Turns a sketch or a label map into a picture.",
    paper="Isola, Zhu, Zhou and Efros 2017",
    takes="model",
    options=Options,
    prepare=prepare,
    work_size=lambda setup, size: feedforward.work_size(setup, MAX_SIDE),  # a drawing is read at one scale only
    detail=feedforward.detail,
    neural=True,
)
