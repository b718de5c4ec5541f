"""Every classic way to give a photo the look of a picture or a collection, behind one call."""

from stylehub.api import Stylizer, stylize
from stylehub.batch.folders import stylize_folder
from stylehub.batch.video import stylize_video
from stylehub.errors import Cancelled, ModelError, ParameterError, PictureError, ResourceError, StyleHubError
from stylehub.hub import models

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
