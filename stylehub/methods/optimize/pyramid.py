"""One run, from a small canvas to the full one."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub import inference, losses
from stylehub.core.method import Job
from stylehub.errors import ParameterError, suggest
from stylehub.hub import vgg
from stylehub.imaging import colour
from stylehub.imaging.palette import Palette, linear_map
from stylehub.imaging.picture import Picture, Pixels, Size, extent, resize, size_of
from stylehub.methods.optimize.optimizers import minimize
from stylehub.methods.optimize.options import OptimizeOptions
from stylehub.methods.optimize.scene import (
    MIN_POWER,
    MIN_SIDE,
    STRIDE,
    Features,
    Loss,
    Region,
    Scene,
    encodable,
    encode,
    layer_weights,
    sized_style,
)
from stylehub.nets.vgg import VGG, layer_names

SMALLEST_SCALE = 96
CONTRAST = 0.226  # of an average photograph: the unit in which VGG takes pixels, and smoothness is measured
STEPS_RATIO, RATE_RATIO = 0.77, 0.8  # of each scale to the one before


def load_network(options: OptimizeOptions, device: str | None) -> VGG:
    known = layer_names(options.network)
    for name in sorted(options.layers):
        if name not in known:
            raise ParameterError(f"{options.network} has no layer {name!r}. {suggest(name, known)}")
    return vgg.load(inference.choose_device(device), options.network)


def paint(
    job: Job, *, options: OptimizeOptions, network: VGG, styles: Sequence[Picture], style_loss: Callable[[Scene], Loss]
) -> Pixels:
    device, (width, height), side = network.mean.device, job.content.size, extent(job.content.size)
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
        done, powers = 0, style_powers(options, network, styles, job.weights)
        for index, (shrink, steps) in enumerate(schedule(options, side)):
            size = encodable((content.shape[1] // shrink, content.shape[0] // shrink))
            canvas = _resized(canvas, size)
            if index == 0:
                canvas = _with_noise(canvas, options, generator)
            scene = Scene(encode(network, resize(content, size), options.layers), regions, side // shrink)
            loss = Objective(options, network, scene.content, powers, style_loss(scene))
            del scene  # most of its features are needed no longer
            for pixels in minimize(loss, canvas, steps, options.optimizer, options.learning_rate * RATE_RATIO**index):
                done, canvas = done + 1, pixels
                if options.on_loss:
                    options.on_loss(done, {name: term.item() for name, term in loss.terms.items()})
                job.report(done, options.steps, functools.partial(cropped, canvas))
        return cropped(canvas)


def schedule(options: OptimizeOptions, side: int) -> list[tuple[int, int]]:
    """For each scale from the coarsest, by how much it shrinks the picture and how many steps it takes."""
    scales = min(options.scales or max(1, (side // SMALLEST_SCALE).bit_length()), options.steps)
    shrinks = [2**level for level in reversed(range(scales))]
    shares = np.cumsum([0, *layer_weights(shrinks, STEPS_RATIO)])
    steps = 1 + np.diff(np.round(shares * (options.steps - scales)).astype(int))
    return list(zip(shrinks, steps.tolist(), strict=True))


class Objective:
    """The weighted sum of the content, style and total-variation losses. `terms` holds the last that it worked out."""

    def __init__(
        self, options: OptimizeOptions, network: VGG, content: Features, powers: dict[str, float], style_loss: Loss
    ) -> None:
        self._options, self._network, self._style_loss, self._layers = options, network, style_loss, list(content)
        shares = layer_weights(options.content_layers, options.depth_ratio)
        # Relative to a misty photo's faint features any stroke would be a gross error, so the style's set a floor.
        self._targets = [
            (name, share, content[name].float(), max(0.3 * powers[name], MIN_POWER))
            for name, share in zip(options.content_layers, shares, strict=True)
        ]
        self.terms: dict[str, Tensor] = {}

    def __call__(self, canvas: Tensor) -> Tensor:
        options, features = self._options, self._network(canvas.expand(-1, 3, -1, -1), self._layers)
        errors = [share * losses.content_loss(features[name], *target) for name, share, *target in self._targets]  # type: ignore[arg-type]
        content = options.content_weight * torch.stack(errors).sum()
        style = options.style_weight * self._style_loss(features)
        tv = options.tv_weight * losses.total_variation(canvas) / CONTRAST**2
        self.terms = {"content": content, "style": style, "tv": tv, "total": content + style + tv}
        return self.terms["total"]


def style_powers(
    options: OptimizeOptions, network: VGG, styles: Sequence[Picture], weights: Sequence[float]
) -> dict[str, float]:
    """The mean square of the styles' features at each content layer, judged from small copies."""
    powers: dict[str, float] = dict.fromkeys(options.content_layers, 0.0)
    for style, weight in zip(styles, weights, strict=True):
        for name, features in encode(network, sized_style(style, 128, options.style_scale).rgb, powers).items():
            powers[name] += weight * features.float().square().mean().item()
    return powers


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
    padded = inference.pad(inference.as_batch(array), STRIDE, MIN_SIDE)[0].permute(1, 2, 0).numpy()
    return padded if array.ndim == 3 else padded[..., 0]


def _recoloured(content: Pixels, styles: Sequence[Picture], regions: Sequence[Region]) -> Pixels:
    """The content in each region's colours: what descent is slowest to find, and a closed form gives at once."""
    result = content.astype(np.float32)
    for region in regions:
        share = np.ones(content.shape[:2], np.float32) if region.share is None else region.share
        own = Palette.of(Picture(content, cv2.convertScaleAbs(share, alpha=255)))
        matched = cv2.transform(content, linear_map(own, Palette.of(*styles, shares=region.weights)))
        result += share[..., None] * (matched.astype(np.float32) - content)
    return cv2.convertScaleAbs(result)


def _resized(canvas: Tensor, size: Size) -> Tensor:
    if canvas.shape[2:] == size[::-1]:
        return canvas
    mode = "area" if size[0] * size[1] < canvas[0, 0].numel() else "bicubic"
    return F.interpolate(canvas.cpu(), size[::-1], mode=mode).clamp_(0, 1).to(canvas.device)


def _with_noise(canvas: Tensor, options: OptimizeOptions, generator: torch.Generator) -> Tensor:
    """Even the content gets a little noise: on a flat sky all gradients are alike, and no stroke forms."""
    noise = torch.randn(canvas.shape, generator=generator, device="cpu").to(canvas.device)
    if options.init == "noise":
        return (canvas.mean((2, 3), keepdim=True) + 0.1 * noise).clamp_(0, 1)
    return (canvas + 0.02 * noise[:, :1]).clamp_(0, 1)
