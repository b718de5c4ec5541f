"""Johnson, Alahi and Fei-Fei 2016."""

from stylehub.core.method import Method
from stylehub.core.params import Options
from stylehub.methods import feedforward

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
