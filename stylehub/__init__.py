"""Every classic way to give a photo the look of a picture or a collection, behind one call."""

import importlib
import os
from types import ModuleType

from stylehub.api import Stylizer, export, fit_look, load, load_vgg, score, select, stylize, synthesize
from stylehub.batch.folders import stylize_folder
from stylehub.batch.single import stylize_file
from stylehub.errors import Cancelled, ModelError, ParameterError, PictureError, ResourceError, StyleHubError
from stylehub.hub import models
from stylehub.imaging.look import Look
from stylehub.video import stylize_video

# PyTorch reads this as it loads. By default its idle threads spin for so long that, if another program wants a core,
# a picture takes many times longer.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

__all__ = [
    "Cancelled",
    "Look",
    "ModelError",
    "ParameterError",
    "PictureError",
    "ResourceError",
    "StyleHubError",
    "Stylizer",
    "export",
    "fit_look",
    "load",
    "load_vgg",
    "models",
    "score",
    "select",
    "stylize",
    "stylize_file",
    "stylize_folder",
    "stylize_video",
    "synthesize",
]


def __getattr__(name: str) -> ModuleType:
    """`stylehub.losses` loads PyTorch, so it waits until it is wanted."""
    if name == "losses":
        return importlib.import_module("stylehub.losses")
    raise AttributeError(f"module 'stylehub' has no attribute {name!r}")
