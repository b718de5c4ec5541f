"""Starting and stopping the app."""

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from concurrent import futures

import gradio as gr
from starlette.middleware import Middleware

from stylehub import heap, hub, stylize
from stylehub.errors import ParameterError, ResourceError, StyleHubError
from stylehub.imaging.reading import read
from stylehub.server import gpu, guards, storage
from stylehub.server.downloads import HUB_SECONDS
from stylehub.server.limits import QUEUE_SIZE, QUICK_PLACES, Limits
from stylehub.server.service import Service
from stylehub.ui import page

SWEEP_SECONDS = 5


def serve(
    host: str | None = None, port: int | None = None, share: bool = False, models: Sequence[str] | None = None
) -> None:
    """Serve the app until the process is interrupted. What is left out comes from Gradio's own variables.

    `models` are the names, folders or hf:// references that visitors may use. The default is the comma-separated
    list in STYLEHUB_MODELS, or else the catalogue.
    """
    heap.share_between_threads()
    service = Service(_offered(models), Limits.from_environment())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the files are deleted then too
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", "1000000")  # or it tabulates every job after each one
    gr.set_static_paths([storage.EXAMPLES, *filter(None, (model.sample for model in service.models.values()))])
    with guards.refusing_addresses(), guards.wrapping_requests(), storage.private_folder(), contextlib.closing(service):
        download = service.dino.start()
        if gpu.SHARED:  # a worker that is forked in the middle of an import would wait for its end for ever
            _warm_up()
            futures.wait([download], HUB_SECONDS)
            service.warm_up()
        app, looks = page.build(service)
        app.queue(max_size=QUEUE_SIZE, default_concurrency_limit=QUICK_PLACES)
        try:
            app.launch(
                server_name=host,
                server_port=port,
                share=share or None,
                max_file_size=round(service.limits.upload_mb * 1e6),
                max_threads=QUICK_PLACES,
                state_session_capacity=500,
                app_kwargs={"middleware": [Middleware(guards.BodyLimit), Middleware(guards.CancelOne)]},
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                prevent_thread_lock=True,
                **looks,
            )
        except OSError as error:
            raise ResourceError(f"The app cannot listen there. Choose another host or port. {error}") from None
        with contextlib.suppress(KeyboardInterrupt):
            _warm_up()
            _keep_tidy(app, service.limits)
        app.close(verbose=False)


def _offered(references: Sequence[str] | None) -> list[hub.Model]:
    listed = references or [name.strip() for name in os.environ.get("STYLEHUB_MODELS", "").split(",") if name.strip()]
    models = [hub.resolve(reference) for reference in dict.fromkeys(listed)] or hub.models()
    names = [model.name for model in models]
    for name in {name for name in names if names.count(name) > 1}:
        raise ParameterError(f"Two of the models to offer are called {name!r}. Rename one of their folders.")
    return models


def _keep_tidy(app: gr.Blocks, limits: Limits) -> None:
    while app.is_running:
        deleted = storage.sweep(limits.disk_mb * 1e6, limits.keep_minutes * 60)
        for remembered in app.temp_file_sets:
            remembered -= deleted
        time.sleep(SWEEP_SECONDS)


def _warm_up() -> None:
    """Load PyTorch and the default method while the first visitor is still choosing pictures."""
    picture = read(storage.EXAMPLES / "starry-night.jpg").fitted(64)
    with contextlib.suppress(StyleHubError):  # the first job will say what is wrong
        stylize(picture, picture, device="cpu")
