"""The app under the real `spaces` package, on a machine with no GPU.

The worker's attaching to a GPU is left out, seed 13 fails as a full GPU does, and the slow methods work small.
"""

from dataclasses import replace

import spaces.zero.torch
import torch

from stylehub import methods
from stylehub.ui import serve

GATYS = methods.get("gatys")


def prepare(setup):
    def paint(job):
        if job.seed == 13:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 GiB")
        return GATYS.prepare(setup)(job)

    return paint


methods.register(replace(GATYS, prepare=prepare, work_size=lambda setup, size: min(size, 160)))
methods.register(replace(methods.get("mrf"), work_size=lambda setup, size: min(size, 160)))
spaces.zero.torch.init = spaces.zero.torch.move = lambda *args, **kwargs: None
serve()
