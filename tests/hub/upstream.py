"""Other people's networks as plain PyTorch modules, nested so that their state dicts have upstream's keys.

They share no code with the importers, which are checked against them.
"""

from collections import OrderedDict

import numpy as np
import torch
from torch import nn


def seeded(build, *args, **kwargs):
    """A network with random weights, and norms that are not the identity."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = build(*args, **kwargs)
        for tensor in network.state_dict().values():
            if tensor.ndim == 1:
                tensor.add_(torch.rand_like(tensor) * 0.3)
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    return network.requires_grad_(False)


def run(network, picture, low=-1, high=1):
    """Upstream's own preprocessing: the result in 0..255, as floats."""
    x = torch.from_numpy(np.atleast_3d(np.array(picture))).permute(2, 0, 1)[None] / 255
    y = (network(x * (high - low) + low)[0] - low) / (high - low)
    return y.clamp(0, 1).permute(1, 2, 0).numpy() * 255


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2), 1e-9))


def named(**modules):
    return nn.Sequential(OrderedDict(modules))


class Added(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def transformer_net(running_statistics=False):
    def conv(a, b, kernel, stride=1, enlarge=False):
        first = nn.Upsample(scale_factor=2) if enlarge else nn.Identity()
        return named(first=first, pad=nn.ReflectionPad2d(kernel // 2), conv2d=nn.Conv2d(a, b, kernel, stride))

    def norm(width):
        return nn.InstanceNorm2d(width, affine=True, track_running_stats=running_statistics)

    def block():
        layers = {"conv1": conv(128, 128, 3), "in1": norm(128), "relu": nn.ReLU()}
        return Added(OrderedDict(layers, conv2=conv(128, 128, 3), in2=norm(128)))

    network = named(
        **{"conv1": conv(3, 32, 9), "in1": norm(32), "relu1": nn.ReLU()},
        **{"conv2": conv(32, 64, 3, 2), "in2": norm(64), "relu2": nn.ReLU()},
        **{"conv3": conv(64, 128, 3, 2), "in3": norm(128), "relu3": nn.ReLU()},
        **{f"res{n}": block() for n in range(1, 6)},
        **{"deconv1": conv(128, 64, 3, enlarge=True), "in4": norm(64), "relu4": nn.ReLU()},
        **{"deconv2": conv(64, 32, 3, enlarge=True), "in5": norm(32), "relu5": nn.ReLU()},
        deconv3=conv(32, 3, 9),
    )
    network.deconv3.conv2d.weight.data *= 60  # so that the result spans 0 to 255
    network.deconv3.conv2d.bias.data += 128
    return network


def old_instance_norm(width):
    return nn.InstanceNorm2d(width, track_running_stats=True)


def resnet(width=64, blocks=9, norm=nn.InstanceNorm2d, dropout=False, inputs=3, outputs=3, huggan=False):
    bias = norm is not nn.BatchNorm2d

    def block(wide):
        layers = [nn.ReflectionPad2d(1), nn.Conv2d(wide, wide, 3, bias=bias), norm(wide), nn.ReLU()]
        layers += [nn.Dropout()] * dropout + [nn.ReflectionPad2d(1), nn.Conv2d(wide, wide, 3, bias=bias), norm(wide)]
        return Added(OrderedDict({"block" if huggan else "conv_block": nn.Sequential(*layers)}))

    layers = [nn.ReflectionPad2d(3), nn.Conv2d(inputs, width, 7, bias=bias), norm(width), nn.ReLU()]
    for narrow in (width, 2 * width):
        layers += [nn.Conv2d(narrow, 2 * narrow, 3, 2, 1, bias=bias), norm(2 * narrow), nn.ReLU()]
    layers += [block(4 * width) for _ in range(blocks)]
    for narrow in (2 * width, width):
        if huggan:
            layers += [nn.Upsample(scale_factor=2), nn.Conv2d(2 * narrow, narrow, 3, 1, 1)]
        else:
            layers += [nn.ConvTranspose2d(2 * narrow, narrow, 3, 2, 1, 1, bias=bias)]
        layers += [norm(narrow), nn.ReLU()]
    return named(model=nn.Sequential(*layers, nn.ReflectionPad2d(3), nn.Conv2d(width, outputs, 7), nn.Tanh()))


class Joined(nn.Sequential):
    def forward(self, x):
        return torch.cat([x, super().forward(x)], 1)


def unet(width=64, depth=8, norm=nn.BatchNorm2d, inputs=3, outputs=3):
    bias = norm is not nn.BatchNorm2d

    def level(outer, inner, inside=None):
        down = [nn.LeakyReLU(0.2, True), nn.Conv2d(outer, inner, 4, 2, 1, bias=bias)]
        middle = [norm(inner), inside] if inside else []
        up = [nn.ReLU(True), nn.ConvTranspose2d(inner * (2 if inside else 1), outer, 4, 2, 1, bias=bias), norm(outer)]
        return Joined(OrderedDict(model=nn.Sequential(*down, *middle, *up)))

    core = level(8 * width, 8 * width)
    for outer, inner in [(8, 8)] * (depth - 5) + [(4, 8), (2, 4), (1, 2)]:
        core = level(outer * width, inner * width, core)
    first, last = nn.Conv2d(inputs, width, 4, 2, 1, bias=bias), nn.ConvTranspose2d(2 * width, outputs, 4, 2, 1)
    return named(model=named(model=nn.Sequential(first, core, nn.ReLU(True), last, nn.Tanh())))


class HugganUNet(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        downs = [(3, width), *((a * width, b * width) for a, b in [(1, 2), (2, 4), (4, 8)] + [(8, 8)] * 4)]
        for n, (a, b) in enumerate(downs, 1):
            norm = nn.Identity() if n in (1, 8) else nn.InstanceNorm2d(b)
            layers = nn.Sequential(nn.Conv2d(a, b, 4, 2, 1, bias=False), norm, nn.LeakyReLU(0.2))
            self.add_module(f"down{n}", named(model=layers))
        for n, (a, b) in enumerate([(8, 8), (16, 8), (16, 8), (16, 8), (16, 4), (8, 2), (4, 1)], 1):
            up = nn.ConvTranspose2d(a * width, b * width, 4, 2, 1, bias=False)
            self.add_module(f"up{n}", named(model=nn.Sequential(up, nn.InstanceNorm2d(b * width), nn.ReLU())))
        last = nn.Conv2d(2 * width, 3, 4, padding=1)
        self.final = nn.Sequential(nn.Upsample(scale_factor=2), nn.ZeroPad2d((1, 0, 1, 0)), last, nn.Tanh())

    def forward(self, x):
        seen = {}
        for n in range(1, 9):
            x = seen[n] = getattr(self, f"down{n}")(x)
        for n in range(1, 8):
            x = torch.cat([getattr(self, f"up{n}")(x), seen[8 - n]], 1)
        return self.final(x)


_ENCODER = [64, "|", 64, "P", 128, "|", 128, "P", 256, "|", 256, 256, 256, "P", 512, "|", 512, 512, 512, "P", 512, "|"]
_DECODERS = {
    1: [64, 3],
    2: [128, 64, "U", 64, 3],
    3: [256, 128, "U", 128, 64, "U", 64, 3],
    4: [512, 256, "U", 256, 256, 256, 128, "U", 128, 64, "U", 64, 3],
    5: [512, 512, "U", 512, 512, 512, 256, "U", 256, 256, 256, 128, "U", 128, 64, "U", 64, 3],
}


def _chain(width, steps):
    layers = []
    for step in steps:
        if step == "P":
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        elif step == "U":
            layers.append(nn.Upsample(scale_factor=2))
        elif step != "|":
            layers += [nn.ReflectionPad2d(1), nn.Conv2d(width, step, 3), nn.ReLU()]
            nn.init.kaiming_uniform_(layers[-2].weight)  # or the picture fades away in so many layers
            width = step
    return layers


def wct_encoder(level):
    end = [index for index, step in enumerate(_ENCODER) if step == "|"][level - 1]
    return nn.Sequential(nn.Conv2d(3, 3, 1), *_chain(3, _ENCODER[:end]))


def wct_decoder(level):
    return nn.Sequential(*_chain(_DECODERS[level][0], _DECODERS[level][1:])[:-1])
