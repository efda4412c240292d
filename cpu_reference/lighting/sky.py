"""The sky as daylight.glsl reads it: blurred beforehand for each roughness (Karis, 2013).

A *panorama* is an equirectangular picture of radiance, top row first, as an .hdr file holds it. Its middle
lies along +x, as in three.js and Blender. A *sky* is an array [roughness, row, column, RGB], in which each
layer is an octahedral map. The last layer is also the diffuse light: see `lobe`.

The port and the twin both take a sky as given. tests/inputs/test_lighting.py judges it.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

LAYERS = 9  # of roughness, evenly from 0 to 1
MOST_SIDE = 256  # OpenGL 3.3 promises no larger 3D texture
MOST_RADIANCE = 1e9


def directions(rows: int) -> np.ndarray:
    """To the middle of each pixel of a panorama."""
    down = (np.arange(rows)[:, None] + 0.5) * math.pi / rows
    around = (np.arange(2 * rows) + 0.5) * math.pi / rows - math.pi
    ring = np.sin(down)
    return np.dstack(np.broadcast_arrays(ring * np.cos(around), np.cos(down), ring * np.sin(around)))


def resized(panorama: np.ndarray, rows: int) -> np.ndarray:
    """Each new pixel is the mean of what it covers, by solid angle, so a small bright sun keeps its power."""
    height, width, _ = panorama.shape
    old, new = (np.cos(np.linspace(0, math.pi, count + 1)) for count in (height, rows))
    overlaps = (np.minimum.outer(new[:-1], old[:-1]) - np.maximum.outer(new[1:], old[1:])).clip(0)
    weights = (overlaps / overlaps.sum(axis=1, keepdims=True)).astype(np.float32)
    bands = np.tensordot(weights, panorama, 1).astype(np.float32)
    old, new = (np.linspace(0, 1, count + 1) for count in (width, 2 * rows))
    overlaps = (np.minimum.outer(new[1:], old[1:]) - np.maximum.outer(new[:-1], old[:-1])).clip(0)
    return (2 * rows * overlaps).astype(np.float32) @ bands


def lobe(cosines: np.ndarray, roughness: float) -> np.ndarray:
    """How much a surface that faces the eye takes from each direction, by its cosine with the normal.

    At a roughness of 1 GGX is flat, and only the cosine is left. That is also how a matte surface is lit.
    """
    alpha_squared = roughness**4
    return cosines.clip(0) / ((1 + cosines) / 2 * (alpha_squared - 1) + 1) ** 2


def blurred(panorama: np.ndarray, roughness: float) -> np.ndarray:
    """Between any two rows the weights depend only on the columns' difference, so an FFT applies them."""
    rows = len(panorama)
    towards = directions(rows)
    cosines = np.einsum("ik,jnk->ijn", towards[:, 0], towards, optimize=True)
    weights = lobe(cosines, roughness) * np.hypot(towards[:, :1, 0], towards[:, :1, 2])  # by solid angle
    spectra = np.fft.rfft(weights / weights.sum(axis=(1, 2), keepdims=True)).real.transpose(2, 0, 1)
    mixed = spectra @ np.fft.rfft(panorama.astype(float), axis=1).swapaxes(0, 1)
    return np.fft.irfft(mixed.swapaxes(0, 1), axis=1).clip(0)


def octahedral(panorama: np.ndarray, side: int) -> np.ndarray:
    """The texels of the border lie on the fold itself, so a filter meets no seam."""
    z, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    y = 1 - np.abs(x) - np.abs(z)
    x, z = np.where(y < 0, np.copysign([1 - np.abs(z), 1 - np.abs(x)], [x, z]), [x, z]) + 0.0  # no -0.0
    rows, columns, _ = panorama.shape
    # The row past each pole is the one before it, half a turn round.
    beyond = np.roll(panorama[[0, -1]], columns // 2, axis=1)
    panorama = np.vstack([beyond[:1], panorama, beyond[1:]])
    row, down = np.divmod(np.arctan2(np.hypot(x, z), y) / math.pi * rows + 0.5, 1)
    column, across = np.divmod((np.arctan2(z, x) / math.tau + 0.5) * columns - 0.5, 1)
    result = np.zeros((side, side, 3))
    for near_row, row_share in ((row, 1 - down), (row + 1, down)):
        for near_column, share in ((column, 1 - across), (column + 1, across)):
            texels = panorama[near_row.astype(int), near_column.astype(int) % columns]
            result += (row_share * share)[..., None] * texels
    return result


def prefiltered(panorama: np.ndarray, side: int = MOST_SIDE) -> np.ndarray:
    """A wide lobe needs few pixels. A narrow one is given no more than the map can show."""
    sharp = resized(panorama, side * 5 // 8)  # its pixels are about as large as the map's texels
    layers = [sharp]
    for roughness in np.linspace(0, 1, LAYERS)[1:]:
        rows = min(max(round(4 / roughness**2), side // 4), side // 2)
        layers.append(blurred(resized(sharp, rows), roughness))
    return np.array([octahedral(each, side) for each in layers], np.float32)


def uniform(radiance: ArrayLike) -> np.ndarray:
    """The same light from all round."""
    return np.full((2, 2, 2, 3), radiance, np.float32)


@cache
def built_in() -> np.ndarray:
    """A bright overcast day over dark ground, with a few clouds for metal to show. It has no colour."""
    towards = directions(60)
    height = towards[..., 1]
    above = (0.5 + 12 * height).clip(0, 1)
    radiance = above * (0.26 + 0.3 * (1 - height.clip(0)) ** 4) + (1 - above) * (0.15 + 0.04 * height)
    for middle, size, brightness in (
        ((-0.7, 0.5, 0.5), 0.08, 1.3),
        ((0.85, 0.35, 0.35), 0.05, 1.1),
        ((0.3, 0.55, -0.8), 0.1, 1.5),
        ((-0.8, 0.3, -0.5), 0.04, 1.2),
    ):
        off_centre = 1 - towards @ middle / np.linalg.norm(middle)
        radiance += brightness * above * np.exp(-((off_centre / size) ** 3))
    return prefiltered(np.dstack([radiance] * 3), side=96)
