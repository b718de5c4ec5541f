"""What stands between the fronts and the library: the models on offer, the limits, and where each request runs."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from stylehub import methods
from stylehub.api import Stylizer
from stylehub.core.method import Category
from stylehub.core.progress import Progress
from stylehub.errors import ModelError, ResourceError, suggest
from stylehub.hub import Model
from stylehub.hub.backbones import DINO, SAM
from stylehub.hub.remote import OnDemand
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read
from stylehub.server import gpu, requests, storage
from stylehub.server.downloads import LACKING, Download, Lacking, Network
from stylehub.server.limits import (
    FRAME_PLACES,
    FRAME_WORKERS,
    GPU_PLACES,
    QUICK_PLACES,
    QUICK_WORKERS,
    SLOW_PLACES,
    SLOW_WORKERS,
    Limits,
)
from stylehub.server.requests import Cost, Request, Result
from stylehub.server.workers import OnStep, Step, WorkerPool

BEARABLE_SECONDS = 180  # on the CPU, for a job that was refused a GPU


class Service:
    def __init__(self, models: Sequence[Model], limits: Limits) -> None:
        self.models = {model.name: model for model in models}
        self.limits = limits
        self.device = "cpu" if gpu.SHARED else None  # for all that does not borrow a GPU
        self.dino, self.sam = Network(DINO, self.device), Network(SAM, self.device)
        self.quick = WorkerPool(QUICK_WORKERS, QUICK_PLACES, limits.job_seconds)
        self.slow = WorkerPool(SLOW_WORKERS, SLOW_PLACES, limits.job_seconds)
        self.live = WorkerPool(FRAME_WORKERS, FRAME_PLACES, limits.job_seconds)
        self.download = cache(Download)
        # No line forms here: the visitor's token for the GPU would expire in it.
        self._borrowing = WorkerPool(GPU_PLACES, GPU_PLACES, limits.job_seconds)

    def close(self) -> None:
        for pool in (self._borrowing, self.live, self.slow, self.quick):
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
        names = [method.name for kind in categories for method in methods.ranked(kind) if method.takes == "model"]
        suited = [one for one in self.models.values() if (one.card.input != "photo") == drawn]
        return [one for name in names for one in suited if one.method == name]

    def picture(self, value: Any, role: str) -> Picture:
        """Decode the value of a file input, or a data URL."""
        inline = isinstance(value, str) and value.startswith("data:")
        source = storage.from_data_url(value, role) if inline else storage.uploaded(value, role)
        return read(source, role, self.limits.pixels)

    async def when_ready[T](self, work: Callable[[Progress], T], on_step: OnStep) -> T:
        """Give work to a quick worker, and again after any download that it turns out to lack."""
        try:
            return await self.quick.run(work, on_step)
        except Lacking as lacking:
            on_step(Step())
            await asyncio.gather(*(one.wait(self.limits.job_seconds) for one in lacking.downloads))
            return await self.quick.run(work, on_step)

    def paint_here(self, request: Request) -> Picture:
        """On the caller's worker. A shared GPU takes longer to borrow than a small picture to paint."""
        return next(requests.paint([self.feasible(self._unborrowed(request))], lambda *_: None)).picture

    def _unborrowed(self, request: Request) -> Request:
        return request.on_cpu() if gpu.SHARED else request

    async def paint[T](
        self, take: Callable[[], Request], deliver: Callable[[Request, Result], T], on_step: OnStep = lambda step: None
    ) -> T:
        return (await self.paint_all(lambda: [take()], deliver, on_step))[0]

    async def paint_all[T](
        self, take: Callable[[], list[Request]], deliver: Callable[[Request, Result], T], on_step: OnStep
    ) -> list[T]:
        """Take requests, run them together where they need to run, and deliver each result as it comes.

        All are checked by a quick worker, so that a bad one fails at once. Slow ones are then taken afresh, so that
        they hold no decoded pictures while they wait.
        """
        delivered: list[T] = []

        def feasible() -> list[Request]:
            return [self.feasible(request) for request in take()]

        def run(taken: list[Request], progress: Progress, gpu_seconds: int = 0, note: str = "") -> None:
            left = [one if gpu_seconds else self._unborrowed(one) for one in taken[len(delivered) :]]
            if gpu_seconds:  # so that no GPU is held while weights are converted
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

        costs, note = await self.when_ready(check, on_step), ""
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

    def feasible(self, request: Request) -> Request:
        """Raises `Lacking`. Until DINO is here portraits are left out, since nobody should wait for a default."""
        plan = requests.checked_plan(request.content.size, request.styles, request.params, self.limits)
        if DINO.files[0] in plan.downloads and not self.dino.load():
            if request.exact or not plan.has_portraits:
                raise Lacking("Finding what is in the photo", "Choose another method or other settings.", [self.dino])
            notes = (f"Faces were painted like the rest: keeping them {LACKING}.",)
            return self.feasible(replace(request, params=request.params | {"portrait": 0}, notes=notes))
        for model in (model for model in plan.models if isinstance(model, OnDemand) and not model.ready):
            raise Lacking(model.card.title, "Choose another style.", [self.download(model.remote_weights)])
        if missing := [self.download(file) for file in plan.downloads if not file.cached()]:
            raise Lacking("This method", "Choose another.", missing)
        return request
