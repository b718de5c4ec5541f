"""The weights of a Johnson network in an ONNX file. Exporters rename tensors, so they are found by their place."""

from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.nets.imported.johnson import LAYERS

# Anything else on the picture's way, such as a scaling or a tanh, would be lost without a word.
_KNOWN_STEPS = {"Add", "Cast", "Conv", "Identity", "InstanceNormalization", "Pad", "Relu", "Resize", "Upsample"}
_OTHER_NETWORK = "it is not the pytorch/examples Johnson network, the only one that is read from ONNX"


def read_johnson(path: Path) -> dict[str, Tensor]:
    try:
        graph = onnx.load_model_from_string(path.read_bytes()).graph
    except DecodeError:
        raise ModelError("it is corrupt, cut short, or not an ONNX file. Fetch or copy it again.") from None
    constants = {tensor.name: tensor for tensor in graph.initializer}
    pictures = {value.name for value in graph.input} - constants.keys()
    steps = []
    for node in graph.node:
        if pictures.intersection(node.input) and node.op_type != "Shape":
            if node.op_type not in _KNOWN_STEPS or (node.op_type == "Add" and not pictures.issuperset(node.input)):
                raise ModelError(f"{_OTHER_NETWORK}: it applies {node.op_type!r} to the picture.")
            pictures.update(node.output)
            steps.append(node)
        elif node.op_type == "Constant" and node.attribute:
            constants.update(dict.fromkeys(node.output, node.attribute[0].t))
        elif node.op_type == "Identity" and node.input and node.input[0] in constants:
            constants.update(dict.fromkeys(node.output, constants[node.input[0]]))

    tensors = {}
    for kind, column in (("Conv", 0), ("InstanceNormalization", 1)):
        nodes = [node for node in steps if node.op_type == kind]
        layers = [layer[column] for layer in LAYERS if layer[column]]
        if len(nodes) != len(layers):
            raise ModelError(f"{_OTHER_NETWORK}: it has {len(nodes)} {kind} steps, not {len(layers)}.")
        for layer, node in zip(layers, nodes, strict=True):
            for role, name in zip(("weight", "bias"), node.input[1:], strict=False):
                if name in constants:
                    tensors[f"{layer}.{role}"] = _tensor(constants[name])
    return tensors


def _tensor(stored: onnx.TensorProto) -> Tensor:
    # Such a tensor names another file to read, which could be any on the machine.
    if stored.data_location == onnx.TensorProto.EXTERNAL:
        raise ModelError("its weights lie in another file. Export it again with external_data=False.")
    try:
        return torch.tensor(onnx.numpy_helper.to_array(stored))
    except (ValueError, TypeError, KeyError):
        raise ModelError(f"the tensor {stored.name!r} is corrupt. Fetch or copy the file again.") from None
