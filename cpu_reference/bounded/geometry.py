"""GLSL's geometric functions. Each inherits its bound from the formula that defines it."""

from glports.cpu_reference.bounded.functions import sqrt
from glports.cpu_reference.bounded.numbers import TINY, ULP, Num, is_zero, low
from glports.cpu_reference.bounded.sums import scalar_sum, total
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.jit import helper


@helper
def dot(a: Vec, b: Vec) -> Num:
    # Drivers differ in the order of the two additions.
    return total(scalar_sum() + a.x * b.x + a.y * b.y + a.z * b.z)


@helper
def cross(a: Vec, b: Vec) -> Vec:
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@helper
def length(a: Vec) -> Num:
    return sqrt(dot(a, a))


@helper
def distance(a: Vec, b: Vec) -> Num:
    return length(a - b)


@helper
def normalize(a: Vec) -> Vec:
    """Unbounded if `a` may be zero, where GLSL's result is undefined."""
    return a / length(a)


@helper
def reflect(incident: Vec, normal: Vec) -> Vec:
    return incident - 2.0 * dot(normal, incident) * normal


@helper
def unit(a: Vec) -> Vec:
    """`dot(a, a) > 0.0 ? normalize(a) : vec3(0.0)`. If `a` may be zero, it may point anywhere."""
    if is_zero(a.x) and is_zero(a.y) and is_zero(a.z):
        return a
    anywhere = Num(0.0, 1.0 + 10.0 * ULP)  # normalize() takes at most 1.5 + 4.5 + 2.5 ULP
    if low(dot(a, a)) < TINY:
        return Vec(anywhere, anywhere, anywhere)
    n = normalize(a)
    return Vec(tighter(n.x, anywhere), tighter(n.y, anywhere), tighter(n.z, anywhere))


@helper
def tighter(a: Num, b: Num) -> Num:
    return a if a.radius <= b.radius else b
