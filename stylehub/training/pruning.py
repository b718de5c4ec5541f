"""A narrow copy of VGG-16 in closed form: keep the channels that explain most, refit each layer by least squares."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub import stats
from stylehub.hub import vgg
from stylehub.nets.layers import pad
from stylehub.nets.vgg import STYLE_LAYERS

COLOUR_GAIN = 4.0  # gives the colour channels about the variance of the others
_SAMPLES = 60_000


@torch.no_grad()
def prune_into(convolutions: Sequence[nn.Conv2d], pictures: Tensor) -> None:
    """Set the narrow convolutions, in VGG's order, so that they follow VGG on `pictures`.

    The first three channels of every layer carry the picture's colours, of which deep features keep too little.
    """
    teacher = vgg.load(pictures.device)
    wide, narrow = ((pictures - teacher.mean) / teacher.deviation).to(teacher.mean), pictures
    for index, convolution in enumerate(convolutions):
        if teacher.names[index] in STYLE_LAYERS[1:]:
            wide, narrow = F.max_pool2d(wide, 2), F.max_pool2d(narrow, 2)
        wide = F.conv2d(pad(wide), teacher.weights[index], teacher.biases[index])
        batch, _, height, width = wide.shape
        count = min(_SAMPLES, batch * height * width, pictures[:, 0].numel() // 16)
        n, y, x = (torch.randint(size, (count,), device=wide.device) for size in (batch, height, width))
        responses, padded = wide[n, :, y, x].float(), pad(narrow)
        kept = _most_telling(responses.relu(), convolution.out_channels - 3)
        targets = responses[:, kept] / responses[:, kept].relu().var(0).mean().sqrt()
        patches = torch.stack([padded[n, :, y + dy, x + dx] for dy in range(3) for dx in range(3)], 2).flatten(1)
        weight, bias = _least_squares(patches, targets)
        assert convolution.bias is not None
        convolution.weight.zero_()[3:] = weight.unflatten(1, (-1, 3, 3))
        convolution.weight[range(3), range(3), 1, 1] = 1.0 if index else COLOUR_GAIN
        convolution.bias.zero_()[3:] = bias
        wide, narrow = wide.relu_(), convolution(narrow).relu_()


def _most_telling(activations: Tensor, count: int) -> list[int]:
    """Greedily, the channels from which the variance of all can best be predicted."""
    left, chosen = activations.cpu().double().T.cov(), []
    for _ in range(count):
        best = int((left.square().sum(0) / (left.diagonal() + 1e-6)).argmax())
        chosen.append(best)
        left = left - torch.outer(left[best], left[best]) / left[best, best]
    return chosen


def _least_squares(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """In float64, and so on the CPU: MPS has none."""
    size = inputs.shape[1]
    mean, covariance = stats.moments(torch.cat([inputs, targets], 1).cpu().double().T[None, :, :, None])
    # The ridge keeps the weights small enough for bfloat16.
    factor = stats.Moments(mean[:, :size], covariance[:, :size, :size]).gaussian(1e-3).factor[0]
    weight = torch.cholesky_solve(covariance[0, :size, size:], factor).T
    return weight.float().to(inputs.device), (mean[0, size:] - weight @ mean[0, :size]).float().to(inputs.device)
