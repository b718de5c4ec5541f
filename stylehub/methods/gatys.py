"""Gatys, Ecker and Bethge 2016, with the improvements of Novak and Nikulin 2016."""

import functools
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from stylehub.core.method import Painter, Setup
from stylehub.methods.optimize.options import TextureOptions, optimizing_method

_GRAM = {"steps": 90, "style_loss": "gram", "content_layers": ("relu4_2",), "content_weight": 0.1, "tv_weight": 0.02}
_SWITCHES = dict.fromkeys(["all_layers", "geometric_weights", "activation_shift", "chained"], True)


class GatysOptions(TextureOptions):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        # Unlike the paper, this keeps VGG-16 and max pooling, the network and the pooling for which the weights at
        # hand were trained. `network="vgg19"` gives the paper's depth.
        "original": _GRAM | {"steps": 300, "scales": 1, "optimizer": "lbfgs", "init": "noise", "tv_weight": 0},
        "improved": _GRAM
        | {"steps": 120, "content_weight": 0.03, "optimizer": "lbfgs", "tv_weight": 0.085}
        | _SWITCHES,
    }
    preset: Literal["default", "original", "improved"] = Field(
        "default", description="The best picture soonest, Gatys's paper, or Novak and Nikulin's; sets the rest"
    )
    all_layers: bool = Field(False, description="Take the style from every convolution")

    @model_validator(mode="after")
    def _with_preset(self) -> Self:
        given = self.model_fields_set
        if "style_layers" in given and self.all_layers:
            raise ValueError("all_layers and style_layers both choose the layers. Give only one of them")
        needs_gram = self.style_loss == "gram" or self.activation_shift or self.chained
        preset = self.presets.get(self.preset, _GRAM if needs_gram else {})
        settled = given | ({"all_layers"} if "style_layers" in given else set())
        vars(self).update({name: value for name, value in preset.items() if name not in settled})
        if self.style_loss != "gram" and (self.activation_shift or self.chained):
            raise ValueError("activation_shift and chained change Gram matrices. Use style_loss='gram' with them")
        if self.chained and not self.all_layers and len(self.style_layers) < 2:
            raise ValueError("chained correlates neighbouring layers. Give two or more style_layers")
        return self


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.optimize import pyramid, texture

    options = setup.options
    network = pyramid.load_network(options, setup.device)
    if options.all_layers:
        options = options.model_copy(update={"style_layers": tuple(network.names)})
    loss = texture.Texture(options, network, setup.pictures)
    return functools.partial(pyramid.paint, options=options, network=network, styles=setup.pictures, style_loss=loss)


METHOD = optimizing_method(
    name="gatys",
    title="Fine painting",
    summary="Repaints the photo step by step until its strokes match the picture's. Slower, and the finest.",
    paper="Gatys, Ecker and Bethge 2016; Novak and Nikulin 2016",
    rank=20,
    options=GatysOptions,
    prepare=prepare,
    mixes_styles=True,
)
