"""Networks, and building one strictly from a card's architecture and a file's tensors."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from stylehub import inference
from stylehub.errors import ModelError, suggest

IMPORTED = {
    "transformer-net": "stylehub.nets.imported.johnson:TransformerNet",
    "official-resnet": "stylehub.nets.imported.official:ResNet",
    "official-unet": "stylehub.nets.imported.official:UNet",
    "huggan-resnet": "stylehub.nets.imported.huggan:ResNet",
    "huggan-unet": "stylehub.nets.imported.huggan:UNet",
    "original-wct": "stylehub.nets.imported.wct:Autoencoders",
}
# A card may name only these classes.
ARCHITECTURES = {
    "generator": "stylehub.nets.generator:Generator",
    "autoencoder": "stylehub.nets.autoencoder:Autoencoder",
    **IMPORTED,
}
# Far above any real network, and low enough that a wrong card cannot keep the loader building layers.
MAX_NUMBER, MAX_LIST = 2048, 10


def architecture_class(name: str) -> Any:
    if name not in ARCHITECTURES:
        raise ModelError(f"there is no architecture {name!r}. {suggest(name, ARCHITECTURES)}")
    return pkgutil.resolve_name(ARCHITECTURES[name])


def assemble(architecture: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> nn.Module:
    """The network in float32. A missing, surplus, misshapen or non-finite tensor is an error that names it."""
    network = _skeleton(architecture)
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


def _skeleton(architecture: Mapping[str, Any]) -> nn.Module:
    arguments = dict(architecture)
    build = architecture_class(str(arguments.pop("name", None)))
    try:
        for name, value in arguments.items():
            values = value if isinstance(value, list | tuple) else [value]
            if len(values) > MAX_LIST or any(isinstance(one, int) and abs(one) > MAX_NUMBER for one in values):
                raise ValueError(f"{name} is past the limit of {MAX_LIST} numbers up to {MAX_NUMBER}")
        # On the meta device nothing is allocated, and initialisation leaves the caller's random state alone.
        with torch.device("meta"):
            return build(**arguments)
    except (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError) as error:
        raise ModelError(f"the architecture is not valid: {error}.") from None


def ready(network: Any, device: torch.device) -> Any:
    """Freeze a network and move it to a device, in the layout and precision that run fastest there."""
    dtype = torch.float32 if getattr(network, "needs_float32", False) else inference.precision(device)
    return network.requires_grad_(False).eval().to(device, dtype, memory_format=torch.channels_last)
