"""Other people's checkpoints, against plain PyTorch versions of their networks and their published results."""

import contextlib
import functools
import io
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import upstream
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from upstream import psnr, seeded

import stylehub
from stylehub import ModelError, ResourceError, hub, stylize
from stylehub.hub import convert
from stylehub.hub.convert import checkpoints
from stylehub.inference import to_pixels, to_tensor
from stylehub.nets.imported import layout

LAYOUTS = {
    "johnson": ("johnson", upstream.transformer_net),
    "old johnson": ("johnson", functools.partial(upstream.transformer_net, running_statistics=True)),
    "cyclegan": ("cyclegan", functools.partial(upstream.resnet, 8, 9)),
    "old cyclegan": ("cyclegan", functools.partial(upstream.resnet, 8, 6, upstream.old_instance_norm)),
    "cyclegan, dropout": ("cyclegan", functools.partial(upstream.resnet, 8, 2, dropout=True)),
    "cyclegan, batch norm": ("cyclegan", functools.partial(upstream.resnet, 8, 2, nn.BatchNorm2d)),
    "cyclegan, both": ("cyclegan", functools.partial(upstream.resnet, 8, 2, nn.BatchNorm2d, dropout=True)),
    "huggan cyclegan": ("cyclegan", functools.partial(upstream.resnet, 8, 3, huggan=True)),
    "pix2pix": ("pix2pix", functools.partial(upstream.unet, 4)),
    "pix2pix 128, instance norm": ("pix2pix", functools.partial(upstream.unet, 4, 7, nn.InstanceNorm2d)),
    "huggan pix2pix": ("pix2pix", functools.partial(upstream.HugganUNet, 4)),
}


def saved(content, name="net.pth", **settings):
    torch.save(content.state_dict() if isinstance(content, nn.Module) else content, name, **settings)
    return name


def painted(model, picture):
    return to_pixels(stylehub.load(model)(to_tensor(np.array(picture))))


def test_the_plain_networks_have_the_published_sizes():
    with torch.device("meta"):
        for network, tensors, parameters in [
            (upstream.transformer_net(), 62, 1_679_235),
            (upstream.resnet(), 48, 11_378_179),
            (upstream.resnet(huggan=True), 48, 11_378_179),
            (upstream.HugganUNet(), 17, 54_404_099),
        ]:
            assert (len(network.state_dict()), sum(p.numel() for p in network.parameters())) == (tensors, parameters)
        assert sum("num_batches" not in key for key in upstream.unet().state_dict()) == 69


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_what_upstream_gives(name, photo):
    """Upstream tests in train mode, so every norm goes by the picture, whatever the file has stored."""
    method, build = LAYOUTS[name]
    network = seeded(build)
    model = hub.resolve(path := saved(network))
    picture = photo.resize((256, 256) if method == "pix2pix" else (96, 72))
    expected = upstream.run(network, picture, *((0, 255) if method == "johnson" else (-1, 1)))
    assert model.method == method
    assert expected.std() > 10
    assert np.abs(painted(model, picture) - expected).max() < 0.6
    result = stylize(picture, path, work_size=max(picture.size))
    assert psnr(result, expected) > 35
    assert result == stylize(picture, path, work_size=max(picture.size))  # dropout is off


