"""One run, from a small canvas to the full one."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from stylehub import inference, losses
from stylehub.core.method import Job, Painter
from stylehub.hub import vgg
from stylehub.imaging import colour
from stylehub.imaging.palette import Palette, linear_map
from stylehub.imaging.picture import Picture, Pixels, extent, resize, size_of
from stylehub.imaging.upsampling import upsample
from stylehub.methods.optimize.optimizers import minimize, paces_for
from stylehub.methods.optimize.options import OptimizeOptions
from stylehub.methods.optimize.scene import (
    MIN_POWER,
    MIN_SIDE,
    STRIDE,
    Region,
    Scene,
    Term,
    encodable,
    encode,
    layer_weights,
    sized_style,
)
from stylehub.nets.vgg import VGG

SMALLEST_SCALE = 96
CONTRAST = 0.226  # of an average photograph: the unit in which VGG takes pixels, and smoothness is measured
STEPS_RATIO, RATE_RATIO = 1.1, 0.72  # of each scale to the one before
LAST_STEPS = 0.5  # the full size takes fewer, since they cost more than all the others together
DETAIL = 0.7  # how much of the photo's own is put back between scales


def load_network(options: OptimizeOptions, device: str | None) -> VGG:
    return vgg.load(inference.choose_device(device), options.network)


def painter(
    options: OptimizeOptions, network: VGG, styles: Sequence[Picture], terms: Callable[[int], Sequence[Term]]
) -> Painter:
    """`terms` analyses the styles for a scale of a given long side."""
    powers = [style_powers(options, network, style) for style in styles]
    paces = [paces_for(sized_style(style, 256, options.style_scale).rgb) for style in styles]
    return functools.partial(_paint, options, network, styles, powers, paces, functools.lru_cache(6)(terms))


def _paint(
    options: OptimizeOptions,
    network: VGG,
    styles: Sequence[Picture],
    powers: Sequence[Sequence[float]],
    paces: Sequence[Sequence[float]],
    terms: Callable[[int], Sequence[Term]],
    job: Job,
) -> Pixels:
    device, (width, height), side = network.mean.device, job.content.size, extent(job.content.size)
    content = _padded(job.content.rgb)
    regions = _regions(job)
    if not regions:
        return job.content.rgb.copy()

    def cropped(canvas: Tensor) -> Pixels:
        return resize(_pixels(canvas), size_of(content))[:height, :width].copy()

    if isinstance(options.init, Picture):
        start = _padded(resize(options.init.filled().rgb, job.content.size))
    else:
        start = _recoloured(content, styles, regions)
    # With one channel the optimizer cannot lean on colour noise, which a grey result would then lose.
    grey = all(colour.is_grey(picture.rgb) for picture in styles)
    power, pace = (np.average(each, 0, job.weights).tolist() for each in (powers, paces))
    done, layers = 0, {*options.layers, *options.content_layers}
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        for index, (shrink, steps) in enumerate(schedule(options, side)):
            size = encodable((content.shape[1] // shrink, content.shape[0] // shrink))
            if index == 0:
                begun = _with_noise(resize(start, size), options, job.seed)
            else:
                detail = 0 if options.init == "noise" else DETAIL
                begun = upsample(begun, resize(start, size_of(begun)), resize(start, size), detail)
            canvas = inference.to_tensor(colour.luminance(begun) if grey else begun, device)
            scene = Scene(encode(network, resize(content, size), layers), regions, job.seed)
            loss = Objective(options, network, scene, power, terms(side // shrink), shrink)
            del scene  # most of its features are needed no longer
            rate = options.learning_rate * RATE_RATIO**index
            for pixels in minimize(loss, canvas, steps, options.optimizer, rate, pace):
                done, canvas = done + 1, pixels
                if options.on_loss:
                    options.on_loss(done, {name: term.item() for name, term in loss.terms.items()})
                job.report(done, options.steps, functools.partial(cropped, canvas))
            begun = _pixels(canvas)
        return cropped(canvas)


def schedule(options: OptimizeOptions, side: int) -> list[tuple[int, int]]:
    """For each scale from the coarsest, by how much it shrinks the picture and how many steps it takes."""
    scales = min(options.scales or max(1, (side // SMALLEST_SCALE).bit_length()), options.steps)
    shrinks = [2**level for level in reversed(range(scales))]
    shares = np.cumsum([0, *(STEPS_RATIO**index * (LAST_STEPS if n == 1 else 1) for index, n in enumerate(shrinks))])
    steps = 1 + np.diff(np.round(shares / shares[-1] * (options.steps - scales)).astype(int))
    return list(zip(shrinks, steps.tolist(), strict=True))


class Objective:
    """The weighted sum of the content, style and total-variation losses. `terms` holds the last that it worked out."""

    def __init__(
        self,
        options: OptimizeOptions,
        network: VGG,
        scene: Scene,
        powers: Sequence[float],
        style_terms: Sequence[Term],
        shrink: int = 1,
    ) -> None:
        self._options, self._network, self._layers = options, network, list(scene.content)
        self._style = [(weight, term(scene)) for weight, term in style_terms if weight]
        shares = layer_weights(options.content_layers, options.depth_ratio)
        one_sided = options.content_loss == "one-sided"
        # A small scale moves whole eyes and windows, and the full one only strokes.
        firmness = min(shrink, 4) ** 0.7 if one_sided else 1
        # Relative to a misty photo's faint features any stroke would be a gross error, so the style's set a floor.
        self._content = [
            (name, share * firmness, losses.ContentLoss(scene.content[name], max(0.3 * power, MIN_POWER), one_sided))
            for name, share, power in zip(options.content_layers, shares, powers, strict=True)
        ]
        self.terms: dict[str, Tensor] = {}

    def __call__(self, canvas: Tensor) -> Tensor:
        options, features = self._options, self._network(canvas.expand(-1, 3, -1, -1), self._layers)
        errors = [share * loss(features[name]) for name, share, loss in self._content]
        content = options.content_weight * torch.stack(errors).sum()
        style = options.style_weight * torch.stack([weight * loss(features) for weight, loss in self._style]).sum()
        tv = options.tv_weight * losses.total_variation(canvas) / CONTRAST**2
        self.terms = {"content": content, "style": style, "tv": tv, "total": content + style + tv}
        return self.terms["total"]


def style_powers(options: OptimizeOptions, network: VGG, style: Picture) -> list[float]:
    """The mean square of a style's features at each content layer, judged from a small copy."""
    features = encode(network, sized_style(style, 128, options.style_scale).rgb, options.content_layers)
    return [features[name].float().square().mean().item() for name in options.content_layers]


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


def _pixels(canvas: Tensor) -> Pixels:
    return inference.to_pixels(canvas.expand(-1, 3, -1, -1))


def _with_noise(start: Pixels, options: OptimizeOptions, seed: int) -> Pixels:
    """Even the content gets noise: on a flat sky all gradients are alike, and no stroke forms."""
    random = np.random.default_rng(seed)
    if options.init == "noise":
        noisy = random.normal(start.mean((0, 1)), 25, start.shape)
    elif options.init == "content":
        blots = resize(random.normal(0, 8, (len(start) // 8, start.shape[1] // 8, 3)), size_of(start))
        noisy = start + blots + random.normal(0, 5, (*start.shape[:2], 1))
    else:
        return start
    return cv2.convertScaleAbs(noisy.clip(0))
