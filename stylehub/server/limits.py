"""How much visitors may ask of the server."""

import os
from typing import Self

from pydantic import Field

from stylehub.core.params import Options

MAX_STYLES = 4
QUICK_WORKERS, QUICK_PLACES = 2, 32
SLOW_WORKERS, SLOW_PLACES = 1, 16  # places count the running and the waiting
GPU_PLACES = 4  # on ZeroGPU
FRAME_WORKERS, FRAME_PLACES = 2, 8  # a camera has two frames under way
QUEUE_SIZE = 128


class Limits(Options):
    """The operator sets each as a variable: STYLEHUB_MEGAPIXELS, and so on."""

    upload_mb: float = Field(100, gt=0, description="Size of one uploaded file")
    megapixels: float = Field(65, gt=0, description="Size of a picture, coming or going")
    slow_megapixels: float = Field(2.1, gt=0, description="Size at which a slow method may work")
    video_frames: int = Field(1800, gt=0, description="Length of a video")
    job_seconds: float = Field(600, gt=0, description="Time after which a running job is stopped")
    disk_mb: float = Field(2000, gt=0, description="Room for uploads and results; past it the oldest go")
    keep_minutes: float = Field(60, gt=0, description="Age at which uploads and results are deleted")

    @classmethod
    def from_environment(cls) -> Self:
        variables = {name: f"STYLEHUB_{name.upper()}" for name in cls.model_fields}
        return cls.parse({name: os.environ[variable] for name, variable in variables.items() if variable in os.environ})

    @property
    def pixels(self) -> int:
        return round(self.megapixels * 1e6)
