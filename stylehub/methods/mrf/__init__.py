"""Li and Wand 2016."""

import functools

from pydantic import Field

from stylehub.core.method import Method, Painter, Setup
from stylehub.methods.optimize.options import MAX_WORK_PIXELS, DescentOptions, PatchPlan, work_size

DEFAULTS = PatchPlan(steps=72, content_layers=("relu3_2", "relu4_2"), content_weight=0.55, tv_weight=0.3)


class MrfOptions(DescentOptions):
    rotations: int = Field(0, ge=0, le=2, description="Turned copies of the style each way, 7.5 degrees apart")
    zooms: int = Field(0, ge=0, le=3, description="Smaller and larger copies of the style each way, 5% apart")
    patch_stride: int = Field(2, ge=1, le=2, description="Distance between matched patches; 1 is softer and slower")
    texture_weight: float | None = Field(
        None, ge=0, le=1000, description="How closely colours and fine grain follow the style; 0 is patches alone"
    )


def prepare(setup: Setup) -> Painter:
    from stylehub.methods.mrf import patches
    from stylehub.methods.optimize import pyramid

    plan = setup.options.over(DEFAULTS)
    network = pyramid.load_network(plan, setup.device)
    loss = patches.Patches(plan, network, setup.pictures[0])
    return functools.partial(pyramid.paint, plan=plan, network=network, styles=setup.pictures, style_loss=loss)


METHOD = Method(
    name="mrf",
    title="Patch painting",
    summary="Rebuilds the photo from pieces of the picture, so its motifs stay whole. Best when the two are alike.",
    paper="Li and Wand 2016",
    takes="picture",
    options=MrfOptions,
    prepare=prepare,
    work_size=work_size,
    max_work_pixels=MAX_WORK_PIXELS,
    detail=lambda setup: 0.25,
    neural=True,
    slow=True,
)
