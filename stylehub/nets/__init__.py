"""Networks: modules of tensors alone. This file lists them without loading PyTorch."""

from typing import Literal, NamedTuple

from stylehub.errors import ModelError, suggest

Kind = Literal["generator", "autoencoder"]  # a `base.PictureNetwork`, or a `base.EncoderDecoder`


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
    "autoencoder": Architecture("autoencoder:Autoencoder", "autoencoder", 0.35),
    **IMPORTED,
}


def architecture_named(name: object) -> Architecture:
    if not isinstance(name, str) or name not in ARCHITECTURES:
        raise ModelError(f"There is no architecture {name!r:.80}. {suggest(str(name)[:80], ARCHITECTURES)}")
    return ARCHITECTURES[name]
