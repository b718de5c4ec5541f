"""More styles than the folders hold: paintings recoloured and turned, and abstract patterns drawn at random."""

import cv2
import numpy as np

from stylehub.imaging.picture import Pixels
from stylehub.training.sampling import Rng, crop


def varied(painting: Pixels, side: int, rng: Rng) -> Pixels:
    short = min(painting.shape[:2])
    # From the whole painting down to a close look at its strokes.
    zoom = np.exp(rng.uniform(np.log(side / short), np.log(max(side / short, 1.25))))
    part = crop(painting, side, rng, zoom)
    if rng.random() < 0.3:
        part = np.ascontiguousarray(np.rot90(part, int(rng.integers(1, 4))))
    if rng.random() < 0.6:
        grey = np.full((3, 3), 1 / 3)
        turn = cv2.Rodrigues(np.full(3, rng.uniform(-np.pi, np.pi) / 3**0.5))[0]
        saturation = 0 if rng.random() < 0.06 else 2 ** rng.uniform(-0.5, 1.2)
        matrix = (grey + saturation * (turn - grey)) * 2 ** rng.uniform(-0.3, 0.8)
        mean = np.array(cv2.mean(part)[:3])
        centre = turn @ (mean if saturation else grey @ mean) + rng.uniform(-35, 25)
        part = cv2.transform(part, np.c_[matrix, centre - matrix @ mean])
    return part


def abstract(painting: Pixels, side: int, rng: Rng) -> Pixels:
    """Overlapping facets, discs or strokes in a painting's colours: the hard edges that most paintings lack."""
    source = varied(painting, side, rng)
    palette = source[rng.integers(side, size=(count := rng.integers(3, 24))), rng.integers(side, size=count)]
    palette = ((palette - palette.mean()) * rng.uniform(1, 2.2) + palette.mean()).clip(0, 255)
    canvas = np.full_like(source, palette[0])
    size = side * 2 ** rng.uniform(-4.5, -2)
    corners = rng.choice([3, 4, 5, 20], size=2)
    thinness, heading, spread = 2 ** rng.uniform(-3, 0), rng.uniform(0, np.pi), rng.choice([0, 0.3, 3, 3])
    outline = rng.choice([0, 0, 1, 2]), (int(rng.choice([15, 15, 235])),) * 3
    for _ in range(min(300, int(1.2 * (side / size) ** 2 / thinness**0.5))):
        angles = np.linspace(0, 2 * np.pi, rng.choice(corners), endpoint=False) + np.pi / 4
        shape = (np.cos(angles) + 1j * thinness * np.sin(angles)) * size * 2 ** rng.uniform(-1, 1)
        shape = shape * np.exp(1j * (heading + spread * rng.normal())) + complex(*rng.uniform(0, side, 2))
        points = [np.c_[shape.real, shape.imag].astype(np.int32)]
        cv2.fillPoly(canvas, points, (palette[rng.integers(count)] + rng.normal(0, 8)).tolist(), cv2.LINE_AA)
        if outline[0]:
            cv2.polylines(canvas, points, True, outline[1], int(outline[0]), cv2.LINE_AA)
    bend = cv2.resize(rng.normal(0, rng.choice([0, 4, 12]), (6, 6, 2)).astype(np.float32), (side, side), None, 0, 0, 2)
    grid = np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0)
    canvas = cv2.remap(canvas, grid + bend, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    grain = rng.uniform(0.05, 0.4)
    return cv2.addWeighted(canvas, 1, source, grain, -grain * float(source[::8, ::8].mean()))
