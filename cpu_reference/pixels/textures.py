"""Which texels a texture read can reach. The twins' pictures and the software GPU both ask here.

GL sets no precision for a filter's weights. But whatever they are, the result lies between the least
and the greatest of the texels that the coordinate can reach.
"""

import math

import numpy as np

from glports.cpu_reference.bounded.numbers import Num, between
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper, inlined
from glports.cpu_reference.pixels.raster import FIXED

# OpenGL's own numbers for the ways to wrap. Any other is GL_CLAMP_TO_BORDER, or the old GL_CLAMP.
REPEAT, TO_EDGE, MIRRORED, MIRRORED_ONCE = 0x2901, 0x812F, 0x8370, 0x8743
BORDER = -1
SUBTEXEL = 1 / 256  # how finely a coordinate is held
WEIGHT_ERROR = 2 * SUBTEXEL  # of a linear filter along each axis, where a twin goes by the weights
LEVEL_ERROR = 1 / 8  # a level's logarithm has a few bits after the point, and may be a straight line
MOST_REACHED = 64  # texels along one axis. Further, a twin takes a read to be any colour


@inlined
def wrapped(texel: int, size: int, wrap: int) -> int:
    if 0 <= texel < size:
        return texel
    if wrap == REPEAT:
        return texel % size
    if wrap == MIRRORED:
        return min(texel % (2 * size), 2 * size - 1 - texel % (2 * size))
    if wrap == TO_EDGE:
        return min(max(texel, 0), size - 1)
    if wrap == MIRRORED_ONCE:
        return min(max(texel, -1 - texel), size - 1)
    return BORDER


@inlined
def reach(place: float, radius: float, blends: bool) -> tuple[int, int]:
    """Return the first texel and one past the last, before wrapping. The arguments are in texels."""
    if blends:
        return math.floor(place - radius - 0.5), math.ceil(place + radius + 0.5)
    return math.floor(place - radius), math.floor(place + radius) + 1


@inlined
def open_levels(least_scale: float, greatest_scale: float) -> tuple[float, float]:
    """Return the range of the level of detail, from the range of the texels that one pixel spans."""
    return math.log2(max(least_scale, 1e-9)) - LEVEL_ERROR, math.log2(max(greatest_scale, 1e-9)) + LEVEL_ERROR


@helper
def texels_reached(coordinate: Num, size: int, blends: bool) -> range:
    """Return the texels along one axis that a read can reach, or none if the coordinate could be anywhere."""
    radius = (coordinate.radius + FIXED * (1 + abs(coordinate.value))) * size + (0.0 if blends else SUBTEXEL)
    first, end = reach(coordinate.value * size, radius, blends) if 2 * radius < MOST_REACHED else (0, 0)
    return range(first, end)


@helper
def stops_in(span: tuple[float, float]) -> range:
    """A linear filter is extreme at the ends of a span or at a texel. The caller clamps these to it."""
    return range(math.floor(span[0]), math.ceil(span[1]) + 1)


@helper
def channel(pixels: np.ndarray, wrap: tuple[int, int], u: Num, v: Num, k: int) -> Num:
    height, width, _ = pixels.shape
    least, greatest = 1.0, 0.0
    for y in texels_reached(v, height, True):
        for x in texels_reached(u, width, True):
            texel = pixels[wrapped(y, height, wrap[1]), wrapped(x, width, wrap[0]), k] / 255
            least, greatest = min(least, texel), max(greatest, texel)
    return between(min(least, greatest) - FIXED, max(least, greatest) + FIXED)


@helper
def texture(pixels: np.ndarray, wrap: tuple[int, int], u: Num, v: Num) -> tuple[Vec, Num]:
    """For a twin: RGB and alpha, from RGBA bytes with GL_LINEAR filtering and no mipmaps."""
    red = channel(pixels, wrap, u, v, 0)
    green = channel(pixels, wrap, u, v, 1)
    return Vec(red, green, channel(pixels, wrap, u, v, 2)), channel(pixels, wrap, u, v, 3)
