"""A model folder: README.md, model.safetensors and sample.jpg. It is exactly a Hub model repository."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from stylehub.errors import ModelError
from stylehub.hub.cards import Card
from stylehub.imaging.files import whole_file, write

if TYPE_CHECKING:
    import torch

CARD, WEIGHTS, SAMPLE = "README.md", "model.safetensors", "sample.jpg"
CACHED_NETWORKS = 16


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Model":
        return cls(folder.resolve().name, Card.read(folder / CARD), folder)

    @property
    def method(self) -> str:
        return self.card.method

    @property
    def sample(self) -> Path | None:
        return self.folder / SAMPLE if (self.folder / SAMPLE).is_file() else None

    def network(self, device: "torch.device") -> Any:
        """The network, ready to run in the device's precision. It is shared: do not train or move it."""
        return _cached_network(self.folder.resolve(), self.card.model_dump_json(), device)

    def load(self) -> "torch.nn.Module":
        """A fresh float32 copy on the CPU."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        from stylehub import nets

        path = self.folder / WEIGHTS
        try:
            data = path.read_bytes()
            network = nets.assemble(self.card.architecture, load(data))
        except (OSError, SafetensorError, ModelError) as error:
            raise ModelError(f"{path} cannot be loaded: {error}") from None
        if hashlib.sha256(data).hexdigest() != self.card.sha256:
            raise ModelError(f"{path} does not match the checksum in its card. Fetch or copy the model again.")
        return network


@functools.lru_cache(CACHED_NETWORKS)
def _cached_network(folder: Path, card: str, device: "torch.device") -> "torch.nn.Module":
    from stylehub import nets

    return nets.ready(Model(folder.name, Card.model_validate_json(card), folder).load(), device)


def save_model(
    folder: Path, card: Card, tensors: Mapping[str, "torch.Tensor"], sample: Image.Image | None = None
) -> Model:
    """Write a model folder. The card goes last, with the checksum of the weights."""
    from safetensors.torch import save

    data = save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})
    card = card.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()})
    if sample is not None:
        write(sample, folder / SAMPLE)
    with whole_file(folder / CARD) as card_file, whole_file(folder / WEIGHTS) as weights_file:
        weights_file.write_bytes(data)
        card_file.write_text(card.markdown(), "utf-8")
    return Model.open(folder)
