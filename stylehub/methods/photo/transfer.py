"""The steps of one transfer, from a small copy of each picture to the photo at its full size."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylehub.imaging.picture import Picture, Pixels, fit, resize, to_levels
from stylehub.methods.photo import enlarging, grade, people, transport, zones
from stylehub.regions import Name, named
from stylehub.regions.correspondence import Places, correspond

PIXELS = 110_000  # of the copy that is graded
BANDS = 3
LEAST_SKY = 0.03  # of a reference, to stand for a whole sky
COLOURFUL = 4.0  # a reference whose strongest chroma is less than this is on its way to black and white


class _Copy:
    """A picture, small and without its grain, and what is in it."""

    def __init__(self, picture: Picture, device: torch.device) -> None:
        long_side = max(picture.size) * (PIXELS / picture.size[0] / picture.size[1]) ** 0.5
        picture, size = picture.fitted(2 * long_side, enlarge=False), fit(picture.size, long_side, enlarge=False)
        # In floats and smoothed, or a steep curve would turn the steps of a clear sky into bands.
        levels = cv2.bilateralFilter(resize(to_levels(picture.rgb), size), 7, 3, 3)
        self.size = size
        self.levels = torch.from_numpy(levels).to(device)
        self.lab = torch.from_numpy(cv2.cvtColor(levels / 255, cv2.COLOR_RGB2Lab)).to(device)
        opacity = picture.opacity
        self.weights = torch.ones_like(self.lab[..., 0])
        if opacity is not None:
            self.weights = torch.from_numpy(resize(opacity, size)).to(device)
        self.places = Places.of(picture.at_depth(np.uint8), device)
        masks = named.masks(self.places.odds, Picture(cv2.convertScaleAbs(levels)), [Name.PERSON, Name.SKY])
        self.person, self.sky = (torch.from_numpy(masks[name]).to(device) / 255 for name in (Name.PERSON, Name.SKY))

    def in_bands(self, shares: Tensor, pixels: Tensor | slice = slice(None)) -> Tensor:
        """The sky's zone, last but one, as soft bands from its top to the horizon, since a sunset lies in those."""
        down = self.sky.sum(1).cumsum(0) / (self.sky.sum() + 1e-6)
        bands = (-(down[:, None] - torch.linspace(0, 1, BANDS).to(down)).square() / 0.12).softmax(1)
        sky = shares[:, -2:-1] * bands.repeat_interleave(self.size[0], 0)[pixels]
        return torch.cat([shares[:, :-2], sky, shares[:, -1:]], 1)

    def sky_claim(self) -> Tensor:
        """Each patch's share of sky. The heads miss it behind a bare tree, so what has its hue close by counts too."""
        sky, chroma = (
            F.adaptive_avg_pool2d(x, self.places.shape) for x in (self.sky[None], self.lab.permute(2, 0, 1)[1:])
        )
        near, total = (F.avg_pool2d(planes, 9, 1, 4) for planes in (sky**4, chroma * sky**4))
        hue = total / (near + 1e-6)
        alike = (chroma * hue).sum(0) / (hue.square().sum(0) + 30)  # a grey sky has none to tell it from a wall
        return sky.maximum(0.7 * (4 * alike - 1).clamp(0, 1) * (near > 0.02)).view(-1, 1)


class Reference:
    @torch.inference_mode()
    def __init__(self, picture: Picture, device: torch.device) -> None:
        self._copy = copy = _Copy(picture, device)
        self._has_sky = bool(copy.sky.mean() > LEAST_SKY)
        sky, chosen = copy.sky_claim() * self._has_sky, transport.sample(copy.weights)
        self._zones, colours = zones.cluster(copy.places) * (1 - sky), copy.lab.flatten(0, 1)[chosen]
        shares = zones.Zones(copy.lab, copy.places, torch.cat([self._zones, sky], 1)).at(chosen)
        shares = shares.lerp(torch.eye(shares.shape[1]).to(sky)[-1], copy.sky.view(-1, 1)[chosen] * self._has_sky)
        scenery = 1 - 0.7 * copy.person.flatten()[chosen, None]  # or a sea would take the colour of a cheek
        shares = torch.cat([shares + 1e-4, scenery], 1)
        self._target = transport.Target.of(colours, copy.in_bands(shares, chosen))
        self._toned = people.toning(colours)
        self._saturation = float(np.clip((colours[:, 1:].norm(dim=1).quantile(0.99).item() - 1) / COLOURFUL, 0, 1))

    @torch.inference_mode()
    def transfer(self, photo: Picture, max_gain: float) -> Pixels:
        copy = _Copy(photo, self._zones.device)
        plan, confidence = correspond(copy.places, self._copy.places)
        shares = zones.Zones(copy.lab, copy.places, self._claims(copy, plan, confidence[:, None])).at()
        sky = copy.sky.view(-1, 1)  # it is one zone, since any border within it would show as a halo
        whole = torch.eye(shares.shape[1]).to(sky)[-2] if self._has_sky else sky.T @ shares / (sky.sum() + 1e-6)
        shares = copy.in_bands(shares.lerp(whole, sky))
        lab = grade.graded(copy.lab, shares, transport.sample(copy.weights), self._target, max_gain)
        if copy.person.any():
            skin = torch.from_numpy(resize(copy.places.odds["skin"], copy.size)).to(lab).add(2).sigmoid()
            lab = people.relit(copy.lab, lab, copy.person, skin, copy.weights, self._toned)
        lab[..., 1:] *= self._saturation
        levels = torch.from_numpy(cv2.cvtColor(lab.cpu().numpy(), cv2.COLOR_Lab2RGB) * 255).to(lab)
        return enlarging.apply(enlarging.local_maps(copy.levels, levels, self._saturation), photo.rgb)

    def _claims(self, copy: _Copy, plan: Tensor, confidence: Tensor) -> Tensor:
        """Each patch's share in the zones. The last two are the sky, and the whole reference for what has no like."""
        sky = copy.sky_claim() * self._has_sky
        matched = plan @ self._zones * confidence * (1 - sky)
        return torch.cat([matched, sky, (1 - sky - matched.sum(1, keepdim=True)).clamp_min(0)], 1)
