"""Every classic way to give a photo the look of a picture or a collection, behind one call."""

import os

from stylehub.api import Stylizer, stylize
from stylehub.batch.folders import stylize_folder
from stylehub.errors import Cancelled, ModelError, ParameterError, PictureError, ResourceError, StyleHubError
from stylehub.hub import models
from stylehub.video.rendering import stylize_video

# PyTorch reads this as it loads. By default its idle threads spin for so long that, if another program wants a core,
# a picture takes many times longer.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

__all__ = [
    "Cancelled",
    "ModelError",
    "ParameterError",
    "PictureError",
    "ResourceError",
    "StyleHubError",
    "Stylizer",
    "models",
    "stylize",
    "stylize_folder",
    "stylize_video",
]