@pytest.mark.parametrize("name", ["johnson", "cyclegan", "huggan cyclegan", "pix2pix", "huggan pix2pix"])
def test_any_size_comes_back_the_same_size(name, photo):
    path = saved(seeded(LAYOUTS[name][1]))
    for size in [(1, 1), (2, 5), (7, 1), (90, 133), (300, 3)]:
        assert stylize(photo.resize(size), path, work_size=max(size)).size == size
    assert stylehub.load(path)(torch.zeros(1, 3, 9, 9)).isfinite().all()


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    size=st.tuples(st.integers(3, 60).map(lambda half: 2 * half), st.integers(5, 12)),
    kernel=st.sampled_from([1, 3, 7, 9]),
    stride=st.integers(1, 2),
    mode=st.sampled_from(["reflect", "constant"]),
    enlarge=st.booleans(),
)
def test_layers_in_bands_equal_whole_layers(size, kernel, stride, mode, enlarge):
    generator = torch.Generator().manual_seed(0)
    network = layout.Layout()
    network.declare_conv("layer", 2, 3, kernel)
    weight, bias = (tensor.normal_(generator=generator) for tensor in network.requires_grad_(False).parameters())
    x = torch.randn(1, 2, *size, generator=generator)
    whole = F.conv2d(F.pad(F.interpolate(x, scale_factor=1 + enlarge), [kernel // 2] * 4, mode), weight, bias, stride)
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(layout, "STRIP_VALUES", 1)
        banded = network.conv(x, "layer", stride, mode=mode, enlarge=enlarge)
        torch.testing.assert_close(banded, whole, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(layout.normalise(banded), F.instance_norm(whole), atol=1e-4, rtol=1e-4)


def test_a_huge_work_size_is_refused_before_the_work(checkpoint, photo):
    with pytest.raises(ResourceError, match="13 megapixels"):
        stylize(photo, checkpoint, work_size=6000)


@pytest.mark.parametrize("build", [upstream.resnet, upstream.unet])
def test_one_channel_models_get_grey_and_give_grey(build, photo):
    network, picture = seeded(build, 4, 7, inputs=1, outputs=1), photo.resize((128, 128))
    result = painted(saved(network), picture)
    assert psnr(result, upstream.run(network, picture.convert("L"))) > 35
    with pytest.raises(ModelError, match="1 channels to 2"):
        hub.resolve(saved(seeded(build, 4, 7, inputs=1, outputs=2)))


def test_batch_norm_can_use_its_stored_statistics(cli, photo):
    network, picture = seeded(upstream.unet, 4, 7), photo.resize((128, 128))
    cli("import", saved(network), "-o", "evaluated", "--stored-statistics")
    assert np.abs(np.asarray(stylize(picture, "evaluated")) - upstream.run(network.eval(), picture)).max() < 0.6
    assert psnr(stylize(picture, "evaluated"), stylize(picture, "net.pth")) < 30


def test_udnie_reproduces_its_published_picture(shared):
    folder = shared / "references" / "johnson"
    result = stylize(folder / "amber.jpg", folder / "udnie.safetensors")
    assert psnr(result, Image.open(folder / "amber-udnie.jpg")) >= 30


def test_containers_and_wrappers_make_no_difference(checkpoint, photo):
    state = torch.load(checkpoint)
    save_file(state, "plain.safetensors")
    paths = [
        "plain.safetensors",
        saved(state, "legacy.model", _use_new_zipfile_serialization=False),
        saved({f"module.{key}": tensor for key, tensor in state.items()}, "parallel.pt"),
        saved({"epoch": 3, "D": {"0.weight": torch.ones(1)}, "state_dict": state}, "training.CKPT"),
    ]
    assert all(stylize(photo, path) == stylize(photo, checkpoint) for path in paths)


def test_a_file_of_two_generators_asks_which(cli):
    two, three = (seeded(upstream.resnet, 4, blocks).state_dict() for blocks in (2, 3))
    with pytest.raises(ModelError, match=r"several networks \(G_A, G_B\)"):
        hub.resolve(saved({"G_A": two, "G_B": three}))
    cli("import", "net.pth", "--key", "G_B")
    assert hub.resolve("models/net").card.architecture["blocks"] == 3


@functools.cache
def exported(tanh=False):
    """As the zoo's files were made: opset 9, fixed at 224 by 224."""
    network = seeded(upstream.transformer_net)
    with warnings.catch_warnings(action="ignore"):
        network = nn.Sequential(network, nn.Tanh()) if tanh else network
        torch.onnx.export(
            network, (torch.zeros(1, 3, 224, 224),), buffer := io.BytesIO(), opset_version=9, dynamo=False
        )
    return buffer.getvalue()


@pytest.mark.parametrize("numbered", [False, True])
def test_onnx_weights_run_at_any_size_whatever_their_names(numbered, photo):
    file = onnx.load_model_from_string(exported())
    names = {tensor.name: str(9000 + n) for n, tensor in enumerate(file.graph.initializer) if numbered}
    for tensor in file.graph.initializer:
        tensor.name = names.get(tensor.name, tensor.name)
    for node in file.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    onnx.save(file, "style.onnx")
    assert stylize(photo, "style.onnx") == stylize(photo, saved(seeded(upstream.transformer_net)))


def test_onnx_that_does_more_or_points_elsewhere_is_refused():
    Path("tanh.onnx").write_bytes(exported(tanh=True))
    with pytest.raises(ModelError, match="applies 'Tanh'"):
        hub.resolve("tanh.onnx")
    onnx.save(onnx.load_model_from_string(exported()), "split.onnx", save_as_external_data=True, location="data")
    with pytest.raises(ModelError, match="another file"):
        hub.resolve("split.onnx")


def test_five_wct_autoencoders_encode_again_at_each_level(cli, photo, painting):
    pairs = {n: (seeded(upstream.wct_encoder, n), seeded(upstream.wct_decoder, n)) for n in range(1, 6)}
    for level, (encoder, decoder) in pairs.items():
        encoder.load_state_dict(pairs[5][0].state_dict(), strict=False)
        Path(f"all/vgg19_{level}").mkdir(parents=True)
        saved(encoder, f"all/vgg19_{level}/a.pth"), saved(decoder, f"all/vgg19_{level}/b.pth")  # names say nothing
    network = hub.resolve("all").load().requires_grad_(False)
    x = expected = to_tensor(np.array(photo.resize((48, 32))))
    for level, features in network.encode(x).items():
        torch.testing.assert_close(features, pairs[level][0](x), atol=1e-3, rtol=1e-3)
    for level in (5, 4, 2, 1):
        expected = pairs[level][1](pairs[level][0](expected) / level)
    result = network.restyle(x, lambda level, features, content: features / level, [1, 2, 4, 5], None)
    torch.testing.assert_close(result, expected, atol=1e-3, rtol=1e-3)
    assert stylize(photo.resize((1, 1)), painting, model="all", style_scale=0.25).size == (1, 1)


def test_the_wct_references_reconstruct_and_stylize(shared, photo, painting):
    folder = shared / "references" / "wct"
    network = hub.resolve(folder).load().requires_grad_(False)
    x = to_tensor(np.array(photo))
    for level in (1, 2, 3):
        plain = nn.Sequential(seeded(upstream.wct_encoder, level), seeded(upstream.wct_decoder, level))
        for part, name in zip(plain, ("vgg_normalised", "feature_invertor"), strict=True):
            part.load_state_dict(torch.load(folder / f"{name}_conv{level}_1.pth", weights_only=False))
        again = network.restyle(x, lambda _, features, __: features, [level], None)
        torch.testing.assert_close(again, plain(x), atol=1e-4, rtol=0)
        assert psnr(again.clamp(0, 1) * 255, x * 255) > 22
    result = np.asarray(stylize(photo, painting, model=folder), float)
    assert np.abs(result.mean((0, 1)) - np.mean(painting, (0, 1))).max() < 10
    assert np.corrcoef(result.mean(2).ravel(), np.mean(photo, 2).ravel())[0, 1] > 0.4


def test_an_incomplete_wct_set_names_what_it_lacks(cli):
    one, two = saved(seeded(upstream.wct_decoder, 1), "one.pth"), saved(seeded(upstream.wct_decoder, 2), "two.pth")
    encoder = saved(seeded(upstream.wct_encoder, 2), "encoder.pth")
    with pytest.raises(ModelError, match="feature_invertor_conv1_1, vgg_normalised_conv2_1"):
        hub.resolve(two)  # its siblings are not taken up unasked
    assert "two decoders for level 1" in cli("import", one, one, encoder, status=1)
    assert "model=" in cli("import", two, encoder, one, "-o", "pair")
    assert hub.resolve("pair").card.architecture == {"name": "original-wct", "levels": 2}


def test_an_old_file_gives_what_pytorch_reads_from_it():
    torch.manual_seed(0)
    whole = torch.randn(4, 6)
    state = {"turned": whole.T, "part": whole[1:, ::2], "none": whole[:0], "count": torch.tensor(7)}
    state |= {"trained": nn.Parameter(torch.randn(3).double()), "half": whole.half(), "empty": torch.ones(0).byte()}
    extras = {"epoch": 3, "shape": whole.shape, "on": whole.device, "seen": {1}, "note": b"x"}
    path = Path(saved({"run": {"net": state}, **extras}, _use_new_zipfile_serialization=False))
    torch.testing.assert_close(checkpoints.read(path), {"run/net": torch.load(path, weights_only=False)["run"]["net"]})


class _MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("zipped", [True, False])
def test_loading_never_runs_a_files_code(checkpoint, photo, zipped):
    saved({**torch.load(checkpoint), "extra": _MakesAFolder()}, _use_new_zipfile_serialization=zipped)
    with pytest.raises(ModelError, match="never runs"):
        stylize(photo, "net.pth")
    assert not Path("ran").exists()


@pytest.mark.filterwarnings("ignore:Validating sparse")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: {k: v for k, v in state.items() if k != "model.7.bias"}, "'model.7.bias' is missing"),
        (lambda state: state | {"model.4.weight": torch.ones(2)}, "'model.4.weight' has shape"),
        (lambda state: state | {"model.1.weight": torch.ones(2)}, "'model.1.weight' has shape"),
        (lambda state: state | {"model.3.filt": torch.ones(2)}, "'model.3.filt' does not belong"),
        (lambda state: state | {"model.1.bias": torch.ones(4) / 0}, "'model.1.bias' holds values"),
        (lambda state: state | {"model.1.bias": torch.ones(4).to_sparse()}, "'model.1.bias' is sparse"),
        (lambda state: state | {"model.1.bias": torch.ones(1).expand(10**10)}, "past the limit"),
        (lambda state: {"model.0.weight": torch.ones(64, 3, 4, 4)}, "not net_D"),
        (lambda state: [nn.ReLU()], "state_dict"),
        (lambda state: list(state.values()), "no named tensors"),
    ],
)
def test_a_wrong_checkpoint_is_an_error_that_names_the_fault(checkpoint, change, message):
    with pytest.raises(ModelError, match=message):
        hub.resolve(saved(change(torch.load(checkpoint))))


@pytest.mark.parametrize("suffix", sorted(convert.SUFFIXES))
def test_what_is_not_a_checkpoint_is_a_clear_error(suffix, photo):
    path = Path(f"net{suffix}")
    with pytest.raises(ModelError, match="no such file"):
        stylize(photo, path)
    for content in (b"", b"<html>Not found</html>", b"version https://git-lfs.github.com/spec/v1\n"):
        path.write_bytes(content)
        with pytest.raises(ModelError, match="git lfs pull" if b"lfs" in content else "cannot be imported"):
            stylize(photo, path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["net.pth", "old.pth", "net.safetensors", "net.onnx"])
def test_damage_anywhere_raises_only_model_errors(checkpoint, name):
    save_file(torch.load(checkpoint), "net.safetensors")
    saved(torch.load(checkpoint), "old.pth", _use_new_zipfile_serialization=False)
    whole = {"net.pth": checkpoint.read_bytes, "net.onnx": exported}.get(name, Path(name).read_bytes)()

    @settings(derandomize=True, deadline=None, max_examples=25)
    @given(st.integers(0, 3000), st.integers(0, 255), st.booleans())
    def check(position, value, cut):
        Path(name).write_bytes(whole[:position] + (b"" if cut else bytes([value]) + whole[position + 1 :]))
        with pytest.raises(ModelError) if cut else contextlib.suppress(ModelError):
            convert.read([Path(name)], "net")

    check()


def test_a_named_file_is_converted_once_and_again_when_it_changes(checkpoint, photo, monkeypatch):
    reads, read = [], checkpoints.read
    monkeypatch.setattr(checkpoints, "read", lambda path: reads.append(path) or read(path))
    shutil.copy(checkpoint, "net.pth")
    first = stylize(photo, "net.pth")
    assert stylize(photo, "net.pth") == first
    assert (len(reads), [path.name for path in Path().iterdir()]) == (1, ["net.pth"])
    (hub.resolve("net.pth").folder / "model.safetensors").write_bytes(b"spoiled")
    assert stylize(photo, "net.pth") == first
    assert stylize(photo, saved(seeded(upstream.resnet, 4, 3))) != first


def test_the_import_command_writes_a_whole_model_folder(cli, checkpoint, photo):
    cli("import", checkpoint, "-o", "mine", "--license", "BSD-3-Clause", "--credit", "Upstream", "--method", "pix2pix")
    model = hub.resolve("mine")
    assert (model.method, model.card.license, model.card.credit) == ("pix2pix", "bsd-3-clause", "Upstream")
    assert load_file("mine/model.safetensors").keys() == torch.load(checkpoint).keys()
    assert stylize(photo, "mine", work_size=160) == stylize(photo, checkpoint, work_size=160)
    cli("import", checkpoint)
    assert max(Image.open(hub.resolve("models/latest_net_G").sample).size) == 512


def test_the_import_command_destroys_nothing(cli, checkpoint):
    Path("README.md").write_text("My notes")
    assert "already holds something" in cli("import", checkpoint, "-o", ".", status=1)
    assert "not a folder" in cli("import", checkpoint, "-o", "README.md", status=1)
    assert "cannot be imported" in cli("import", "README.md", "-o", "new", status=1)
    assert "does not exist" in cli("import", checkpoint, "-o", "new", "--sample", "absent.png", status=1)
    assert [path.name for path in Path().iterdir()] == ["README.md"]
    assert Path("README.md").read_text() == "My notes"


@pytest.mark.parametrize("name", ["johnson", "cyclegan, batch norm", "huggan cyclegan", "pix2pix", "huggan pix2pix"])
def test_an_imported_generator_is_a_module_and_exports(name, photo):
    net = stylehub.load(path := saved(seeded(LAYOUTS[name][1])))
    x = torch.cat([to_tensor(np.array(photo.rotate(turn).resize((300, 77)))) for turn in (0, 90)]).requires_grad_()
    result = net(x)
    result.sum().backward()
    assert x.grad.abs().sum() > 0
    with torch.no_grad():
        assert psnr(255 * net(x[1:]), 255 * result[1:]) > 50
    session = onnxruntime.InferenceSession(stylehub.export(path, "net.onnx"))
    assert psnr(255 * session.run(None, {"picture": x.detach().numpy()})[0], 255 * result.detach()) > 45
