"""Li and Wand 2016, and the hypercolumns of Kolkin et al. 2022."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import cv2
from pydantic import Field

from stylehub.core.method import Painter, Setup
from stylehub.imaging.picture import Picture, Pixels, size_of
from stylehub.methods.optimize import options as shared

ZOOM_STEP, TURN_STEP = 0.05, 7.5  # Li and Wand's: a twentieth of the size, and degrees


class MrfOptions(shared.OptimizeOptions):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "patches": {
            "matching": "patches",
            "steps": 72,
            "tv_weight": 0.3,
            "content_weight": 0.55,
            "content_loss": "squared",
            "content_layers": ("relu3_2", "relu4_2"),
            "style_layers": ("relu3_1", "relu4_1"),
            "texture_weight": 1.2,
            "learning_rate": 0.035,
        }
    }
    matching: Literal["hypercolumns", "patches"] = Field(
        "hypercolumns", description="Match all layers at one place, or Li and Wand's 3x3 patches; sets the rest"
    )
    steps: shared.Steps = 52
    content_weight: shared.ContentWeight = 0.23
    tv_weight: shared.TvWeight = 0.5
    style_layers: shared.StyleLayers = ("relu2_1", "relu3_1", "relu3_3", "relu4_1")
    learning_rate: shared.LearningRate = 0.085
    rotations: int = Field(0, ge=0, le=2, description="Turned copies of the style each way, 7.5 degrees apart")
    zooms: int = Field(0, ge=0, le=3, description="Smaller and larger copies of the style each way, 5% apart")
    patch_stride: int = Field(
        2, ge=1, le=2, description="Distance between matched patches; 1 is softer and slower. Selects patches"
    )
    texture_weight: float = Field(
        0.4, ge=0, le=1000, description="How closely colours and fine grain follow the style; 0 is matching alone"
    )

    def _defaults(self) -> dict[str, Any]:
        if "patch_stride" in self.model_fields_set and "matching" not in self.model_fields_set:
            return self.presets["patches"]
        return self.presets.get(self.matching, {})

    @property
    def texture(self) -> shared.TextureOptions:
        """Statistics of the layers below the matches. Without them, colours drift and the picture turns grainy."""
        return shared.TextureOptions.parse({"style_layers": ("relu1_1", "relu2_1")})

    @property
    def layers(self) -> set[str]:
        return super().layers | set(self.texture.style_layers)


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.mrf import patches
    from stylehub.methods.optimize import motifs, pyramid, scene, texture

    options = setup.options
    network = pyramid.load_network(options, setup.device)

    def terms(side: int) -> list[scene.Term]:
        copies = list(zip(*(_copies(style, side, options) for style in setup.pictures), strict=True))
        statistics = texture.Texture(options.texture)
        matches = (
            patches.Patches(options.style_layers, options.patch_stride, len(copies))
            if options.matching == "patches"
            else motifs.Motifs(options.style_layers, placed=options.content_weight > 0)
        )
        for copy in copies:
            for index, view in enumerate(scene.views(network, copy, options.layers)):
                matches.add(view, index)
                if copy is copies[0]:
                    statistics.add(view)
        return [(1, matches), (options.texture_weight, statistics)]

    return pyramid.painter(options, network, setup.pictures, terms)


def _copies(style: Picture, side: int, options: MrfOptions) -> Iterator[Picture]:
    """The style as it is, and then turned and scaled."""
    from stylehub.methods.optimize.scene import sized_style

    zooms, turns = (sorted(range(-most, most + 1), key=abs) for most in (options.zooms, options.rotations))
    for zoom in zooms:
        sized = sized_style(style, side, options.style_scale * (1 + ZOOM_STEP * zoom))
        for turn in turns:
            alpha = None if sized.alpha is None else _turned(sized.alpha, turn * TURN_STEP)
            yield Picture(_turned(sized.rgb, turn * TURN_STEP), alpha)


def _turned(pixels: Pixels, degrees: float) -> Pixels:
    width, height = size_of(pixels)
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


METHOD = shared.optimizing_method(
    name="mrf",
    title="Patch painting",
    summary="Rebuilds the photo from the picture's own strokes, so its motifs stay whole. Slowest, and the finest.",
    paper="Li and Wand 2016; Kolkin et al. 2022",
    rank=30,
    options=MrfOptions,
    prepare=shared.heeding_likeness(prepare),
)
