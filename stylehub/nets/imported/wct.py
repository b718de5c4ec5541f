"""The autoencoders of Li et al. 2017: `vgg_normalised` and one `feature_invertor` for each level."""

from collections.abc import Collection, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.errors import ModelError
from stylehub.nets.base import EncoderDecoder, Recolour
from stylehub.nets.imported.layout import Layout, Tensors, numbers_in

# Each level's convolutions as (position in the file, inputs, outputs). From level 2 a pool precedes the last.
ENCODER = {
    1: [(2, 3, 64)],
    2: [(5, 64, 64), (9, 64, 128)],
    3: [(12, 128, 128), (16, 128, 256)],
    4: [(19, 256, 256), (22, 256, 256), (25, 256, 256), (29, 256, 512)],
    5: [(32, 512, 512), (35, 512, 512), (38, 512, 512), (42, 512, 512)],
}


def _decoder(level: int) -> list[tuple[int, int, int, bool]]:
    """The encoder mirrored, as (position, inputs, outputs, whether the input is first enlarged)."""
    layers, position = [], 1
    for inner in range(level, 0, -1):
        for index, (_, inputs, outputs) in enumerate(reversed(ENCODER[inner])):
            position += index == 1
            layers.append((position, outputs, inputs, index == 1))
            position += 3
    return layers


class Autoencoders(Layout, EncoderDecoder):
    title = "set of original WCT autoencoders"
    method = "wct"
    needs_float32 = True  # whitening would raise bfloat16's rounding to the level of the signal

    def __init__(self, levels: int) -> None:
        super().__init__()
        if levels not in ENCODER:
            raise ValueError(f"it has {levels} levels, not 1 to {len(ENCODER)}")
        self.levels, self.multiple = levels, 2 ** (levels - 1)
        self.declare_conv("encoder.0", 3, 3, 1)
        for level in range(1, levels + 1):
            for position, inputs, outputs in ENCODER[level]:
                self.declare_conv(f"encoder.{position}", inputs, outputs, 3)
            for position, inputs, outputs, _ in _decoder(level):
                self.declare_conv(f"decoder{level}.{position}", inputs, outputs, 3)

    @staticmethod
    def recognise(tensors: Tensors) -> dict[str, Any] | None:
        levels = numbers_in(tensors, r"decoder(\d)\.\d+\.")
        return {"levels": max(levels)} if levels and "encoder.0.weight" in tensors else None

    def encode(self, picture: Tensor) -> dict[int, Tensor]:
        features, x = {}, picture
        for level in range(1, self.levels + 1):
            features[level] = x = self._deepen(x, level)
        return features

    def restyle(self, picture: Tensor, recolour: Recolour, levels: Collection[int], noise: Tensor) -> Tensor:
        """As in the paper: each level encodes the picture that the level above it made. It has no use for noise."""
        x = picture
        for level in sorted(levels, reverse=True):
            for inner in range(1, level + 1):
                x = self._deepen(x, inner)
            x = recolour(level, x, x)
            for position, _, outputs, enlarge in _decoder(level):
                x = self.conv(x, f"decoder{level}.{position}", enlarge=enlarge)
                x = x if outputs == 3 else x.relu_()
        return x

    def _deepen(self, x: Tensor, level: int) -> Tensor:
        *same_size, (last, _, _) = ENCODER[level]
        for position, _, _ in same_size:
            x = self.conv(x, f"encoder.{position}").relu_()
        x = self.conv(x, "encoder.0") if level == 1 else F.max_pool2d(x, 2, ceil_mode=True)
        return self.conv(x, f"encoder.{last}").relu_()


def is_part(tensors: Tensors) -> bool:
    """Whether this is one of the ten files. Their keys are bare positions."""
    numbered = all(key.partition(".")[0].isdecimal() for key in tensors)
    return numbered and (_is_encoder(tensors) or _decoder_level(tensors) is not None)


def _is_encoder(tensors: Tensors) -> bool:
    return "0.weight" in tensors and tensors["0.weight"].shape == (3, 3, 1, 1)


def _decoder_level(tensors: Tensors) -> int | None:
    for level in ENCODER:
        key = f"{_decoder(level)[-1][0]}.weight"
        if key in tensors and tensors[key].shape == (3, 64, 3, 3):
            return level
    return None


def join(parts: Iterable[Tensors]) -> dict[str, Tensor]:
    """Encoders and decoders, in any order, as the tensors of one network. The deepest encoder serves every level."""
    encoders, decoders = [], {}
    for part in parts:
        if (level := _decoder_level(part)) is None:
            encoders.append(part)
        elif level in decoders:
            raise ModelError(f"there are two decoders for level {level}. Leave one out.")
        else:
            decoders[level] = part
    levels = max(decoders, default=1)
    encoder = max(encoders, key=len, default={})
    end = ENCODER[levels][-1][0]
    lacking = [f"feature_invertor_conv{level}_1" for level in range(1, levels + 1) if level not in decoders]
    if f"{end}.weight" not in encoder:
        lacking.append(f"vgg_normalised_conv{levels}_1")
    if lacking:
        raise ModelError(f"the WCT autoencoders lack {', '.join(lacking)}. Name a folder that holds all their files.")
    for other in encoders:
        for key in sorted(other.keys() & encoder.keys()):
            mine, theirs = encoder[key].float(), other[key].float()
            if mine.shape != theirs.shape or not torch.allclose(mine, theirs, atol=1e-4):
                raise ModelError(f"the encoders disagree on the tensor {key!r}. Give the files of one release.")
    joined = {f"encoder.{key}": tensor for key, tensor in encoder.items() if int(key.partition(".")[0]) <= end}
    return joined | {f"decoder{n}.{key}": tensor for n, part in decoders.items() for key, tensor in part.items()}
