"""Reading the tensors out of other people's files. None of the readers runs anything that a file contains."""

import pickle
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.hub.convert import legacy
from stylehub.hub.folders import MAX_BYTES, check_not_a_pointer, read_safetensors

# What DataParallel and torch.compile put before every key.
_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")


def read(path: Path) -> dict[str, dict[str, Tensor]]:
    """Each state dict in the file, by the key that it lies under. A plain file has one, under ""."""
    with path.open("rb") as file:
        check_not_a_pointer(head := file.read(64))
    if path.suffix.lower() == ".t7":
        raise ModelError("it is a Torch7 file, which PyTorch no longer reads. Use a copy converted to .pth.")
    if path.suffix.lower() == ".onnx":
        from stylehub.hub.convert.onnx_graph import read_johnson

        content: Any = read_johnson(path)
    elif path.suffix.lower() == ".safetensors" or head[8:10] == b'{"':
        content = read_safetensors(path.read_bytes())
    else:
        content = _read_pickle(path, zipped=head.startswith(b"PK"))
    found = dict(_state_dicts(content, "", depth=2))
    if not found:
        raise ModelError("it holds no named tensors. Save the network with torch.save(network.state_dict(), ...).")
    return found


def _read_pickle(path: Path, zipped: bool) -> Any:
    try:
        with path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True) if zipped else legacy.load(file)
    except Exception as error:  # a damaged pickle can raise anything
        if "TorchScript" in str(error) or (isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error)):
            raise ModelError(
                "it holds code or Python objects besides tensors, and stylehub never runs a file's code. "
                "Save the weights alone with torch.save(network.state_dict(), ...)."
            ) from None
        raise ModelError("it is corrupt, cut short, or not a PyTorch checkpoint. Fetch or copy it again.") from None


def _state_dicts(content: Any, key: str, depth: int) -> Iterator[tuple[str, dict[str, Tensor]]]:
    if not isinstance(content, Mapping):
        return
    tensors = {_WRAPPERS.sub("", str(name)): value for name, value in content.items() if isinstance(value, Tensor)}
    for name, tensor in tensors.items():
        if tensor.layout != torch.strided or tensor.is_meta or tensor.is_quantized or tensor.is_nested:
            raise ModelError(f"the tensor {name!r} is sparse, quantized or without data. Save plain weights.")
    # A small pickle can describe huge tensors, all views of one value.
    if sum(tensor.nbytes for tensor in tensors.values()) > MAX_BYTES:
        raise ModelError(f"its tensors are past the limit of {MAX_BYTES / 1e9:g} GB.")
    if tensors:
        yield key, tensors
    for name, value in content.items() if depth else ():
        yield from _state_dicts(value, f"{key}/{name}".lstrip("/"), depth - 1)
