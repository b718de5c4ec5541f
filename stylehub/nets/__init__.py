"""Networks, and building one strictly from a card's architecture and a file's tensors."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from stylehub import devices
from stylehub.errors import ModelError, suggest

# A card may name only these classes.
ARCHITECTURES = {
    "generator": "stylehub.nets.generator:Generator",
    "autoencoder": "stylehub.nets.autoencoder:Autoencoder",
}


def assemble(architecture: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> nn.Module:
    """The network in float32. A missing, surplus, misshapen or non-finite tensor is an error that names it."""
    arguments = dict(architecture)
    name = str(arguments.pop("name", None))
    if name not in ARCHITECTURES:
        raise ModelError(f"there is no architecture {name!r}. {suggest(name, ARCHITECTURES)}")
    try:
        # On the meta device nothing is allocated, and initialisation leaves the caller's random state alone.
        with torch.device("meta"):
            network = pkgutil.resolve_name(ARCHITECTURES[name])(**arguments)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        raise ModelError(f"the card's architecture is not valid ({error}).") from None
    expected = network.state_dict()
    for key in sorted(expected.keys() | tensors.keys()):
        if key not in tensors:
            raise ModelError(f"the tensor {key!r} is missing.")
        if key not in expected:
            raise ModelError(f"the tensor {key!r} does not belong to this architecture.")
        if tensors[key].shape != expected[key].shape:
            shapes = tuple(tensors[key].shape), tuple(expected[key].shape)
            raise ModelError("the tensor {!r} has shape {} where {} is needed.".format(key, *shapes))
        if not tensors[key].isfinite().all():
            raise ModelError(f"the tensor {key!r} holds values that are not finite.")
    network.load_state_dict({key: tensor.to(torch.float32, copy=True) for key, tensor in tensors.items()}, assign=True)
    return network


def ready(network: Any, device: torch.device) -> Any:
    """Freeze a network and move it to a device, in the layout and precision that run fastest there."""
    dtype = torch.float32 if getattr(network, "needs_float32", False) else devices.precision(device)
    return network.requires_grad_(False).eval().to(device, dtype, memory_format=torch.channels_last)
