"""Other people's layouts, and telling them apart by their keys and shapes."""

from typing import Any

from stylehub import nets
from stylehub.errors import ModelError
from stylehub.nets.building import class_of
from stylehub.nets.imported import wct
from stylehub.nets.imported.layout import Tensors

_STATISTICS = (".running_mean", ".running_var")


def is_known(tensors: Tensors) -> bool:
    return wct.is_part(tensors) or bool(_matches(tensors))


def _matches(tensors: Tensors) -> list[dict[str, Any]]:
    return [
        {"name": name, **arguments}
        for name in nets.IMPORTED
        if (arguments := class_of(name).recognise(tensors)) is not None
    ]


def recognise(tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """The architecture as a card gives it, and the tensors without the bookkeeping that it does not use."""
    found = _matches(tensors)
    if len(found) > 1:
        raise ModelError("it holds the tensors of several networks. Save one generator's state_dict() by itself.")
    if not found:
        raise ModelError(
            f"its layout is not known (the first tensor is {next(iter(tensors))!r}). Give a pytorch/examples Johnson "
            "network, a CycleGAN or Pix2Pix generator (net_G, not net_D), or the original WCT autoencoders."
        )
    unused = (".num_batches_tracked", *(() if found[0].get("norm") == "batch" else _STATISTICS))
    return found[0], {key: tensor for key, tensor in tensors.items() if not key.endswith(unused)}
