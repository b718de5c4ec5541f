"""Johnson, Alahi and Fei-Fei 2016."""

from stylehub.methods import feedforward
from stylehub.methods.base import Method
from stylehub.params import Options

METHOD = Method(
    name="johnson",
    title="Trained style",
    summary="One painting's look in real time, from a network trained on it.",
    paper="Johnson, Alahi and Fei-Fei 2016",
    takes="model",
    options=Options,
    prepare=feedforward.prepare,
    work_size=feedforward.work_size,
    detail=feedforward.detail,
    neural=True,
)
