"""Gatys, Ecker and Bethge 2016, with the improvements of Novak and Nikulin 2016."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from stylehub.core.method import Painter, Setup
from stylehub.methods.optimize.options import TextureOptions, heeding_likeness, optimizing_method

_GRAM = {
    "steps": 90,
    "style_loss": "gram",
    "style_layers": ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1"),
    "motif_weight": 0,
    "content_loss": "squared",
    "content_layers": ("relu4_2",),
    "content_weight": 0.1,
    "tv_weight": 0.02,
    "learning_rate": 0.035,
}
MOTIF_LAYERS = ("relu3_1", "relu4_1")
DEEP_SIDE = 384  # below it, the motifs stand in for the statistics of 512 channels, which are dear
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
    motif_weight: float = Field(
        1.0, ge=0, le=1000, description="How strongly the style's own shapes are drawn; 0 is statistics alone"
    )

    def _defaults(self) -> dict[str, Any]:
        needs_gram = self.style_loss == "gram" or self.activation_shift or self.chained
        preset = self.presets.get(self.preset, _GRAM if needs_gram else {})
        if "style_layers" not in self.model_fields_set:
            return preset
        if self.all_layers:
            raise ValueError("all_layers and style_layers both choose the layers. Give only one of them")
        return preset | {"all_layers": False}

    @model_validator(mode="after")
    def _check_switches(self) -> Self:
        if self.style_loss != "gram" and (self.activation_shift or self.chained):
            raise ValueError("activation_shift and chained change Gram matrices. Use style_loss='gram' with them")
        if self.chained and not self.all_layers and len(self.style_layers) < 2:
            raise ValueError("chained correlates neighbouring layers. Give two or more style_layers")
        return self

    @property
    def layers(self) -> set[str]:
        return {*self.style_layers, *(MOTIF_LAYERS if self.motif_weight else ())}


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.optimize import motifs, pyramid, scene, texture

    options = setup.options
    network = pyramid.load_network(options, setup.device)
    if options.all_layers:
        options = options.model_copy(update={"style_layers": tuple(network.names)})

    def terms(side: int) -> list[scene.Term]:
        layers = options.style_layers
        if options.motif_weight and side < DEEP_SIDE:
            layers = tuple(name for name in layers if name < "relu4") or layers
        statistics = texture.Texture(options.model_copy(update={"style_layers": layers}))
        shapes = motifs.Motifs(MOTIF_LAYERS, placed=options.content_weight > 0)
        sized = (scene.sized_style(style, side, options.style_scale) for style in setup.pictures)
        for index, view in enumerate(scene.views(network, sized, options.layers)):
            statistics.add(view)
            if options.motif_weight:
                shapes.add(view, index)
        return [(1, statistics), (options.motif_weight, shapes)]

    return pyramid.painter(options, network, setup.pictures, terms)


METHOD = optimizing_method(
    name="gatys",
    title="Fine painting",
    summary="Repaints the photo step by step until its strokes match the picture's. Slower, and close to the photo.",
    paper="Gatys, Ecker and Bethge 2016; Novak and Nikulin 2016",
    rank=20,
    options=GatysOptions,
    prepare=heeding_likeness(prepare),
    mixes_styles=True,
)
