"""What the three trained-generator methods share: one pass through a model's network."""

from stylehub.imaging.picture import Pixels
from stylehub.methods.base import Job, Painter, Setup


def prepare(setup: Setup) -> Painter:
    from stylehub import devices

    assert setup.model is not None
    network = setup.model.network(devices.choose(setup.device))

    def paint(job: Job) -> Pixels:
        return network.paint(job.content.rgb, job.seed)

    return paint


def work_size(setup: Setup, size: int) -> int:
    assert setup.model is not None
    return min(size, setup.model.card.work_size or 1024)


def detail(setup: Setup) -> float:
    assert setup.model is not None
    return setup.model.card.detail
