"""A generator as an ONNX file."""

import contextlib
import logging
import operator
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir, opset18
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.files import check_output, expanded, whole_file
from stylehub.hub import Model
from stylehub.methods.feedforward.passes import GeneratorModule
from stylehub.nets.base import Noise, PictureNetwork
from stylehub.nets.layers import NOISE_PLANES, NOISE_STRIDE, as_noise

_op: Any = opset18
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
        drawn = 0

        def field(height: int, width: int) -> Tensor:
            nonlocal drawn
            rows, columns = height // NOISE_STRIDE, width // NOISE_STRIDE
            places = drawn + torch.arange(rows)[:, None] * columns + torch.arange(columns)
            drawn += rows * columns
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
            custom_translation_table=_SIZE_ARITHMETIC,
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


def _double(size: Any) -> Any:
    return _op.Cast(size, to=ir.DataType.DOUBLE)


def _exactly(name: str, *sizes: Any) -> Any:
    """An operator whose plain numbers take the type of its other operand."""
    like = next(one for one in sizes if not isinstance(one, int | float))
    return getattr(_op, name)(*(_typed(one, like) for one in sizes))


def _typed(size: Any, like: Any) -> Any:
    return _op.CastLike(_op.Constant(value=ir.tensor(np.array(size))), like) if isinstance(size, int | float) else size


def _round(size: Any, digits: None = None) -> Any:
    return _op.Cast(_op.Round(_double(size)), to=ir.DataType.INT64)


# The exporter works sizes out in float32 and cannot round them. One pixel off, a first pass paints other strokes.
_SIZE_ARITHMETIC: dict[Any, Any] = {
    torch.sym_float: _double,
    round: _round,
    operator.truediv: lambda a, b: _exactly("Div", *(x if isinstance(x, int | float) else _double(x) for x in (a, b))),
    operator.mul: lambda a, b: _exactly("Mul", a, b),
    torch.sym_min: lambda a, b: _exactly("Min", a, b),
    torch.sym_max: lambda a, b: _exactly("Max", a, b),
}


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
