"""One run, from a small canvas to the full one."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, stats
from stylehub.core.method import Job
from stylehub.errors import ParameterError, suggest
from stylehub.imaging import colour
from stylehub.imaging.picture import Picture, Pixels, Size, resize, size_of
from stylehub.methods.optimize.descent import descend
from stylehub.methods.optimize.options import Plan
from stylehub.methods.optimize.scene import (
    MIN_POWER,
    Features,
    Loss,
    Region,
    Scene,
    encodable,
    encode,
    layer_weights,
    sized_style,
)
from stylehub.nets import vgg

SMALLEST_SCALE = 96
CONTRAST = 0.226  # of an average photograph: the unit in which VGG takes pixels, and smoothness is measured
STEPS_RATIO, RATE_RATIO = 0.77, 0.8  # of each scale to the one before


def load_network(plan: Plan, device: str | None) -> vgg.VGG:
    known = vgg.layer_names(plan.network)
    for name in sorted(plan.layers):
        if name not in known:
            raise ParameterError(f"{plan.network} has no layer {name!r}. {suggest(name, known)}")
    return vgg.load(inference.choose(device), plan.network)


def paint(
    job: Job, *, plan: Plan, network: vgg.VGG, styles: Sequence[Picture], style_loss: Callable[[Scene], Loss]
) -> Pixels:
    device, (width, height) = network.mean.device, job.content.size
    content = _padded(job.content.rgb)
    regions = _regions(job)
    if not regions:
        return job.content.rgb.copy()

    def cropped(canvas: Tensor) -> Pixels:
        return resize(inference.to_pixels(canvas.expand(-1, 3, -1, -1)), size_of(content))[:height, :width].copy()

    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        generator = torch.Generator().manual_seed(job.seed)
        canvas = inference.to_tensor(_recoloured(content, styles, regions), device)
        # With one channel the optimizer cannot lean on colour noise, which a grey result would then lose.
        if all(colour.is_grey(picture.rgb) for picture in (job.content, *styles)):
            canvas = canvas[:, :1]
        done, powers = 0, style_powers(plan, network, styles, job.weights)
        for index, (shrink, steps) in enumerate(schedule(plan, max(width, height))):
            size = encodable((content.shape[1] // shrink, content.shape[0] // shrink))
            canvas = _resized(canvas, size)
            if index == 0:
                canvas = _with_noise(canvas, plan, generator)
            scene = Scene(encode(network, resize(content, size), plan.layers), regions, max(width, height) // shrink)
            loss = objective(plan, network, scene.content, powers, style_loss(scene))
            del scene  # most of its features are needed no longer
            for pixels in descend(loss, canvas, steps, plan.optimizer, plan.learning_rate * RATE_RATIO**index):
                done, canvas = done + 1, pixels
                job.report(done, plan.steps, functools.partial(cropped, canvas))
        return cropped(canvas)


def schedule(plan: Plan, side: int) -> list[tuple[int, int]]:
    """For each scale from the coarsest, by how much it shrinks the picture and how many steps it takes."""
    scales = min(plan.scales or max(1, (side // SMALLEST_SCALE).bit_length()), plan.steps)
    shrinks = [2**level for level in reversed(range(scales))]
    shares = np.cumsum([0, *layer_weights(shrinks, STEPS_RATIO)])
    steps = 1 + np.diff(np.round(shares * (plan.steps - scales)).astype(int))
    return list(zip(shrinks, steps.tolist(), strict=True))


def objective(
    plan: Plan, network: vgg.VGG, content: Features, powers: dict[str, float], style_loss: Loss
) -> Callable[[Tensor], Tensor]:
    layers, content_loss = list(content), _content_loss(plan, content, powers)

    def loss(canvas: Tensor) -> Tensor:
        features = network(canvas.expand(-1, 3, -1, -1), layers)
        return (
            plan.content_weight * content_loss(features)
            + plan.style_weight * style_loss(features)
            + plan.tv_weight * stats.total_variation(canvas) / CONTRAST**2
        )

    return loss


def style_powers(plan: Plan, network: vgg.VGG, styles: Sequence[Picture], weights: Sequence[float]) -> dict[str, float]:
    """The mean square of the styles' features at each content layer, judged from small copies."""
    powers = dict.fromkeys(plan.content_layers, 0.0)
    for style, weight in zip(styles, weights, strict=True):
        for name, features in encode(network, sized_style(style, 128, plan.style_scale).rgb, powers).items():
            powers[name] += weight * features.float().square().mean().item()
    return powers


