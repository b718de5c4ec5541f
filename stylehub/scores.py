"""How near a result is to a style, and how much of the content it keeps."""

import torch

from stylehub import inference, stats
from stylehub.imaging.picture import Picture, fit
from stylehub.nets import vgg

SIDE = 512
_STYLE_SIDES = (256, 384, 512, 768)


@torch.inference_mode()
def score(content: Picture, style: Picture, result: Picture, device: str | None = None) -> tuple[float, float]:
    """The style gap and the layout, measured at 512 pixels.

    The style gap is the Wasserstein distance from the result's VGG features to the style's, over the same distance
    from the content, at the best of four sizes of the style: 1 means nothing happened, 0 the style's statistics
    exactly. The layout is the correlation of the result's relu4_2 features with the content's: 1 means untouched.
    """
    where = inference.choose(device)

    def features(picture: Picture, size: tuple[int, int]) -> dict[str, torch.Tensor]:
        pixels = picture.resized((max(size[0], 16), max(size[1], 16))).rgb
        return vgg.load(where)(inference.to_tensor(pixels, where), (*vgg.STYLE_LAYERS, vgg.CONTENT_LAYER))

    before, after = (features(picture, fit(content.size, SIDE)) for picture in (content, result))
    # One batch of two, the content and the result, for each layer.
    both = {layer: stats.moments(torch.cat([before[layer], after[layer]])) for layer in vgg.STYLE_LAYERS}
    gaps = []
    for side in _STYLE_SIDES:
        target = features(style, fit(style.size, side))
        distances = torch.stack([stats.wasserstein(both[n], stats.moments(target[n]).gaussian()) for n in both]).sqrt()
        gaps.append((distances[:, 1] / distances[:, 0].clamp_min(1e-6)).mean().item())
    return min(gaps), stats.correlation(before[vgg.CONTENT_LAYER], after[vgg.CONTENT_LAYER]).item()
