"""What a season learns from: photos whose terrain is known, with people pasted in, and real examples."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from stylehub.imaging.picture import Pixels, Share
from stylehub.training import cutouts, options, region_labels, sampling, terrain, weather

# Of pasted figures, in octaves of the crop. Distant ones are missed most.
_FIGURE_SIZES = (-1.6, -0.2), (-2.5, -1), (-3.2, -2), (-4, -2.8)
_EXACT, _MOST_CHANGED = 0.12, 0.15  # the shares of photos that are labelled scenes, and that the rule changes most


class Lessons:
    def __init__(
        self,
        settings: options.Season,
        crop: int,
        device: torch.device,
        data: Sequence[Path],
        target: Sequence[Path],
        scenes: Path,
        portraits: Sequence[Path],
    ) -> None:
        self.crop, self.season, self.rule = crop, settings.season, weather.RULES[settings.season]
        self.people = cutouts.Cutouts(portraits) if portraits else None
        surveyed = terrain.Surveyor(scenes, device).collections([*data, *target])
        self.photos = [surveyed[folder] for folder in data]
        labelled = list(region_labels.scene_files(scenes, held_out=False))
        self.scenes = [terrain.as_labelled(*scene) for scene in labelled]
        self.figures = [figure for scene in labelled for figure in cutouts.figures(*scene)]
        # Few photos of any collection show deep snow, so those that the rule changes most are drawn more often.
        photos = [one for folder in dict.fromkeys(data) for one in surveyed[folder].pictures()]
        self.most_changed = sorted(photos, key=self._change)[-len(photos) // 16 :]
        examples = sorted((one for folder in target for one in surveyed[folder].pictures()), key=self._out_of_season)
        self.examples = examples[: max(1, round(settings.typical * len(examples)))]

    def _change(self, surveyed: Pixels) -> float:
        """How much the rule would change a photo's ground and trees."""
        photo, _, kinds = _apart(surveyed[::4, ::4])
        change = np.log((weather.laid(photo, kinds, self.rule(photo, kinds)) + 0.05) / (photo + 0.05))
        return float((np.abs(cv2.blur(change, (3, 3))) * _growing(kinds)).mean())

    def _out_of_season(self, surveyed: Pixels) -> float:
        """Many winter photos show no snow."""
        return (self._change(surveyed) + 0.05) / (_grown_over(surveyed) + 1e-3)

    def draw(self, count: int, painted: int, rng: sampling.Rng) -> list[list[Pixels]]:
        """Photos, their people, their terrain and the trust in it, the looks of the first few, and real examples."""
        *planes, looks = zip(*(self._lesson(n < painted, rng) for n in range(count)), strict=True)
        examples = [self._view(self.examples[n], rng) for n in rng.integers(len(self.examples), size=painted)]
        groups = *planes, [np.dstack(one) for one in looks if one], [np.dstack(one) for one in examples]
        return [list(map(_bytes, group)) for group in groups]

    def _view(self, surveyed: Pixels, rng: sampling.Rng) -> list[Share]:
        """Most of a photo, since the finder goes by the whole scene."""
        zoom = max(1, 2 ** rng.uniform(-0.5, 0.9)) * self.crop / min(surveyed.shape[:2])
        parts = np.dsplit(surveyed, 3)  # OpenCV shrinks at most four channels at a time
        return _apart(np.dstack(sampling.aligned_crops(parts, self.crop, rng, zoom)))

    def _lesson(self, with_looks: bool, rng: sampling.Rng) -> tuple[Share, Share, Share, Share, Sequence[Share]]:
        if exact := rng.random() < _EXACT:
            drawn = [self.scenes[n] for n in rng.integers(len(self.scenes), size=3)]
        elif rng.random() < _MOST_CHANGED:
            drawn = [self.most_changed[rng.integers(len(self.most_changed))]]
        else:
            drawn = [self.photos[n].draw(rng) for n in rng.integers(len(self.photos), size=3 if with_looks else 1)]
        photo, people, kinds = self._view(max(drawn, key=_grown_over), rng)
        gamma, tint = 2 ** rng.normal(0, 0.25), np.float32(2 ** rng.normal(0, 0.06, 3))
        photo = (photo**gamma * tint).clip(0, 1)
        trust = np.ones_like(people) if exact else _trust(kinds)
        kinds = weather.visible(photo, kinds)
        looks = self.rule(photo, kinds) if with_looks else ()
        if self.season == "summer" and rng.random() < 0.15:  # photos of snow are scarce
            photo = weather.laid(photo, kinds, weather.winter(photo, kinds))
        for cutout in self._cutouts(rng):
            person, cover = np.dsplit(cutout / np.float32(255), [3])
            photo, people, kinds = photo + cover * (person - photo), np.maximum(people, cover), kinds * (1 - cover)
        return _compressed(photo, rng) if rng.random() < 0.5 else photo, people, kinds, trust, looks

    def _cutouts(self, rng: sampling.Rng) -> Iterator[Pixels]:
        if self.people and rng.random() < 0.5:
            yield self.people.draw(self.crop, rng)
        for sizes in _FIGURE_SIZES:
            if self.figures and rng.random() < 0.35:
                yield cutouts.placed(self.figures[rng.integers(len(self.figures))], self.crop, rng, sizes)


def _apart(surveyed: Pixels) -> list[Share]:
    """A photo, its people and its terrain."""
    return np.dsplit(surveyed / np.float32(255), [3, 4])


def _compressed(photo: Share, rng: sampling.Rng) -> Share:
    """JPEG spills a figure's colours over its outline, which pasting does not."""
    Image.fromarray(_bytes(photo)).save(data := io.BytesIO(), "JPEG", quality=int(rng.integers(70, 96)))
    return np.asarray(Image.open(data)) / np.float32(255)


def _bytes(picture: Share) -> Pixels:
    return (255 * picture.clip(0, 1) + 0.5).astype(np.uint8)


def _trust(kinds: Share) -> Share:
    """The survey draws things too wide. Outlines that are learnt from it leave them a rim of the old season."""
    edges = cv2.morphologyEx(cv2.blur(kinds.sum(2), (3, 3)), cv2.MORPH_GRADIENT, np.ones((17, 17), np.uint8))
    return np.atleast_3d((1.15 - 1.4 * edges).clip(0.05, 1))


def _growing(kinds: Share) -> Share:
    """Ground and trees, where a season shows most."""
    _, ground, _, trees, _ = np.dsplit(kinds, len(terrain.KINDS))
    return ground + trees


def _grown_over(surveyed: Pixels) -> float:
    return float(_growing(_apart(surveyed[::8, ::8])[2]).mean())
