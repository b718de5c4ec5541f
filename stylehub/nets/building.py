"""Building a network strictly, from a card's architecture and a file's tensors."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.nets import architecture_named
from stylehub.nets.base import Network

# Far above any real network, and low enough that a wrong card cannot keep the loader building layers.
MAX_NUMBER, MAX_LIST = 2048, 10


def class_of(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{architecture_named(name).path}")


def build(architecture: Mapping[str, Any]) -> Network:
    """With fresh weights."""
    arguments = dict(architecture)
    network_class = class_of(arguments.pop("name", None))
    try:
        for name, value in arguments.items():
            values = value if isinstance(value, list | tuple) else [value]
            if len(values) > MAX_LIST or any(isinstance(one, int) and abs(one) > MAX_NUMBER for one in values):
                raise ValueError(f"{name} is past the limit of {MAX_LIST} numbers up to {MAX_NUMBER}")
        return network_class(**arguments)
    except (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError) as error:
        raise ModelError(f"the architecture is not valid: {error}.") from None


def assemble(architecture: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Network:
    """The network in float32. A missing, surplus, misshapen or non-finite tensor is an error that names it."""
    # On the meta device nothing is allocated, and initialisation leaves the caller's random state alone.
    with torch.device("meta"):
        network = build(architecture)
    expected, state = network.state_dict(), {}
    for key in [*expected, *sorted(tensors.keys() - expected.keys())]:
        if key not in tensors:
            raise ModelError(f"the tensor {key!r} is missing.")
        if key not in expected:
            raise ModelError(f"the tensor {key!r} does not belong to this architecture.")
        if tensors[key].shape != expected[key].shape:
            shapes = tuple(tensors[key].shape), tuple(expected[key].shape)
            raise ModelError("the tensor {!r} has shape {} where {} is needed.".format(key, *shapes))
        if tensors[key].is_floating_point() != expected[key].is_floating_point():
            raise ModelError(f"the tensor {key!r} holds {tensors[key].dtype} where {expected[key].dtype} is needed.")
        state[key] = tensors[key].to(expected[key].dtype, copy=True)
        if not state[key].isfinite().all():
            raise ModelError(f"the tensor {key!r} holds values that are not finite.")
    network.load_state_dict(state, assign=True)
    return network
