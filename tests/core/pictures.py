"""Small pictures and measures for the tests of the core and of the methods that need no network."""

import io

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

quick = settings(derandomize=True, database=None, deadline=None, max_examples=30)
sides = st.integers(1, 40)


def any_picture(channels=(1, 3, 4), side=sides):
    """Arrays of any small shape: flat, two-toned or noisy."""
    shapes = st.tuples(side, side, st.sampled_from(channels))
    return arrays(np.uint8, shapes) | st.builds(lambda shape, seed: noise(*shape, seed=seed), shapes, st.integers(0, 9))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def levels(picture):
    return np.asarray(picture).astype(float)


def distance(one, other):
    """The mean difference, in levels."""
    return np.abs(levels(one) - levels(other)).mean()


def same(one, other):
    return np.array_equal(one, other)


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def left_half(size):
    mask = np.zeros(size[::-1], np.uint8)
    mask[:, : size[0] // 2] = 255
    return mask


def with_hidden_half(image, colour):
    """The right half is transparent, and hides the colour."""
    pixels = np.dstack([image, left_half(image.size)])
    pixels[:, image.width // 2 :, :3] = colour
    return Image.fromarray(pixels)
