"""One value, worked out in two orders that round differently. A right shader may use either."""

from glports.cpu_reference.bounded.numbers import Num
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper


@helper
def wider(a: Num, b: Num) -> Num:
    return a if a.radius >= b.radius else b


@helper
def either_way(a: Vec, b: Vec) -> Vec:
    """Both must be the same exact value, so that the wider bound allows both."""
    return Vec(wider(a.x, b.x), wider(a.y, b.y), wider(a.z, b.z))
