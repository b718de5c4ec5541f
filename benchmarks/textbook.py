"""How soon `gatys` reaches the loss of the textbook run: float32, one scale, 200 steps of PyTorch's L-BFGS.

    python benchmarks/textbook.py [CONTENT STYLE] [--size 512] [--device cpu] [--save FOLDER]

Both minimise the same sum of content, Gram and total-variation losses, and one float32 function scores both.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import EXAMPLES, unit
from torch import Tensor

from stylehub import inference, stylize
from stylehub.hub import vgg
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.methods.gatys import GatysOptions
from stylehub.methods.optimize.pyramid import Objective, style_powers
from stylehub.methods.optimize.scene import Region, Scene, encodable, encode, sized_style, views
from stylehub.methods.optimize.texture import Texture

# Coarse scales paint larger strokes, but this loss is of the full size alone and falls soonest without them.
SETTINGS = {"style_loss": "gram", "scales": 1}
BUDGETS = (30, 40, 50, 65, 80, 100, 130, 170)
Loss = Callable[[Tensor], Tensor]


def float32_loss(content: Picture, style: Picture, device: torch.device) -> Loss:
    network = vgg.read().to(device)
    options = GatysOptions.parse(SETTINGS)
    scene = Scene(encode(network, content.rgb, {*options.layers, *options.content_layers}), [Region(None, [1.0])])
    texture = Texture(options)
    texture.add(*views(network, [sized_style(style, max(content.size), options.style_scale)], options.layers))
    return Objective(options, network, scene, style_powers(options, network, style), [(1, texture)])


def textbook(loss: Loss, start: Tensor, steps: int) -> Tensor:
    pixels = start.contiguous().requires_grad_()
    optimizer = torch.optim.LBFGS([pixels], max_iter=steps, max_eval=steps, tolerance_grad=0, tolerance_change=0)

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        value = 1e6 * loss(pixels)  # at the usual magnitude, or L-BFGS's fixed thresholds would stall it
        value.backward()
        return value.detach()

    optimizer.step(evaluate)
    return pixels.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("content", nargs="?", default=EXAMPLES / "castle.jpg")
    parser.add_argument("style", nargs="?", default=EXAMPLES / "starry-night.jpg")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--save", type=Path, help="folder for the two pictures")
    args = parser.parse_args()

    device, style, content = (
        inference.choose_device(args.device),
        read(args.style),
        read(args.content).fitted(args.size),
    )
    content = content.resized(encodable(content.size))
    params = {"method": "gatys", "device": args.device, "work_size": max(content.size), **SETTINGS}
    stylize(content.rgb, style.rgb, steps=3, **params)
    one_unit, loss = unit(), float32_loss(content, style, device)

    def report(name: str, picture: Picture, seconds: float) -> float:
        value = loss(inference.to_tensor(picture.rgb, device)).item()
        print(f"{name:<18} loss {value:.5f} {seconds:7.1f} s {seconds / one_unit:6.1f} units", flush=True)
        if args.save:
            args.save.mkdir(parents=True, exist_ok=True)
            picture.to_pil().save(args.save / f"{name.split(',')[0]}.png")
        return value

    start = time.perf_counter()
    unclipped = textbook(loss, inference.to_tensor(content.rgb, device), 200)
    picture, allowed = Picture(inference.to_pixels(unclipped)), time.perf_counter() - start
    goals = {
        "the textbook's picture": report("textbook", picture, allowed),
        "its last iterate, before clipping to 0..1": loss(unclipped).item(),
    }
    for steps in BUDGETS:
        start = time.perf_counter()
        result = stylize(content.rgb, style.rgb, steps=steps, **params)
        seconds = time.perf_counter() - start
        value = report(f"gatys, {steps} steps", Picture(np.asarray(result)), seconds)
        for name in [name for name, goal in goals.items() if value <= goal]:
            print(f"  reached the loss of {name} ({goals.pop(name):.5f}) in {seconds / allowed:.3f} of the time")
        if not goals or seconds > allowed / 4:
            break
    for name, goal in goals.items():
        print(f"  did not reach the loss of {name} ({goal:.5f})")


if __name__ == "__main__":
    main()
