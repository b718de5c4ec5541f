"""Pretrained networks that say what is in a photo, from the Hub and through transformers."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stylehub.hub.download import HubFile

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Backbone:
    repo: str
    revision: str
    model_class: str  # in transformers

    @property
    def files(self) -> list[HubFile]:
        return [HubFile(self.repo, name, self.revision) for name in ("config.json", "model.safetensors")]

    @property
    def ready(self) -> bool:
        return all(file.cached() for file in self.files)

    @functools.lru_cache(4)  # noqa: B019
    def load(self, device: "torch.device") -> Any:
        """The shared, frozen network, in the device's precision."""
        import torch
        import transformers

        from stylehub import inference

        (folder,) = {file.fetch().parent for file in self.files}
        # Its bar for reading the weights would show in a quiet run.
        hook = transformers.logging.set_tqdm_hook(lambda bar, args, named: bar(*args, **named | {"disable": True}))
        try:
            with torch.inference_mode(False):
                return inference.frozen(getattr(transformers, self.model_class).from_pretrained(folder), device)
        finally:
            transformers.logging.set_tqdm_hook(hook)


DINO = Backbone("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "Dinov2Model")
SAM = Backbone("facebook/sam-vit-base", "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f", "SamModel")
