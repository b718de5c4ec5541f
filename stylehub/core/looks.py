"""The method that runs a look. It has no name to choose it by: a look as the style is enough."""

from stylehub.core.method import Method, Painter, Setup


def _prepare(setup: Setup) -> Painter:
    look = setup.look
    assert look is not None
    return lambda job: look.apply(job.content.rgb)


METHOD = Method(
    name="look",
    title="Look",
    summary="Maps every colour by a fixed table.",
    paper="",
    category="colour",
    prepare=_prepare,
    keeps_depth=True,
    cpu_seconds=lambda setup, megapixels: 0.01 * megapixels,
    detail=lambda setup: 1.0,
)
