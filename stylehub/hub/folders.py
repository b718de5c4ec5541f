"""A model folder: README.md, model.safetensors and sample.jpg. It is exactly a Hub model repository."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stylehub import files
from stylehub.errors import ModelError
from stylehub.hub.cards import Card

if TYPE_CHECKING:
    import torch

    from stylehub.nets.base import Network

CARD, WEIGHTS, SAMPLE = "README.md", "model.safetensors", "sample.jpg"
MAX_BYTES = 2_000_000_000
# Loaded networks are kept in two caches, so that a few imported giants neither fill memory nor evict the rest.
SMALL_BYTES, SMALL_NETWORKS, LARGE_NETWORKS = 16_000_000, 24, 2


@dataclass(frozen=True, repr=False)
class Model:
    """A model whose weights lie in its folder. `remote.OnDemand` is one that fetches them."""

    name: str
    card: Card = field(hash=False)
    folder: Path
    reference: str = field(default="", compare=False)  # what to give `stylize` for it

    bundled = True

    @classmethod
    def open(cls, folder: Path) -> "Model":
        whole = folder.resolve()
        return cls(whole.name, Card.read(folder / CARD), whole, str(whole))

    @property
    def method(self) -> str:
        return self.card.method

    @property
    def sample(self) -> Path | None:
        return self.folder / SAMPLE if (self.folder / SAMPLE).is_file() else None

    @property
    def ready(self) -> bool:
        """Whether it can run with no download."""
        return (self.folder / WEIGHTS).is_file()

    @property
    def size(self) -> int:
        """The weights in bytes."""
        return (self.folder / WEIGHTS).stat().st_size

    @property
    def status(self) -> str:
        return "ready"

    @property
    def snippet(self) -> str:
        content = "me.jpg" if self.card.input == "photo" else f"{self.card.input}.png"
        is_style = self.card.network_spec.kind == "generator"
        style = repr(self.reference) if is_style else f"'painting.jpg', model={self.reference!r}"
        return f"from stylehub import stylize\n\nstylize({content!r}, {style}).save('result.png')"

    def __repr__(self) -> str:
        return f"<{self.method} model {self.name!r}: {self.status}>"

    def fetch(self) -> "Model":
        """The same model with its weights on this machine. It touches no GPU, and the result can be pickled."""
        return self

    def network(self, device: "torch.device") -> Any:
        """The network, ready to run in the device's precision. It is shared: do not train or move it."""
        local = self.fetch()
        weights = local._weights()
        cache = _small_networks if local.size <= SMALL_BYTES else _large_networks
        return cache(local, files.version(weights), device)

    def load(self) -> "Network":
        """A fresh float32 copy of the bare network, on the CPU."""
        from stylehub.nets.building import assemble

        local = self.fetch()
        path, card = local._weights(), local.card
        try:
            tensors = read_safetensors(data := path.read_bytes())
            if hashlib.sha256(data).hexdigest() != card.sha256:
                raise ModelError("it is corrupt: it does not match the checksum in its card. Fetch or copy it again.")
            return assemble(card.architecture, tensors)
        except (OSError, ModelError) as error:
            raise ModelError(f"{path} cannot be loaded: {error}") from None

    def _weights(self) -> Path:
        path = self.folder / WEIGHTS
        if not self.ready:
            raise ModelError(f"The weights {path} are missing. Copy the whole model folder.")
        if self.size > MAX_BYTES:
            raise ModelError(f"{path} is past the limit of {MAX_BYTES / 1e9:g} GB for a model.")
        return path


def _prepared(model: Model, version: tuple[int, ...], device: "torch.device") -> "torch.nn.Module":
    from stylehub import inference

    return inference.frozen(model.load(), device)


_small_networks = functools.lru_cache(SMALL_NETWORKS)(_prepared)
_large_networks = functools.lru_cache(LARGE_NETWORKS)(_prepared)


def check_not_a_pointer(data: bytes) -> None:
    if data.startswith(b"version https://git-lfs"):
        raise ModelError("it is a Git LFS pointer, not the weights. Run `git lfs pull`.")


def read_safetensors(data: bytes) -> dict[str, "torch.Tensor"]:
    from safetensors import SafetensorError
    from safetensors.torch import load

    check_not_a_pointer(data)
    try:
        return load(data)
    except (SafetensorError, KeyError):
        raise ModelError("it is corrupt, cut short, or not a safetensors file. Fetch or copy it again.") from None


def save_model(folder: Path, card: Card, tensors: Mapping[str, "torch.Tensor"]) -> Model:
    """Write the weights, then the card with their checksum."""
    import torch
    from safetensors.torch import save

    data = save({name: t.detach().cpu().clone(memory_format=torch.contiguous_format) for name, t in tensors.items()})
    card = card.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()})
    try:
        with files.whole_file(folder / CARD) as card_file, files.whole_file(folder / WEIGHTS) as weights_file:
            weights_file.write_bytes(data)
            card_file.write_text(card.markdown(folder / CARD), "utf-8")
    except OSError as error:
        raise ModelError(f"The model cannot be written to {folder}: {error.strerror}.") from None
    return Model.open(folder)
