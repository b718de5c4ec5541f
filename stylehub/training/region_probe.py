"""Carrying labels from the portraits, whose faces all look at the camera, to the people in the scenes.

The heads alone learn that a face is what a portrait has. A blunt linear probe on the backbone's last layer cannot,
so it finds faces in profile and far off too.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.nets.segmenter import PLANES

_SHRINKAGE = 5.0  # of the covariance towards the identity
_NO, _YES = 0.4, 0.55  # scores, where the means of the two classes are 0 and 1; between these, nothing is claimed
_PERSON, _FACE, _SKIN, _FEATURES = map(PLANES.index, ("person", "face", "skin", "features"))


def complete(patches: Tensor, labels: Tensor, known: Tensor) -> None:
    """Fill in the faces and their features, in place. All three are (views, rows, columns, channels)."""
    in_scene = known[..., _FEATURES] < 128
    for plane, whole in ((_FACE, _PERSON), (_FEATURES, _FACE)):
        inside = labels[..., whole] > 127
        taught, share = (_on_patches(mask, patches) for mask in (inside & ~in_scene, labels[..., plane] > 127))
        weights, offset = discriminant(*(patches[(taught > 0.5) & one].float() for one in (share < 0.05, share > 0.6)))
        for view in (inside & in_scene).flatten(1).any(1).nonzero()[:, 0]:
            scores = (patches[view].float() @ weights + offset)[None, None]
            scores, where = (
                F.interpolate(scores, labels.shape[1:3], mode="bilinear")[0, 0],
                inside[view] & in_scene[view],
            )
            known[view, ..., plane][where] = 255 * ((scores < _NO) | (scores > _YES))[where].byte()
            for store in (labels, known):
                for found in (plane, _SKIN):
                    store[view, ..., found][where & (scores > _YES)] = 255


def discriminant(no: Tensor, yes: Tensor) -> tuple[Tensor, Tensor]:
    """Fisher's linear discriminant, as weights and an offset that score the classes' means 0 and 1."""
    scatter, apart = no.T.cov() + yes.T.cov(), yes.mean(0) - no.mean(0)
    scatter = scatter + _SHRINKAGE * scatter.diag().mean() * torch.eye(len(apart)).to(apart)
    weights = torch.linalg.solve_ex(scatter, apart).result  # a class without examples is NaN, which CUDA would refuse
    weights = weights / (weights @ apart)
    return weights.nan_to_num(), (-weights @ no.mean(0)).nan_to_num((_NO + _YES) / 2)


def _on_patches(mask: Tensor, patches: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(mask.float(), (patches.shape[1], patches.shape[2]))
