"""How the weights start and how they move."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylehub.inference import precision
from stylehub.nets.decorator import Decorator
from stylehub.nets.layers import Gated, Residual, ToPicture
from stylehub.stats import polar


@torch.no_grad()
def initialise(network: nn.Module) -> None:
    """Keep the signal's size through a network without norms, and start its output smooth."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.bias is not None:
            nn.init.kaiming_normal_(module.weight, nonlinearity="linear" if module.kernel_size == (1, 1) else "relu")
            module.bias.zero_()
    for module in network.modules():
        if isinstance(module, Gated) and module.gate.bias is not None:
            module.gate.weight.mul_(0.1)
            module.gate.bias.fill_(1)
        if isinstance(module, Residual):
            module.second.weight.mul_(0.2)
        elif isinstance(module, nn.Conv2d) and module.in_channels <= 16 and module.kernel_size == (1, 1):
            # Noise starts faint, or motifs grow from it alone and lie on the picture like stamps.
            module.weight.mul_(0.3)
        elif isinstance(module, ToPicture):
            # The four pixels of each 2x2 block start alike (Aitken et al. 2017), or a checkerboard lingers.
            module.weight.copy_(0.03 * module.weight[::4].repeat_interleave(4, 0))


@torch.no_grad()
def start_decorator(decorator: Decorator, features: Tensor) -> None:
    """Describe a patch by its principal components on these features, so that matches are sound from the first step."""
    patches = F.unfold(features - features.mean((2, 3), keepdim=True), 4, stride=2).mT.flatten(0, 1)
    variances, axes = (part[..., -decorator.key.out_channels :] for part in torch.linalg.eigh(patches.T.cov()))
    axes = axes.T.reshape(decorator.key.weight.shape)
    decorator.key.weight.copy_(axes * (variances / variances.median())[:, None, None, None] ** -0.25)
    decorator.value.weight.copy_(axes)
    decorator.paste.weight.copy_(axes / 2)  # four patches overlap, and the gate starts half open
    decorator.gate.weight.zero_()


class Muon(torch.optim.Optimizer):
    """Momentum with each convolution's update made orthogonal (Jordan et al. 2024).

    Small networks get much further in a short budget this way than with Adam. PyTorch's own takes only matrices.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, momentum: float) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            parameters, state = group["params"], self.state[group["params"][0]]
            gradient = torch.stack([parameter.grad.permute(0, 2, 3, 1) for parameter in parameters])  # as stored
            if not state:
                state["velocity"] = torch.zeros_like(gradient)
            direction = gradient.lerp_(state["velocity"].lerp_(gradient, 1 - group["momentum"]), group["momentum"])
            flat = direction.flatten(2).to(precision(direction.device))  # a rough rotation is enough
            update = polar(flat, 5, 0) if flat.shape[1] <= flat.shape[2] else polar(flat.mT, 5, 0).mT
            # Scaled to the size of a typical Adam step, so that one learning rate serves both.
            size = 0.2 * max(flat.shape[1:]) ** 0.5 * group["lr"]
            changes = (update.to(direction) * size).reshape(direction.shape).permute(0, 1, 4, 2, 3).unbind()
            torch._foreach_mul_(parameters, 1 - 0.02 * group["lr"])
            torch._foreach_sub_(parameters, changes)


def for_networks(networks: nn.Module, rate: float, momentum: float) -> list[torch.optim.Optimizer]:
    """Muon for the inner convolutions; Adam for biases and for the layers that touch pixels or noise."""
    inner: list[Tensor] = []
    outer: list[Tensor] = []
    for parameter in (p for p in networks.parameters() if p.requires_grad):
        (
            inner if parameter.ndim == 4 and parameter[0].numel() > 16 and min(parameter.shape[:2]) >= 16 else outer
        ).append(parameter)
    return [Muon(inner, rate, momentum), adam(outer, rate / 3, momentum)]


def adam(parameters: Iterable[Tensor], rate: float, momentum: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameters, rate, (momentum, 0.99), fused=True)