def _content_loss(plan: Plan, content: Features, powers: dict[str, float]) -> Loss:
    """The squared error of the features, relative to the mean square of the content's.

    Relative to a misty photo's faint features any stroke would be a gross error, so the style's set a floor.
    """
    targets = [content[name].float() for name in plan.content_layers]
    shares = layer_weights(targets, 2 if plan.geometric_weights else 1)
    scales = [
        share / target.square().mean().clamp_min(max(0.3 * powers[name], MIN_POWER))
        for name, share, target in zip(plan.content_layers, shares, targets, strict=True)
    ]

    def loss(features: Features) -> Tensor:
        errors = [
            scale * F.mse_loss(features[name].float(), target)
            for name, target, scale in zip(plan.content_layers, targets, scales, strict=True)
        ]
        return torch.stack(errors).sum()

    return loss


def _regions(job: Job) -> list[Region]:
    """One region for a blend, or one for each masked style. What is transparent belongs to none."""
    opacity = job.content.opacity
    if job.regions is None:
        return [Region(None if opacity is None else _padded(opacity), job.weights)]
    shares = [share if opacity is None else share * opacity for share in job.regions]
    peak = np.sum(shares, axis=0).max()
    # The brightest part of a mask gets the whole loss; compositing then fades it as far as the mask says.
    return [
        Region(_padded(share / peak), alone.tolist())
        for share, alone in zip(shares, np.eye(len(shares)), strict=True)
        if share.any()
    ]


def _padded(array: np.ndarray) -> np.ndarray:
    width, height = encodable(size_of(array))
    return cv2.copyMakeBorder(array, 0, height - array.shape[0], 0, width - array.shape[1], cv2.BORDER_REFLECT)


def _recoloured(content: Pixels, styles: Sequence[Picture], regions: Sequence[Region]) -> Pixels:
    """The content in each region's colours: what descent is slowest to find, and a closed form gives at once."""
    palettes = [stats.colour_moments(style) for style in styles]
    result = content.astype(np.float32)
    for region in regions:
        share = np.ones(content.shape[:2], np.float32) if region.share is None else region.share
        own = stats.colour_moments(Picture(content, cv2.convertScaleAbs(share, alpha=255)))
        matched = cv2.transform(content, stats.colour_map(own, stats.pooled(palettes, region.weights)))
        result += share[..., None] * (matched.astype(np.float32) - content)
    return cv2.convertScaleAbs(result)


def _resized(canvas: Tensor, size: Size) -> Tensor:
    if canvas.shape[2:] == size[::-1]:
        return canvas
    mode = "area" if size[0] * size[1] < canvas[0, 0].numel() else "bicubic"
    return F.interpolate(canvas.cpu(), size[::-1], mode=mode).clamp_(0, 1).to(canvas.device)


def _with_noise(canvas: Tensor, plan: Plan, generator: torch.Generator) -> Tensor:
    """Even the content gets a little noise: on a flat sky all gradients are alike, and no stroke forms."""
    noise = torch.randn(canvas.shape, generator=generator, device="cpu").to(canvas.device)
    if plan.init == "noise":
        return (canvas.mean((2, 3), keepdim=True) + 0.1 * noise).clamp_(0, 1)
    return (canvas + 0.02 * noise[:, :1]).clamp_(0, 1)
