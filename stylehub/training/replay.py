"""Running a training step as a CUDA graph. A step is thousands of small kernels, and launching them one by one
takes several times as long as running them."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

Update = Callable[[list[Tensor], Hashable], None]
_EAGER_STEPS = 3  # libraries and optimizers set themselves up in these, which a graph cannot record


class Replay:
    """Calls `update(inputs, kind)`, which must not read from the GPU and must keep its results in place."""

    def __init__(self, update: Update, device: torch.device) -> None:
        self._update, self._device = update, device
        self.stream = torch.cuda.Stream(device)
        self._inputs: list[Tensor] = []
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self._calls: Counter[Hashable] = Counter()

    def wait(self) -> None:
        self.stream.synchronize()

    def __call__(self, inputs: list[Tensor], kind: Hashable) -> None:
        self.wait()
        self._inputs = self._inputs or [torch.empty_like(tensor, device=self._device) for tensor in inputs]
        self.stream.wait_stream(torch.cuda.current_stream())
        self._calls[kind] += 1
        with torch.cuda.stream(self.stream):
            for fixed, tensor in zip(self._inputs, inputs, strict=True):
                fixed.copy_(tensor.pin_memory(), non_blocking=True)
            if self._calls[kind] <= _EAGER_STEPS:
                self._update(self._inputs, kind)
                return
            if kind not in self._graphs:
                self._graphs[kind] = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graphs[kind], stream=self.stream, capture_error_mode="thread_local"):
                    self._update(self._inputs, kind)
            self._graphs[kind].replay()
