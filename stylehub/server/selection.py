"""Finding things in visitors' photos, for a page that asks again and again until its answer is ready.

The slow step is short enough for the quick pool. It borrows no GPU, which would spend a visitor's quota on it.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stylehub.errors import ModelError
from stylehub.hub.backbones import DINO, SAM, Backbone
from stylehub.imaging.picture import Picture, Pixels
from stylehub.imaging.reading import read
from stylehub.regions import Name
from stylehub.server import storage
from stylehub.server.downloads import LACKING, Network
from stylehub.server.limits import QUICK_PLACES
from stylehub.server.service import Service
from stylehub.server.workers import STEP_INTERVAL, OnStep, Step

if TYPE_CHECKING:
    from stylehub.regions.clicks import Embedding, Point


class Pending(Exception):
    """The answer is not ready. The work goes on, and the same question will get it later."""

    def __init__(self, doing: str, share: float) -> None:
        self.doing, self.share = doing, share


class _Once[T]:
    """A job that starts when first needed, and whose result is kept. One that failed starts afresh."""

    def __init__(self, job: Callable[[OnStep], Awaitable[T]]) -> None:
        self._job, self._step = job, Step()
        self._task: asyncio.Future[T] | None = None

    async def get(self, doing: str) -> T:
        task = self._task = self._task or asyncio.ensure_future(self._job(self._on_step))
        if not (await asyncio.wait([task], timeout=STEP_INTERVAL / 2))[0]:
            raise Pending(doing, self._step.done / max(self._step.total, 1))
        if task.exception():
            self._task, self._step = None, Step()
        return task.result()

    def _on_step(self, step: Step) -> None:
        self._step = step


class _Photo:
    """What is kept of an upload between clicks: about 4 MB, and 1 MB for each region."""

    def __init__(self, service: Service, side: int, path: Path) -> None:
        def decode(_: Any) -> Picture:
            return read(path, "photo", service.limits.pixels).fitted(side).filled()

        async def embed(on_step: OnStep) -> "Embedding":
            from stylehub.regions import clicks

            rgb = (await self.picture.get("")).rgb
            return await service.quick.run(functools.partial(clicks.embed, rgb, service.device), on_step)

        async def find(name: Name, _: OnStep) -> Pixels:
            from stylehub.regions import named

            picture = await self.picture.get("")
            return await service.quick.run(lambda _: named.find(picture, name, service.device))

        self.picture = _Once(lambda _: service.quick.run(decode))
        self.embedding = _Once(embed)
        self.regions = {name: _Once(functools.partial(find, name)) for name in Name}


class Selector:
    """Gives masks whose long side is `side`, or raises `Pending`. `photo` is the value of a file input."""

    def __init__(self, service: Service, side: int) -> None:
        self._service = service
        # By the upload's path, which holds the hash of its bytes: only who has a photo can ask about it.
        self._photos = functools.lru_cache(QUICK_PLACES)(functools.partial(_Photo, service, side))
        self._networks = {
            one.backbone: _Once(functools.partial(self._load, one)) for one in (service.sam, service.dino)
        }

    async def thing_at(self, photo: Any, point: "Point", avoid: Sequence["Point"]) -> Pixels:
        kept, picture = await self._prepare(photo, SAM)
        embedding = await kept.embedding.get("Looking at the photo…")
        from stylehub.regions import clicks

        return await self._service.quick.run(lambda _: clicks.thing_at(embedding, picture.rgb, point, avoid))

    async def region(self, photo: Any, name: Name) -> Pixels:
        kept, _ = await self._prepare(photo, DINO)
        return await kept.regions[name].get("Looking at the photo…")

    async def _prepare(self, photo: Any, backbone: Backbone) -> tuple[_Photo, Picture]:
        kept = self._photos(storage.uploaded(photo, "photo"))
        await self._networks[backbone].get("Getting ready…" if backbone.ready else "Downloading a network, once…")
        return kept, await kept.picture.get("Reading the photo…")

    async def _load(self, network: Network, _: OnStep) -> None:
        await network.wait(self._service.limits.job_seconds)
        if not (network.ready and await self._service.quick.run(lambda _: network.load())):
            raise ModelError(f"Selecting {LACKING}. The brush still works.")
