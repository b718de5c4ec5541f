"""Networks: modules of tensors alone. This file lists them without loading PyTorch."""

from typing import Literal, NamedTuple

from stylehub.errors import ModelError, suggest

# A `base.PictureNetwork`, a `base.EncoderDecoder`, or the heads that find regions.
Kind = Literal["generator", "autoencoder", "segmenter"]


class Architecture(NamedTuple):
    path: str  # of its class, below this package
    kind: Kind
    cpu_seconds: float  # for a megapixel on two cores, roughly


IMPORTED = {
    "transformer-net": Architecture("imported.johnson:TransformerNet", "generator", 1.5),
    "official-resnet": Architecture("imported.official:ResNet", "generator", 6),
    "official-unet": Architecture("imported.official:UNet", "generator", 2),
    "huggan-resnet": Architecture("imported.huggan:ResNet", "generator", 6),
    "huggan-unet": Architecture("imported.huggan:UNet", "generator", 2),
    "original-wct": Architecture("imported.wct:Autoencoders", "autoencoder", 30),
}
# A card may name only these.
ARCHITECTURES = {
    "generator": Architecture("generator:Generator", "generator", 0.12),
    "seasonal": Architecture("seasonal:Seasonal", "generator", 0.25),
    "autoencoder": Architecture("autoencoder:Autoencoder", "autoencoder", 0.35),
    "segmenter": Architecture("segmenter:Segmenter", "segmenter", 0.1),
    **IMPORTED,
}


def architecture_named(name: object) -> Architecture:
    if not isinstance(name, str) or name not in ARCHITECTURES:
        raise ModelError(f"There is no architecture {name!r:.80}. {suggest(str(name)[:80], ARCHITECTURES)}")
    return ARCHITECTURES[name]
