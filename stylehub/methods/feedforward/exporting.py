"""A generator as an ONNX file."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from onnxscript import ir, opset18
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.files import check_output, expanded, whole_file
from stylehub.hub import Model
from stylehub.methods.feedforward.passes import GeneratorModule
from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.layers import NOISE_PLANES, NOISE_STRIDE, as_noise

NOISE_SIDE = 4096  # up to this many pixels squared the noise is the module's own; past it, it repeats


class _WithStoredNoise(GeneratorModule):
    """ONNX has no seeded generator, so the file holds the numbers that PyTorch's would draw, a byte each."""

    def __init__(self, model: Model, network: PictureNetwork) -> None:
        super().__init__(model.card, network)
        numbers = torch.rand(
            (NOISE_SIDE // NOISE_STRIDE) ** 2, NOISE_PLANES, generator=torch.Generator().manual_seed(0)
        )
        self.numbers = torch.nn.Buffer((numbers * 256).to(torch.uint8))

    def noise(self) -> Noise:
        def field(height: int, width: int) -> Tensor:
            rows, columns = height // NOISE_STRIDE, width // NOISE_STRIDE
            places = torch.arange(rows)[:, None] * columns + torch.arange(columns)
            return as_noise((self.numbers[places % len(self.numbers)][None] + 0.5) / 256)

        return field


def write(model: Model, output: Path) -> Path:
    network = model.load()
    if not isinstance(network, PictureNetwork):
        raise ModelError(f"{model.name!r} is a {model.method} model, which takes two pictures. Only generators export.")
    if output.suffix.lower() != ".onnx":
        raise ModelError(f"{output.name!r} does not name an ONNX file. End it in .onnx.")
    check_output(output, [expanded(model.reference)])
    module, free = _WithStoredNoise(model, network).eval().requires_grad_(False), torch.export.Dim.DYNAMIC
    with _quiet():
        program = torch.onnx.export(
            module,
            (torch.zeros(2, 3, 1000, 1400),),
            input_names=["picture"],
            output_names=["result"],
            dynamic_shapes=[{0: free, 2: free, 3: free}],
            custom_translation_table={round: _round},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    for node in graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    for value in (graph.inputs[0], graph.outputs[0]):
        value.shape = ir.Shape(["batch", 3, "height", "width"])
    try:
        with whole_file(output) as scratch:
            scratch.write_bytes(program.model_proto.SerializeToString())
    except OSError as error:
        raise ModelError(f"{output} cannot be written: {error.strerror}.") from None
    return output


def _round(size: Any, digits: None = None) -> Any:
    """The exporter cannot round a size by itself."""
    return opset18.Cast(opset18.Round(opset18.Cast(size, to=ir.DataType.DOUBLE)), to=ir.DataType.INT64)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks of its own internals."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
