"""What stands between the fronts and the library: the models on offer, the limits, and where each request runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from stylehub import methods
from stylehub.api import Stylizer
from stylehub.core.method import Category
from stylehub.core.progress import Progress
from stylehub.errors import ModelError, ResourceError, suggest
from stylehub.hub import Model
from stylehub.hub.backbones import DINO, SAM
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import gpu, requests, storage
from stylehub.server.limits import GPU_PLACES, QUICK_PLACES, QUICK_WORKERS, SLOW_PLACES, SLOW_WORKERS, Limits
from stylehub.server.networks import LACKING, Network
from stylehub.server.requests import Cost, Request, Result
from stylehub.server.workers import OnStep, Step, WorkerPool

T = TypeVar("T")
BEARABLE_SECONDS = 180  # on the CPU, for a job that was refused a GPU


class _NoNetwork(ModelError):
    """A request cannot do without DINO."""


class Service:
    def __init__(self, models: Sequence[Model], limits: Limits) -> None:
        self.models = {model.name: model for model in models}
        self.limits = limits
        self.device = "cpu" if gpu.SHARED else None  # for all that does not borrow a GPU
        self.dino, self.sam = Network(DINO, self.device), Network(SAM, self.device)
        self.quick = WorkerPool(QUICK_WORKERS, QUICK_PLACES, limits.job_seconds)
        self.slow = WorkerPool(SLOW_WORKERS, SLOW_PLACES, limits.job_seconds)
        # No line forms here: the visitor's token for the GPU would expire in it.
        self._borrowing = WorkerPool(GPU_PLACES, GPU_PLACES, limits.job_seconds)

    def close(self) -> None:
        for pool in (self._borrowing, self.slow, self.quick):
            pool.close()

    def warm_up(self) -> None:
        """For a visitor who has opened the page, where portraits are on."""
        self.dino.load()

    def model(self, name: Any) -> Model:
        if not isinstance(name, str) or name not in self.models:
            raise ModelError(f"This server has no model {name!r:.80}. {suggest(str(name)[:80], self.models)}")
        return self.models[name]

    def models_of(self, *categories: Category, drawn: bool = False) -> list[Model]:
        """The models of these categories that take a photo, or else those that take a drawing."""
        names = [method.name for method in methods.ranked(*categories) if method.takes == "model"]
        return [one for one in self.models.values() if one.method in names and (one.card.input != "photo") == drawn]

    def picture(self, value: Any, role: str) -> Picture:
        """Decode the value of a file input, or a data URL."""
        inline = isinstance(value, str) and value.startswith("data:")
        source = storage.from_data_url(value, role) if inline else storage.uploaded(value, role)
        return read(source, role, self.limits.pixels)

    async def paint(
        self, take: Callable[[], Request], deliver: Callable[[Request, Result], T], on_step: OnStep = lambda step: None
    ) -> T:
        return (await self.paint_all(lambda: [take()], deliver, on_step))[0]

    async def paint_all(
        self, take: Callable[[], list[Request]], deliver: Callable[[Request, Result], T], on_step: OnStep
    ) -> list[T]:
        """Take requests, run them together where they need to run, and deliver each result as it comes.

        All are checked by a quick worker, so that a bad one fails at once. Slow ones are then taken afresh, so that
        they hold no decoded pictures while they wait.
        """
        delivered: list[T] = []

        def feasible() -> list[Request]:
            return [self._feasible(request) for request in take()]

        def run(taken: list[Request], progress: Progress, gpu_seconds: int = 0, note: str = "") -> None:
            left = [one.on_cpu() if gpu.SHARED and not gpu_seconds else one for one in taken[len(delivered) :]]
            if gpu_seconds:  # so that no GPU is held while weights download
                for request in left:
                    Stylizer(request.styles, **request.params).plan.fetch()
            work = partial(requests.paint, left)
            results = gpu.run(work, gpu_seconds, progress) if gpu_seconds else work(progress)
            for request, result in zip(left, results, strict=True):
                delivered.append(deliver(request, result._replace(note=f"{result.note} {note}".strip())))

        def check(progress: Progress) -> list[Cost]:
            taken = feasible()
            costs = [requests.cost_of(request, self.limits) for request in taken]
            if all(cost.quick for cost in costs):
                run(taken, progress)
            return costs

        try:
            costs = await self.quick.run(check, on_step)
        except _NoNetwork:
            on_step(Step())
            await self.dino.downloaded(self.limits.job_seconds)
            costs = await self.quick.run(check, on_step)
        note = ""
        if len(delivered) < len(costs):
            on_step(Step())
        if gpu.SHARED and any(cost.gains_from_gpu for cost in costs):
            cpu_seconds = sum(cost.cpu_seconds for cost in costs)
            seconds = gpu.seconds_for(cpu_seconds)
            try:
                if self._borrowing.is_full:
                    raise gpu.Refused("All of this server's GPUs are in use")
                await self._borrowing.run(lambda progress: run(feasible(), progress, seconds), on_step)
            except gpu.Refused as refusal:
                if cpu_seconds > BEARABLE_SECONDS:
                    raise ResourceError(
                        f"{refusal}, and the job is too long for the CPU. Ask for fewer steps, sign in, or try later."
                    ) from None
                note = f"{refusal}, so this ran on the CPU."
        if len(delivered) < len(costs):
            await self.slow.run(lambda progress: run(feasible(), progress, note=note), on_step)
        return delivered

    def _feasible(self, request: Request) -> Request:
        """Until DINO is here, portraits are left out, since nobody should wait for what is on by default."""

        def needs_dino(one: Request) -> bool:
            plan = requests.checked_plan(one.content.size, one.styles, one.params, self.limits)
            return DINO.files[0] in plan.downloads

        if self.dino.loaded or not needs_dino(request) or self.dino.load():
            return request
        notes = (f"Faces were painted like the rest: keeping them {LACKING}.",)
        plain = replace(request, params=request.params | {"portrait": 0}, notes=notes)
        if request.exact or needs_dino(plain):
            raise _NoNetwork(f"Finding what is in the photo {LACKING}. Choose another method or other settings.")
        return plain
