"""The pretrained networks that say what is in a photo. A server that cannot download them works without."""

import asyncio
import logging
import threading
from concurrent.futures import Future

from stylehub.errors import ModelError
from stylehub.hub.backbones import Backbone
from stylehub.hub.download import reason

HUB_SECONDS = 10  # to wait for the Hub's first answer
LACKING = "needs a download from the Hugging Face Hub, which this server does not have"
_LOADING = threading.Lock()  # transformers cannot be imported by two threads at once


class Network:
    def __init__(self, backbone: Backbone, device: str | None) -> None:
        self.backbone, self.loaded = backbone, False
        self._device, self._starting = device, threading.Lock()
        self._download: Future[None] | None = None

    def start_download(self) -> Future[None]:
        """On a thread of its own, so that a stalled one holds neither a worker nor the server's exit."""
        with self._starting:
            if self._download is None or (self._download.done() and not self.backbone.ready):
                self._download = Future()
                self._download.set_running_or_notify_cancel()
                threading.Thread(target=self._fetch, args=[self._download], daemon=True).start()
            return self._download

    async def downloaded(self, seconds: float) -> None:
        """Wait until the download has succeeded or failed, or the time is up."""
        await asyncio.wait([asyncio.wrap_future(self.start_download())], timeout=seconds)

    def load(self) -> bool:
        """Whether it can be used now. This never waits for the Hub: what is missing is fetched for next time."""
        if self.loaded:
            return True
        if not self.backbone.ready:
            self.start_download()
            return False
        from stylehub import inference

        with _LOADING:
            try:
                self.backbone.load(inference.choose_device(self._device))
                self.loaded = True
            except Exception:
                logging.getLogger(__name__).exception("%s cannot be loaded.", self.backbone.repo)
        return self.loaded

    def _fetch(self, download: Future[None]) -> None:
        """Ask once first, since a download takes a minute and more to give up on a Hub that does not answer."""
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        try:
            for file in (file for file in self.backbone.files if not file.cached()):
                get_hf_file_metadata(hf_hub_url(file.repo, file.filename, revision=file.revision), timeout=HUB_SECONDS)
                file.fetch()
        except (ModelError, errors.HTTPError, OSError) as error:
            logging.getLogger(__name__).warning("%s is not to be had. %s", self.backbone.repo, reason(error))
        finally:
            download.set_result(None)
