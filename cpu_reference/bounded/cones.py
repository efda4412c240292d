"""A direction that is only known to lie within some angle of an axis.

A `Vec` bounds each component apart, and so forgets that a unit vector has length 1. Normalising a loosely
known normal and reflecting in it would widen its bound five to ten times. A cone only doubles.
"""

import math
from typing import NamedTuple

from glports.cpu_reference.bounded.allowances import HUGE, TINY, ULP
from glports.cpu_reference.bounded.numbers import Num, between
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper

# Two vectors have been normalised, at 8.5 ulps each, and their dot product takes 3. Its square has twice
# that, and the products and sums around it take the rest.
COSINE_ERROR = 48 * ULP


class Cone(NamedTuple):
    """The axis has length 1. At an angle of pi, the direction may be any."""

    x: float
    y: float
    z: float
    angle: float


@helper
def cone_of(vector: Vec) -> Cone:
    """GLSL's normalize()."""
    x, y, z = vector.x, vector.y, vector.z
    size = math.sqrt(x.value**2 + y.value**2 + z.value**2)
    radius = math.sqrt(x.radius**2 + y.radius**2 + z.radius**2)
    if not (size - radius > math.sqrt(TINY) and size + radius < math.sqrt(HUGE)):
        return Cone(1.0, 0.0, 0.0, math.pi)
    return Cone(x.value / size, y.value / size, z.value / size, math.asin(radius / size) + COSINE_ERROR)


@helper
def angles_between(a: Cone, b: Cone) -> tuple[float, float]:
    """The least and the greatest."""
    across = (a.y * b.z - a.z * b.y) ** 2 + (a.z * b.x - a.x * b.z) ** 2 + (a.x * b.y - a.y * b.x) ** 2
    angle = math.atan2(math.sqrt(across), a.x * b.x + a.y * b.y + a.z * b.z)
    return max(angle - a.angle - b.angle, 0.0), min(angle + a.angle + b.angle, math.pi)


@helper
def cosine(a: Cone, b: Cone) -> Num:
    """dot(a, b)"""
    least, greatest = angles_between(a, b)
    return between(math.cos(greatest) - COSINE_ERROR, math.cos(least) + COSINE_ERROR)


@helper
def sine_squared(a: Cone, b: Cone) -> Num:
    """1 - dot(a, b)^2"""
    least, greatest = angles_between(a, b)
    first, last = math.sin(least) ** 2, math.sin(greatest) ** 2
    most = 1.0 if least < math.pi / 2 < greatest else max(first, last)
    return between(min(first, last) - COSINE_ERROR, most + COSINE_ERROR)


@helper
def components(a: Cone) -> Vec:
    x, y, z = Cone(1.0, 0.0, 0.0, 0.0), Cone(0.0, 1.0, 0.0, 0.0), Cone(0.0, 0.0, 1.0, 0.0)
    return Vec(cosine(a, x), cosine(a, y), cosine(a, z))


@helper
def mirror_image(view: Cone, normal: Cone) -> Cone:
    """reflect(-view, normal). A mirror that turns by an angle turns the image by twice that."""
    twice = 2 * (view.x * normal.x + view.y * normal.y + view.z * normal.z)
    angle = min(view.angle + 2 * (normal.angle + COSINE_ERROR), math.pi)
    return Cone(twice * normal.x - view.x, twice * normal.y - view.y, twice * normal.z - view.z, angle)
