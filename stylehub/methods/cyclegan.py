"""Zhu, Park, Isola and Efros 2017."""

from stylehub.methods import feedforward
from stylehub.methods.base import Method
from stylehub.params import Options

METHOD = Method(
    name="cyclegan",
    title="Collection",
    summary="The look of a whole collection: a painter, a school or a season.",
    paper="Zhu, Park, Isola and Efros 2017",
    takes="model",
    options=Options,
    prepare=feedforward.prepare,
    work_size=feedforward.work_size,
    detail=feedforward.detail,
    neural=True,
)
