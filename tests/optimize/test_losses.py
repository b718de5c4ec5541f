"""The losses against the papers' equations, written out the slow way."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from stylehub import stats
from stylehub.hub import vgg
from stylehub.imaging.picture import Picture
from stylehub.losses import ContentLoss, StyleLoss
from stylehub.methods.gatys import GatysOptions
from stylehub.methods.mrf import patches
from stylehub.methods.optimize.pyramid import Objective
from stylehub.methods.optimize.scene import Region, Scene, encode, sized_style, views
from stylehub.methods.optimize.texture import Texture

SIDE = 64


@pytest.fixture(scope="module")
def network():
    return vgg.read()


@pytest.fixture
def pixels(photo, painting):
    """A content, a style, and a canvas that is neither."""
    return [np.array(image.resize((SIDE, SIDE))) for image in (photo, painting, photo.rotate(90))]


def random_features(seed, *shape):
    generator = torch.Generator().manual_seed(seed)
    mixing = torch.randn(shape[0], shape[0], 1, 1, generator=generator)
    return F.conv2d(torch.randn(1, *shape, generator=generator), mixing).relu()


def style_loss(network, options, pixels, regions, styles=None):
    content, canvas = (encode(network, rgb, network.names) for rgb in (pixels[0], pixels[2]))
    texture = Texture(options)
    for rgb in styles or pixels[1:2]:
        texture.add(*views(network, [sized_style(Picture(rgb), SIDE, 1)], options.layers))
    return texture(Scene(content, regions))(canvas).item()


@pytest.mark.parametrize("geometric", [False, True])
@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("chained", [False, True])
def test_gram_loss_with_novak_and_nikulins_switches(network, pixels, monkeypatch, geometric, shift, chained):
    monkeypatch.setattr("stylehub.methods.optimize.scene.RIM", 0)
    names = network.names
    content, style, canvas = (encode(network, rgb, names) for rgb in pixels)
    pairs = list(zip(names, names[1:] if chained else names, strict=False))

    def gram(features, pair):
        fine, coarse = (features[name].double() / style[name].mean() - int(shift) for name in pair)
        coarse = F.interpolate(coarse, fine.shape[2:])
        return fine[0].flatten(1) @ coarse[0].flatten(1).T / fine[0, 0].numel()

    blank, errors = {name: torch.zeros_like(features) for name, features in style.items()}, []
    for pair in pairs:
        now, start, nothing = ((gram(f, pair) - gram(style, pair)).square().sum() for f in (canvas, content, blank))
        errors.append(now / (start + 0.01 * nothing))
    weights = [2 ** (len(pairs) - depth) if geometric else 1 for depth in range(len(pairs))]
    options = GatysOptions(
        preset="original",
        style_layers=tuple(names),
        geometric_weights=geometric,
        activation_shift=shift,
        chained=chained,
    )
    actual = style_loss(network, options, pixels, [Region(None, [1])])
    assert actual == pytest.approx(np.average(errors, weights=weights), rel=1e-3)


def test_content_and_smoothness_terms(network, pixels):
    layers = ("relu2_2", "relu4_2")
    content, canvas = (encode(network, rgb, layers) for rgb in (pixels[0], pixels[2]))
    options = GatysOptions(preset="improved", content_layers=layers, content_weight=2, style_weight=3, tv_weight=5)
    loss = Objective(options, network, Scene(content, []), [0, 0], [(2, lambda scene: lambda _: torch.tensor(3.5))])
    shallow, deep = ((canvas[n] - content[n]).square().sum() / content[n].square().sum() for n in layers)
    x = torch.from_numpy(pixels[2]).permute(2, 0, 1)[None] / 255
    roughness = sum(x.diff(dim=axis).square().sum() for axis in (2, 3)) / x.numel() / 0.226**2
    assert loss(x).item() == pytest.approx(float(2 * (shallow + 2 * deep) / 3 + 3 * 7 + 5 * roughness), rel=1e-3)


def test_the_one_sided_content_loss_minds_what_is_lost_far_more_than_what_is_added():
    content = torch.full((1, 4, 3, 3), 2.0)
    loss = ContentLoss(content, one_sided=True)
    assert [loss(content + change).item() for change in (-1, 0, 1)] == pytest.approx([2 / 4, 0, 2 * 0.2**2 / 4])


def test_sampled_moments_are_near_the_whole_and_steer_every_position():
    features = random_features(0, 8, 96, 128).requires_grad_()
    whole, sampled = stats.moments(features), stats.moments(features, samples=2000)
    assert 0 < (whole.covariance - sampled.covariance).norm() < 0.1 * whole.covariance.norm()
    first, second = (torch.autograd.grad(one.gram().square().sum(), features)[0] for one in (whole, sampled))
    assert (first - second).norm() < 0.1 * first.norm()


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([8, 32, 96]))
def test_wasserstein_distance_and_its_gradient_are_near_the_closed_form(seed, channels):
    features = random_features(seed, channels, 24, 24).requires_grad_()
    target = stats.moments(random_features(seed + 1, channels, 24, 24))
    flat, covariance = features[0].flatten(1).double(), target.covariance[0].double()
    own, root = flat.cov(correction=0), torch.linalg.cholesky(covariance)
    cross = torch.linalg.eigvalsh(root.T @ own @ root).sqrt().sum()
    expected = (flat.mean(1) - target.mean[0]).square().sum() + own.trace() + covariance.trace() - 2 * cross
    actual = StyleLoss(target, rough=torch.bfloat16).distance(stats.moments(features))
    assert actual.item() == pytest.approx(expected.item(), rel=0.05)
    gradients = [torch.autograd.grad(value, features)[0].flatten() for value in (actual, expected)]
    assert F.cosine_similarity(*gradients, dim=0) > 0.99


@pytest.mark.parametrize("shrink", [False, True])
def test_regions_count_by_area_in_any_order(network, pixels, shrink):
    options = GatysOptions(preset="original", shrink_masks=shrink)
    left = np.tile(np.linspace(1, 0, SIDE, dtype=np.float32), (SIDE, 1))
    first, second = Region(left, [1, 0]), Region(1 - left, [0, 1])

    def loss(*regions):
        return style_loss(network, options, pixels, regions, styles=[pixels[1], 255 - pixels[1]])

    assert loss(first, second) == pytest.approx(loss(second, first))
    assert loss(first, second) == pytest.approx(loss(first) + loss(second))
    assert loss(Region(np.full_like(left, 0.25), [1, 0])) == pytest.approx(loss(Region(None, [1, 0])) / 4, rel=1e-3)


def test_a_shrunk_mask_does_not_see_across_its_border(network, pixels):
    left = np.zeros((SIDE, SIDE), np.float32)
    left[:, :32] = 1
    changed = pixels[2].copy()
    changed[:, 32:] = 255

    def leak(shrink):
        options = GatysOptions(preset="original", style_layers=("relu1_1",), shrink_masks=shrink)
        before, after = (
            style_loss(network, options, [*pixels[:2], x], [Region(left, [1])]) for x in (pixels[2], changed)
        )
        return abs(after - before)

    assert leak(True) < leak(False) / 100


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("at_once", [1, 2**24])
def test_patch_loss_is_li_and_wands_energy(monkeypatch, stride, at_once):
    monkeypatch.setattr(patches, "SCORES_AT_ONCE", at_once)
    style, features = random_features(0, 8, 9, 11), random_features(1, 8, 10, 12).requires_grad_()
    theirs = F.unfold(style, 3)[0].T
    padded = F.pad(features.detach(), (1, 1, 1, 1), mode="replicate")
    padded[..., 1:-1, 1:-1] = features
    ours = F.unfold(padded, 3, stride=stride)[0].T
    nearest = (F.normalize(ours) @ F.normalize(theirs).T).argmax(1)
    (expected,) = torch.autograd.grad((ours - theirs[nearest]).square().sum(), features)

    bank = patches.Bank(patches.sample(style, None, 1000))
    mean, count = bank.rebuild(features.detach(), stride)
    torch.testing.assert_close(2 * count * (features - mean), expected, atol=1e-4, rtol=1e-4)


def test_the_style_is_rebuilt_from_its_own_patches():
    style = random_features(0, 8, 12, 12)
    mean, _ = patches.Bank(patches.sample(style, None, 1000)).rebuild(style, 1)
    torch.testing.assert_close(mean[..., 2:-2, 2:-2], style[..., 2:-2, 2:-2])


def test_patches_are_few_enough_and_come_from_the_visible_part():
    features = torch.arange(20.0).expand(1, 2, 20, 20)
    opacity = np.zeros((40, 40), np.float32)
    opacity[:, 20:] = 1
    sample = patches.sample(features, opacity, 50)
    assert sample.shape == (50, 3, 3, 2)
    assert (sample.min(), sample.max()) == (10, 19)
