"""Checksums of whole files, and finding which tensor of a damaged weights file is at fault."""

import functools
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

LFS_POINTER = b"version https://git-lfs"
LFS_CURE = "it is a Git LFS pointer, not the weights. Run `git lfs pull`."


def version(path: Path) -> tuple[int, ...]:
    """What changes when a file is edited or replaced."""
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def sha256(path: Path) -> str:
    """Computed once for each version of the file."""
    return _sha256(path.absolute(), version(path))


@functools.lru_cache(256)
def _sha256(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pack(tensors: Mapping[str, "torch.Tensor"]) -> bytes:
    """A safetensors file whose metadata holds each tensor's CRC."""
    import torch
    from safetensors.torch import save

    own = {name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}
    crcs = {name: zlib.crc32(tensor.view(-1).view(torch.uint8).numpy().data) for name, tensor in own.items()}
    return save(own, {"crc32": json.dumps(crcs, sort_keys=True, separators=(",", ":"))})


def damage(data: bytes) -> str | None:
    """What is wrong with the bytes of a safetensors file, as far as the file itself can tell."""
    if data.startswith(LFS_POINTER):
        return LFS_CURE
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        header = json.loads(data[8:start])
        crcs = json.loads(header.pop("__metadata__", {}).get("crc32", "{}"))
        for (begin, end), name in sorted((entry["data_offsets"], name) for name, entry in header.items()):
            if start + end > len(data):
                return f"it is cut short in the tensor {name!r}. Fetch or copy it again."
            if name in crcs and crcs[name] != zlib.crc32(data[start + begin : start + end]):
                return f"the tensor {name!r} is corrupt and fails its checksum. Fetch or copy the file again."
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "it is corrupt, or not a safetensors file. Fetch or copy it again."
    return None
