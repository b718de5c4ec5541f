"""Isola, Zhu, Zhou and Efros 2017."""

from stylehub.methods import feedforward
from stylehub.methods.base import Method
from stylehub.params import Options

METHOD = Method(
    name="pix2pix",
    title="Drawing to picture",
    summary="Turns a sketch or a label map into a picture.",
    paper="Isola, Zhu, Zhou and Efros 2017",
    takes="model",
    options=Options,
    prepare=feedforward.prepare,
    work_size=feedforward.work_size,
    detail=feedforward.detail,
    neural=True,
)
