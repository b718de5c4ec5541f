"""Models as PyTorch modules and ONNX files, and the public losses and scores."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from torchmetrics.functional.image import lpips

import stylehub
from stylehub import ModelError, ParameterError, PictureError, cli, losses, stylize
from stylehub.inference import to_tensor

EXAMPLES = Path(stylehub.__file__).parent / "examples"
CASTLE, STARRY = (Image.open(EXAMPLES / f"{name}.jpg") for name in ("castle", "starry-night"))
GENERATORS = [model.name for model in stylehub.models() if model.bundled and model.method != "wct"]
SIZES = [(97, 64), (333, 500), (900, 601)]  # the last two take two passes in a collection's painter


def batch(*pictures):
    return torch.cat([to_tensor(np.array(picture)) for picture in pictures]).contiguous()


def psnr(one, other):
    return -10 * np.log10(np.mean(np.square(np.asarray(one) - np.asarray(other))) + 1e-12)


@pytest.mark.parametrize("name", GENERATORS)
@torch.no_grad()
def test_a_module_paints_what_the_call_paints(name):
    net = stylehub.load(name)
    for size in SIZES[::2]:
        picture = CASTLE.resize(size)
        assert psnr(net(batch(picture)), batch(stylize(picture, name, work_size=max(size)))) > 35


@pytest.mark.parametrize("size", SIZES[::2])
@torch.no_grad()
def test_the_wct_module_paints_what_the_call_paints(size):
    contents, styles = (
        [CASTLE.resize(size), STARRY.resize(size)],
        [STARRY.resize((300, 200)), CASTLE.resize((300, 200))],
    )
    results = stylehub.load("wct")(batch(*contents), batch(*styles))
    for result, content, style in zip(results, contents, styles, strict=True):
        assert psnr(result, batch(stylize(content, style))[0]) > 28


@pytest.mark.parametrize("name", ["udnie", "monet", "ukiyoe", "winter", "facades", "sketch", "wct"])
@pytest.mark.parametrize("size", [(1, 1), (35, 20), (650, 400)])
def test_a_module_takes_batches_of_any_size_and_has_a_gradient(name, size):
    net, x = stylehub.load(name), batch(CASTLE.resize(size), STARRY.resize(size)).requires_grad_()
    style = [batch(STARRY.resize((80, 60)))] * (name == "wct")
    result = net(x, *style)
    assert result.shape == x.shape and 0 <= result.min() <= result.max() <= 1
    assert psnr(result[1:].detach(), net(x[1:], *style).detach()) > 45
    result.square().sum().backward()
    assert x.grad.isfinite().all() and (x.grad.any() or size == (1, 1))


def test_a_module_is_the_callers_own():
    x, before = batch(CASTLE.resize((48, 32))), stylize(CASTLE, "udnie", size=48)
    net = stylehub.load("udnie")
    expected = net(x).detach()
    assert psnr(net.to(torch.float64)(x.double()).detach(), expected) > 60
    net.requires_grad_(False).network.picture.weight.zero_()
    assert stylize(CASTLE, "udnie", size=48) == before
    with pytest.raises(PictureError, match="batch, 3, height, width"):
        net(x[0])


@pytest.mark.parametrize("name", ["starry-night", "ukiyoe", "sketch", "summer"])
def test_an_exported_file_matches_the_module(name, tmp_path, capfd):
    path = tmp_path / "net.onnx"
    assert cli.main(["export", name, "-o", str(path)]) == 0
    assert not capfd.readouterr().err and str(EXAMPLES.parent).encode() not in path.read_bytes()
    session, net = onnxruntime.InferenceSession(path), stylehub.load(name).requires_grad_(False)
    assert [(one.name, one.shape) for one in session.get_inputs()] == [("picture", ["batch", 3, "height", "width"])]
    for size in [*SIZES, (1500, 200)]:
        x = batch(CASTLE.resize(size))
        assert psnr(session.run(None, {"picture": x.numpy()})[0], net(x)) > 45


def test_what_cannot_be_exported_says_why(tmp_path):
    with pytest.raises(ModelError, match="two pictures"):
        stylehub.export("wct", tmp_path / "net.onnx")
    with pytest.raises(ModelError, match=r"\.onnx"):
        stylehub.export("udnie", tmp_path / "net.png")


def test_the_losses_are_their_equations():
    first, second = torch.rand(2, 2, 6, 9, 8, generator=torch.Generator().manual_seed(0))
    grams = [x.flatten(2) @ x.flatten(2).mT / 72 for x in (first, second)]
    by_gram = ((grams[0] - grams[1]).square().sum((1, 2)) / grams[1].square().sum((1, 2))).mean()
    assert losses.StyleLoss(second, "gram")(first).item() == pytest.approx(by_gram.item(), rel=1e-3)
    loss = losses.StyleLoss(second)
    assert loss(second.flip(2)).item() < 0.02 and loss(0 * second).item() == pytest.approx(1, abs=0.02)
    assert loss.double()(first.double()).dtype == torch.float64
    assert losses.content_loss(first, second) == pytest.approx(F.mse_loss(first, second) / second.square().mean())
    assert losses.layout_loss(3 * first + 1, first) == pytest.approx(0, abs=1e-5)
    assert losses.total_variation(torch.arange(4.0).expand(1, 1, 2, 4)) == 0.75


def test_lpips_agrees_with_torchmetrics(monkeypatch):
    ours, features = stylehub.load_vgg(), torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    for layer, weight, bias in zip(
        (one for one in features if hasattr(one, "weight")), ours.weights, ours.biases, strict=True
    ):
        layer.load_state_dict({"weight": weight, "bias": bias})
    monkeypatch.setattr(lpips, "_get_tv_model_features", lambda *args, **kwargs: features, raising=False)
    monkeypatch.setattr(lpips, "_get_net", lambda *args, **kwargs: features, raising=False)  # its name up to 1.7
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # for TorchMetrics to read its own old file
    content = CASTLE.resize((200, 136))
    for result in (stylize(content, "udnie"), content.resize((100, 68)).resize(content.size), content):
        expected = lpips.learned_perceptual_image_patch_similarity(batch(content), batch(result), "vgg", normalize=True)
        assert stylehub.score(content, STARRY, result).lpips == pytest.approx(expected.item(), abs=0.004)


def test_a_texture_needs_no_content():
    stripes = np.zeros((96, 96, 3), np.uint8)
    stripes[np.arange(96) % 8 < 4, :, 0] = 255
    result = np.asarray(stylehub.synthesize(stripes, (96, 64), steps=25), float)
    assert result.shape == (64, 96, 3) and result[..., 0].mean() > 3 * result[..., 2].mean()
    assert np.abs(np.diff(result, axis=0)).mean() > 1.4 * np.abs(np.diff(result, axis=1)).mean()
    with pytest.raises(ParameterError, match="size"):
        stylehub.synthesize(stripes, 0)


def test_the_losses_of_a_run_can_be_followed():
    seen, params = {}, {"method": "gatys", "size": 64, "steps": 12}
    assert stylize(CASTLE, STARRY, on_loss=seen.__setitem__, **params) == stylize(CASTLE, STARRY, **params)
    assert list(seen) == list(range(1, 13)) and seen[12]["style"] < 0.8 * seen[1]["style"]
    assert seen[5]["total"] == pytest.approx(seen[5]["content"] + seen[5]["style"] + seen[5]["tv"])
    with pytest.raises(ParameterError, match="step, losses"):
        stylize(CASTLE, STARRY, on_loss=lambda: None, **params)
