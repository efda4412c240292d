"""Arithmetic on the two ends of a bounded number, for those whose range is wide.

The usual operators keep the value in the middle, so a wide range spills over on one side: the square of
0 to 1 would reach below zero. These do not.
"""

import math

from glports.cpu_reference.bounded.numbers import Num, between, high, low
from glports.cpu_reference.bounded.vectors import componentwise
from glports.cpu_reference.compiling.jit import helper


@helper
def ends_of(x: Num) -> tuple[Num, Num]:
    return Num(low(x), 0.0), Num(high(x), 0.0)


@helper
def from_to(first: Num, last: Num) -> Num:
    return between(low(first), high(last))


@componentwise
def hull(a: Num, b: Num) -> Num:
    return between(min(low(a), low(b)), max(high(a), high(b)))


@componentwise
def clamped(x: Num, least: Num, greatest: Num) -> Num:
    """Like clamp(), but with no room to spare on the side where the range has been cut."""
    if not x.radius < math.inf:
        return between(least.value, greatest.value)
    return between(
        min(max(low(x), least.value), greatest.value), min(max(high(x), least.value), greatest.value)
    )


@helper
def at_least(x: Num, other: Num) -> Num:
    return between(max(low(x), low(other)), max(high(x), high(other)))


@helper
def magnitude(x: Num) -> Num:
    return between(max(abs(x.value) - x.radius, 0.0), abs(x.value) + x.radius)


@helper
def positive_product(a: Num, b: Num) -> Num:
    """Of two numbers that are not below zero, but for rounding."""
    (a0, a1), (b0, b1) = ends_of(a), ends_of(b)
    return from_to(a0 * b0, a1 * b1) if a0.value >= 0 and b0.value >= 0 else a * b


@helper
def squared(x: Num) -> Num:
    return positive_product(magnitude(x), magnitude(x))
