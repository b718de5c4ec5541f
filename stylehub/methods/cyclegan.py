"""Zhu, Park, Isola and Efros 2017."""

from stylehub.methods.feedforward import generator_method

METHOD = generator_method(
    name="cyclegan",
    title="Collection",
    summary="The look of a whole collection: a painter, a school or a season.",
    paper="Zhu, Park, Isola and Efros 2017",
    category="collection",
)
