"""Checkpoints from before PyTorch 1.6, as most papers' are. PyTorch itself now reads them only by running their code.

Such a file is five pickles and then the bytes of each storage. While it is unpickled it can reach nothing but plain
containers; tensors are made afterwards.
"""

import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_MAGIC = 0x1950A86A20F9469CFC6C
_TYPES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}
_DEPTH = 3  # of dictionaries, within which tensors are looked for


class _View(NamedTuple):
    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def _view(storage: tuple[str, int], offset: int, shape: Any, strides: Any, *rest: Any) -> _View:
    return _View(storage[0], storage[1] + offset, shape, strides)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor": _view,
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda data, *rest: data,
    "torch.Size": tuple,
    **dict.fromkeys(["torch.device", "__builtin__.set", "_codecs.encode"], lambda *unused: None),
}


class _Unpickler(pickle._Unpickler):  # the one in C lets a few bytes claim gigabytes
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="utf-8")
        self.types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and (kind := name.removesuffix("Storage")) != name and kind in _TYPES:
            return kind
        if stand_in := _STAND_INS.get(f"{module}.{name}"):
            return lambda *arguments: stand_in(*arguments)  # a new one, since a pickle may set its attributes
        raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not a tensor")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        if pid[0] != "storage":
            raise pickle.UnpicklingError("GLOBAL of a whole module")
        _, kind, key, _, _, window = pid
        self.types[key] = _TYPES[kind]
        return key, window[1] if window else 0


def load(file: BinaryIO) -> Any:
    """As `torch.load` to the CPU. A damaged file may raise anything."""
    magic, _version, _system = (_Unpickler(file).load() for _ in range(3))
    if magic != _MAGIC:
        raise ValueError("not a checkpoint")
    content, keys = (reader := _Unpickler(file)).load(), _Unpickler(file).load()
    rest, storages = memoryview(file.read()), {}
    for key in keys:
        end = 8 + int.from_bytes(rest[:8], "little") * reader.types[key].itemsize
        if end > len(rest):
            raise EOFError
        values = torch.frombuffer(bytearray(rest[:end]), dtype=torch.uint8)[8:]
        storages[key], rest = values.view(reader.types[key]).clone(), rest[end:]
    return _with_tensors(content, storages, _DEPTH)


def _with_tensors(content: Any, storages: dict[str, Tensor], depth: int) -> Any:
    if isinstance(content, _View):
        return storages[content.key].as_strided(content.shape, content.strides, content.offset)
    if isinstance(content, dict) and depth:
        return {name: _with_tensors(value, storages, depth - 1) for name, value in dict.items(content)}
    return content
