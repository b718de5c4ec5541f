"""Li and Wand 2016."""

import functools

from pydantic import Field

from stylehub.core.method import Painter, Setup
from stylehub.methods.optimize import options as shared


class MrfOptions(shared.OptimizeOptions):
    steps: shared.Steps = 72
    content_weight: shared.ContentWeight = 0.55
    tv_weight: shared.TvWeight = 0.3
    content_layers: shared.ContentLayers = ("relu3_2", "relu4_2")
    style_layers: shared.StyleLayers = ("relu3_1", "relu4_1")
    rotations: int = Field(0, ge=0, le=2, description="Turned copies of the style each way, 7.5 degrees apart")
    zooms: int = Field(0, ge=0, le=3, description="Smaller and larger copies of the style each way, 5% apart")
    patch_stride: int = Field(2, ge=1, le=2, description="Distance between matched patches; 1 is softer and slower")
    texture_weight: float = Field(
        1.2, ge=0, le=1000, description="How closely colours and fine grain follow the style; 0 is patches alone"
    )

    @property
    def texture(self) -> shared.TextureOptions:
        """Statistics of the layers below the patches. Without them, colours drift and the picture turns grainy."""
        return shared.TextureOptions.parse({"style_layers": ("relu1_1", "relu2_1"), "style_scale": self.style_scale})

    @property
    def layers(self) -> set[str]:
        return super().layers | set(self.texture.style_layers)


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.mrf import patches
    from stylehub.methods.optimize import pyramid

    options = setup.options
    network = pyramid.load_network(options, setup.device)
    loss = patches.Patches(options, network, setup.pictures[0])
    return functools.partial(pyramid.paint, options=options, network=network, styles=setup.pictures, style_loss=loss)


METHOD = shared.optimizing_method(
    name="mrf",
    title="Patch painting",
    summary="Rebuilds the photo from pieces of the picture, so its motifs stay whole. Best when the two are alike.",
    paper="Li and Wand 2016",
    rank=30,
    options=MrfOptions,
    prepare=prepare,
)
