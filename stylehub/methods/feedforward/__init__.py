"""What the three trained-generator methods share: one pass through a model's network."""

from stylehub.core.method import Job, Painter, Setup
from stylehub.imaging.picture import Pixels


def prepare(setup: Setup) -> Painter:
    from stylehub import inference

    assert setup.model is not None
    network = setup.model.network(inference.choose(setup.device))

    def paint(job: Job) -> Pixels:
        return network.paint(job.content.rgb, job.seed)

    return paint


def work_size(setup: Setup, size: int) -> int:
    assert setup.model is not None
    return min(size, setup.model.card.work_size or 1024)


def detail(setup: Setup) -> float:
    assert setup.model is not None
    return setup.model.card.detail
