"""Gatys, Ecker and Bethge 2016, with the improvements of Novak and Nikulin 2016."""

import functools
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from stylehub.core.method import Method, Painter, Setup
from stylehub.methods.optimize.options import MAX_WORK_PIXELS, DescentOptions, Recipe, StyleLoss, work_size

_GRAM = Recipe(steps=90, style_loss="gram", content_weight=0.1, tv_weight=0.02)
PRESETS = {
    "default": Recipe(steps=64, content_layers=("relu2_2", "relu4_2"), content_weight=0.31, tv_weight=0.1),
    "original": replace(_GRAM, steps=300, scales=1, optimizer="lbfgs", init="noise", tv_weight=0),
    "improved": replace(
        _GRAM,
        steps=120,
        content_weight=0.03,
        optimizer="lbfgs",
        tv_weight=0.085,
        all_layers=True,
        geometric_weights=True,
        activation_shift=True,
        chained=True,
    ),
}


class GatysOptions(DescentOptions):
    preset: Literal["default", "original", "improved"] = Field(
        "default", description="The best picture soonest, Gatys's paper, or Novak and Nikulin's; sets the rest"
    )
    style_loss: StyleLoss | None = Field(None, description="Compare means and covariances, or Gram matrices")
    all_layers: bool | None = Field(None, description="Take the style from every convolution")
    geometric_weights: bool | None = Field(
        None, description="Halve the style's weight with each layer of depth, and double the content's"
    )
    activation_shift: bool | None = Field(None, description="Shift activations by -1 in the Gram matrices")
    chained: bool | None = Field(None, description="Correlate each style layer with the next, not with itself")
    shrink_masks: bool = Field(False, description="Leave each region's rim out of its statistics, so styles mix less")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        recipe = self.recipe()
        if recipe.style_loss != "gram" and (recipe.activation_shift or recipe.chained):
            raise ValueError("activation_shift and chained change Gram matrices. Use style_loss='gram' with them")
        if self.all_layers and self.style_layers:
            raise ValueError("all_layers and style_layers both choose the layers. Give only one of them")
        if recipe.chained and not recipe.all_layers and len(recipe.style_layers) < 2:
            raise ValueError("chained correlates neighbouring layers. Give two or more style_layers")
        return self

    def recipe(self) -> Recipe:
        gram = self.style_loss == "gram" or self.activation_shift or self.chained
        defaults = _GRAM if gram and self.preset == "default" else PRESETS[self.preset]
        return self.over(replace(defaults, all_layers=False) if self.style_layers else defaults)


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.optimize import pyramid, texture

    recipe = setup.options.recipe()
    network = pyramid.load_network(recipe, setup.device)
    if recipe.all_layers:
        recipe = replace(recipe, style_layers=tuple(network.names))
    loss = texture.Texture(recipe, network, setup.pictures)
    return functools.partial(pyramid.paint, plan=recipe, network=network, styles=setup.pictures, style_loss=loss)


METHOD = Method(
    name="gatys",
    title="Fine painting",
    summary="Repaints the photo step by step until its strokes match the picture's. Slower, and the finest.",
    paper="Gatys, Ecker and Bethge 2016; Novak and Nikulin 2016",
    takes="picture",
    options=GatysOptions,
    prepare=prepare,
    work_size=work_size,
    max_work_pixels=MAX_WORK_PIXELS,
    mixes_styles=True,
    detail=lambda setup: 0.25,
    neural=True,
    slow=True,
)
