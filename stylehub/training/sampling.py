"""Folders of pictures as an endless, seeded source of crops."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from stylehub.errors import PictureError
from stylehub.imaging.listing import list_folder
from stylehub.imaging.picture import Pixels, Size, fit
from stylehub.imaging.reading import read

IN_MEMORY = 2048  # decoded pictures kept for each collection; a larger one is read again as needed
MATTES = "mattes"
log = logging.getLogger("stylehub")
Rng = np.random.Generator


def load(path: Path, short_side: int) -> Pixels:
    picture = read(path)
    return picture.resized(shrunk(picture.size, short_side)).filled().rgb


def shrunk(size: Size, short_side: int) -> Size:
    return fit(size, max(size) * min(1, short_side / min(size)))


def files_in(folder: Path) -> list[Path]:
    """A folder's pictures, less the mattes that may lie with portraits."""
    found = [folder] if folder.is_file() else list_folder(folder).pictures
    if not (files := [file for file in found if file.parent != folder / MATTES]):
        raise PictureError(f"There are no pictures in {folder}. Name a folder of JPEG, PNG or other picture files.")
    return files


def matte_of(portrait: Path) -> Path:
    return portrait.parent / MATTES / f"{portrait.stem}.png"


class Collection:
    """Pictures decoded on demand. An unreadable one is named once and skipped."""

    def __init__(self, files: Sequence[Path], decode: Callable[[Path], Pixels]) -> None:
        self._decode = decode
        self._unreadable: set[Path] = set()
        self._get = functools.lru_cache(IN_MEMORY)(self._try)
        with ThreadPoolExecutor(4) as pool:
            if all(picture is None for picture in list(pool.map(self._get, files[:IN_MEMORY]))):
                raise PictureError(f"No picture in {files[0].parent} can be used. See the reasons above.")
        self.files = [file for file in files if file not in self._unreadable]

    @classmethod
    def of(cls, folder: Path, short_side: int) -> "Collection":
        return cls(files_in(folder), lambda path: load(path, short_side))

    def _try(self, path: Path) -> Pixels | None:
        try:
            return None if path in self._unreadable else self._decode(path)
        except PictureError as error:
            log.warning("Skipping %s: %s", path, error)
            self._unreadable.add(path)
            return None

    def draw(self, rng: Rng) -> Pixels:
        while (picture := self._get(self.files[rng.integers(len(self.files))])) is None:
            pass
        return picture

    def pictures(self) -> list[Pixels]:
        """As many as are kept in memory."""
        return [picture for picture in map(self._get, self.files[:IN_MEMORY]) if picture is not None]


class Mixture:
    """Several folders, each drawn from equally often whatever its size. Naming one twice doubles its share."""

    def __init__(self, folders: Sequence[Path], short_side: int) -> None:
        opened = {folder: Collection.of(folder, short_side) for folder in dict.fromkeys(folders)}
        self._collections = [opened[folder] for folder in folders]

    def draw(self, rng: Rng) -> Pixels:
        return self._collections[rng.integers(len(self._collections))].draw(rng)

    def pictures(self) -> list[Pixels]:
        return [picture for collection in self._collections for picture in collection.pictures()]


def sitters_among(batch: int) -> int:
    return (batch + 2) // 4


class Photos:
    """Crops to paint. If there are portraits, the first quarter of each batch is theirs."""

    def __init__(self, photos: Sequence[Path], portraits: Sequence[Path]) -> None:
        self._photos, self._portraits = Mixture(photos, 384), Mixture(portraits, 448) if portraits else None

    def portraits_among(self, count: int) -> int:
        return sitters_among(count) if self._portraits else 0

    def crops(self, count: int, side: int, rng: Rng) -> list[Pixels]:
        return [photo_crop(picture, side, rng) for picture in self._draw(count, rng)]

    def views(self, count: int, side: int, rng: Rng) -> list[Pixels]:
        """Crops that can stand for a whole photo. Whitening a patch of bare wall would only blow up its noise."""
        return [
            max((crop(picture, side, rng, 2 ** rng.uniform(-1, 0.3)) for _ in range(2)), key=np.std)
            for picture in self._draw(count, rng)
        ]

    def _draw(self, count: int, rng: Rng) -> Iterator[Pixels]:
        sources = (self._portraits if n < self.portraits_among(count) else self._photos for n in range(count))
        return (source.draw(rng) for source in sources if source)


def crop(picture: Pixels, side: int, rng: Rng, zoom: float = 1.0) -> Pixels:
    """A random square, enlarged by `zoom` or by as much as it takes to fill `side`."""
    height, width = picture.shape[:2]
    span = min(round(side / zoom), height, width)
    top, left = rng.integers(height - span + 1), rng.integers(width - span + 1)
    part = picture[top : top + span, left : left + span]
    if span != side:
        part = cv2.resize(part, (side, side), interpolation=cv2.INTER_CUBIC if span < side else cv2.INTER_AREA)
    return cv2.flip(part, 1) if rng.random() < 0.5 else part


def aligned_crops(pictures: Sequence[Pixels], side: int, rng: Rng, zoom: float) -> list[Pixels]:
    """The same random square of each, since one seed picks them all."""
    window = int(rng.integers(2**31))
    return [crop(np.ascontiguousarray(picture), side, seeded(window), zoom) for picture in pictures]


def photo_crop(picture: Pixels, side: int, rng: Rng) -> Pixels:
    """A crop as varied as users' photos: some enlarged until they are smooth, some dark, pale or grainy."""
    part = crop(picture, side, rng, zoom=max(1, side / min(picture.shape[:2])) * max(1, 2 ** rng.uniform(-1, 1.2)))
    if rng.random() < 0.3:
        curve = np.linspace(0, 1, 256) ** 2 ** rng.uniform(-0.8, 1.2) * rng.uniform(0.6, 1.1)
        part = cv2.LUT(part, (curve * 255).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.25:
        grain = rng.integers(-(level := rng.integers(2, 9)), level + 1, (side, side), np.int16)
        part = cv2.add(part, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    return part


def stacked(pictures: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(pictures))


def as_batch(stack: Tensor) -> Tensor:
    return stack.permute(0, 3, 1, 2) / 255


def seeded(*seeds: int) -> Rng:
    return np.random.default_rng(seeds)
