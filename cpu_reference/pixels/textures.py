"""A texture read, in bounded numbers.

GL sets no precision for a filter's weights. But whatever they are, the result lies between the least
and the greatest of the texels that the coordinate can reach.
"""

import math

import numpy as np

from glports.cpu_reference.bounded.numbers import Num, between, high, low
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper
from glports.cpu_reference.gltf.rig import CLAMP, MIRROR
from glports.cpu_reference.pixels.stages import FIXED

MOST_REACHED = 64  # texels along one axis. Further, a read may be any colour


@helper
def reach(coordinate: Num, size: int) -> tuple[int, int]:
    """The first texel and one past the last, before wrapping."""
    doubt = FIXED * (1 + abs(coordinate.value))
    least = (low(coordinate) - doubt) * size - 0.5
    greatest = (high(coordinate) + doubt) * size - 0.5
    return (math.floor(least), math.floor(greatest) + 2) if greatest - least < MOST_REACHED else (0, 0)


@helper
def wrapped(texel: int, size: int, wrap: int) -> int:
    if wrap == CLAMP:
        return min(max(texel, 0), size - 1)
    if wrap == MIRROR and texel // size % 2 == 1:
        return size - 1 - texel % size
    return texel % size


@helper
def channel(pixels: np.ndarray, wrap: tuple[int, int], u: Num, v: Num, k: int) -> Num:
    height, width, _ = pixels.shape
    (left, right), (top, bottom) = reach(u, width), reach(v, height)
    if left == right or top == bottom:
        return between(0.0, 1.0)
    least, greatest = 1.0, 0.0
    for y in range(top, bottom):
        for x in range(left, right):
            texel = pixels[wrapped(y, height, wrap[1]), wrapped(x, width, wrap[0]), k] / 255
            least, greatest = min(least, texel), max(greatest, texel)
    return between(least - FIXED, greatest + FIXED)


@helper
def texture(pixels: np.ndarray, wrap: tuple[int, int], u: Num, v: Num) -> tuple[Vec, Num]:
    """RGB and alpha, from RGBA bytes with GL_LINEAR filtering and no mipmaps."""
    red = channel(pixels, wrap, u, v, 0)
    green = channel(pixels, wrap, u, v, 1)
    return Vec(red, green, channel(pixels, wrap, u, v, 2)), channel(pixels, wrap, u, v, 3)
