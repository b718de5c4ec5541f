"""A model folder: README.md, model.safetensors and sample.jpg. It is exactly a Hub model repository."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from stylehub.errors import ModelError
from stylehub.hub import checksums
from stylehub.hub.cards import Card
from stylehub.imaging.reading import whole_file, write

if TYPE_CHECKING:
    import torch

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
        style = f"'painting.jpg', model={self.reference!r}" if self.method == "wct" else repr(self.reference)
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
        return cache(local, checksums.version(weights), device)

    def load(self) -> "torch.nn.Module":
        """A fresh float32 copy on the CPU."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        from stylehub import nets

        local = self.fetch()
        path, card = local._weights(), local.card
        try:
            data = path.read_bytes()
            intact = hashlib.sha256(data).hexdigest() == card.sha256
            if not intact and (damage := checksums.damage(data)):
                raise ModelError(damage)
            network = nets.assemble(card.architecture, load(data))
        except (OSError, SafetensorError, KeyError, ModelError) as error:
            raise ModelError(f"{path} cannot be loaded: {error}") from None
        if not intact:
            raise ModelError(f"{path} does not match the checksum in its card. Fetch or copy the model again.")
        if hasattr(network, "restyle") != (card.method == "wct"):
            raise ModelError(f"The network in {path} is not one for the method {card.method!r}. Correct its card.")
        return network

    def _weights(self) -> Path:
        path = self.folder / WEIGHTS
        if not self.ready:
            raise ModelError(f"The weights {path} are missing. Copy the whole model folder.")
        if self.size > MAX_BYTES:
            raise ModelError(f"{path} is past the limit of {MAX_BYTES / 1e9:g} GB for a model.")
        return path


def _prepared(model: Model, version: tuple[int, ...], device: "torch.device") -> "torch.nn.Module":
    from stylehub import nets

    return nets.ready(model.load(), device)


_small_networks = functools.lru_cache(SMALL_NETWORKS)(_prepared)
_large_networks = functools.lru_cache(LARGE_NETWORKS)(_prepared)


def save_model(
    folder: Path, card: Card, tensors: Mapping[str, "torch.Tensor"], sample: Image.Image | None = None
) -> Model:
    """Write a model folder. The card goes last, with the checksum of the weights."""
    data = checksums.pack(tensors)
    card = card.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()})
    if sample is not None:
        write(sample, folder / SAMPLE)
    try:
        with whole_file(folder / CARD) as card_file, whole_file(folder / WEIGHTS) as weights_file:
            weights_file.write_bytes(data)
            card_file.write_text(card.markdown(), "utf-8")
    except OSError as error:
        raise ModelError(f"The model cannot be written to {folder}: {error.strerror}.") from None
    return Model.open(folder)
