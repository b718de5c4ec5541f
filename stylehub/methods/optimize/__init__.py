"""Painting by gradient descent on the pixels, which `gatys` and `mrf` share. Only `options` is free of PyTorch."""
