"""What stands between the fronts and the library: the models on offer, the limits and the lanes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from stylehub.api import Progress
from stylehub.errors import ModelError, suggest
from stylehub.hub import Model
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import gpu, storage
from stylehub.server.limits import QUICK_PLACES, QUICK_WORKERS, SLOW_PLACES, SLOW_WORKERS, Limits
from stylehub.server.requests import Request, appraise, fetched
from stylehub.server.workers import Report, Step, WorkerPool

T = TypeVar("T")


class Service:
    def __init__(self, models: Sequence[Model], limits: Limits) -> None:
        self.models = {model.name: model for model in models}
        self.limits = limits
        self.quick = WorkerPool(QUICK_WORKERS, QUICK_PLACES, limits.job_seconds)
        self.slow = WorkerPool(SLOW_WORKERS, SLOW_PLACES, limits.job_seconds)

    def close(self) -> None:
        self.slow.close()
        self.quick.close()

    def model(self, name: Any) -> Model:
        if not isinstance(name, str) or name not in self.models:
            raise ModelError(f"This server has no model {name!r:.80}. {suggest(str(name)[:80], self.models)}")
        return self.models[name]

    def models_of(self, *methods: str, drawn: bool = False) -> list[Model]:
        """The models of these methods that take a photo, or else those that take a drawing."""
        models = self.models.values()
        return [model for model in models if model.method in methods and (model.card.input != "photo") == drawn]

    def picture(self, value: Any, role: str) -> Picture:
        """Decode the value of a file input, or a data URL."""
        inline = isinstance(value, str) and value.startswith("data:")
        source = storage.from_data_url(value, role) if inline else storage.uploaded(value, role)
        return read(source, role, self.limits.pixels)

    async def paint(
        self,
        take: Callable[[], Request],
        deliver: Callable[[Request, Picture, float], T],
        report: Report = lambda step: None,
    ) -> T:
        """Take an order, run it in the lane that it needs, and deliver the result.

        Every order is checked in the quick lane, so that a bad one fails at once. A slow one is then taken afresh,
        so that it holds no decoded pictures while it waits.
        """

        def attempt(progress: Progress, may_be_slow: bool) -> list[T]:
            order = take()
            cost = appraise(order.content.size, order.styles, order.params, self.limits)
            if cost.slow and not may_be_slow:
                return []
            order = Request(order.content, *fetched(order.styles, order.params), order.name)
            return [deliver(order, *run(order, cost.gpu_seconds, progress))]

        done = await self.quick.run(lambda progress: attempt(progress, False), report)
        if not done:
            report(Step())
            done = await self.slow.run(lambda progress: attempt(progress, True), report)
        return done[0]


def run(work: Callable[[Progress], T], gpu_seconds: int, progress: Progress) -> T:
    return gpu.run(work, gpu_seconds, progress) if gpu_seconds else work(progress)
