"""What the server fetches from the Hub. A server that cannot works without, and a stalled Hub holds no worker."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future

from stylehub.errors import ModelError
from stylehub.hub.backbones import Backbone
from stylehub.hub.download import HubFile, reason

HUB_SECONDS = 10  # to wait for the Hub's first answer
LACKING = "needs a download from the Hugging Face Hub, which this server does not have"
_LOADING = threading.Lock()  # transformers cannot be imported by two threads at once


class Download:
    def __init__(self, *files: HubFile) -> None:
        self._files, self._starting = files, threading.Lock()
        self._attempt: Future[None] | None = None

    @property
    def ready(self) -> bool:
        return all(file.cached() for file in self._files)

    def start(self) -> Future[None]:
        """On a thread of its own, so that a stalled one does not delay the server's exit either."""
        with self._starting:
            if self._attempt is None or (self._attempt.done() and not self.ready):
                self._attempt = Future()
                self._attempt.set_running_or_notify_cancel()
                threading.Thread(target=self._fetch, args=[self._attempt], daemon=True).start()
            return self._attempt

    async def wait(self, seconds: float) -> None:
        """Until it has succeeded or failed, or the time is up."""
        await asyncio.wait([asyncio.wrap_future(self.start())], timeout=seconds)

    def _fetch(self, attempt: Future[None]) -> None:
        """Ask once first, since a download takes a minute and more to give up on a Hub that does not answer."""
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        try:
            for file in (file for file in self._files if not file.cached()):
                get_hf_file_metadata(hf_hub_url(file.repo, file.filename, revision=file.revision), timeout=HUB_SECONDS)
                file.fetch()
        except (ModelError, errors.HTTPError, OSError) as error:
            logging.getLogger(__name__).warning("%s is not to be had. %s", self._files[0].repo, reason(error))
        finally:
            attempt.set_result(None)


class Lacking(ModelError):
    """A request can go on once these downloads are there."""

    def __init__(self, subject: str, cure: str, downloads: Sequence[Download]) -> None:
        super().__init__(f"{subject} {LACKING}. {cure}")
        self.downloads = downloads


class Network(Download):
    """A pretrained network that says what is in a photo."""

    def __init__(self, backbone: Backbone, device: str | None) -> None:
        super().__init__(*backbone.files)
        self.backbone, self.loaded, self._device = backbone, False, device

    def load(self) -> bool:
        """Whether it can be used now. This never waits for the Hub: what is missing is fetched for next time."""
        if self.loaded:
            return True
        if not self.ready:
            self.start()
            return False
        from stylehub import inference

        with _LOADING:
            try:
                self.backbone.load(inference.choose_device(self._device))
                self.loaded = True
            except Exception:
                logging.getLogger(__name__).exception("%s cannot be loaded.", self.backbone.repo)
        return self.loaded
