import numpy as np
import pytest
import torch

from stylehub import ResourceError, stylize
from stylehub.hub import vgg

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("model", [None, "udnie", "monet", "facades"])
def test_cuda_paints_what_the_cpu_paints(photo, painting, model):
    on_cpu, on_cuda = (stylize(photo, model or painting, device=device) for device in ("cpu", "cuda"))
    assert difference(on_cpu, on_cuda) < difference(on_cpu, photo) / 4


@pytest.mark.parametrize("method", ["gatys", "mrf"])
def test_optimizing_repeats_exactly(photo, painting, method):
    first, second = (stylize(photo, painting, method=method, steps=8, device="cuda") for _ in range(2))
    assert first.tobytes() == second.tobytes()


@pytest.mark.parametrize("batch", [1, 2])
def test_the_fused_vgg_has_the_plain_gradient(batch):
    start, gradients = torch.rand(batch, 3, 65, 80, generator=torch.Generator().manual_seed(0)), []
    for device in map(torch.device, ("cpu", "cuda")):
        x = start.to(device, copy=True).requires_grad_()
        vgg.load(device)(x, ["relu4_1"])["relu4_1"].float().square().sum().backward()
        gradients.append(x.grad.cpu().flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
    assert gradients[1].norm().item() == pytest.approx(gradients[0].norm().item(), rel=0.05)


def test_running_out_of_memory_is_a_sentence_and_the_next_call_works(photo, painting):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(5e8 / torch.cuda.get_device_properties(0).total_memory)
    try:
        with pytest.raises(ResourceError, match="work_size"):
            stylize(photo, painting, method="gatys", steps=6, work_size=1900, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert stylize(photo, "udnie", device="cuda").size == photo.size
