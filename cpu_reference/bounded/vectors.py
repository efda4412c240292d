"""GLSL's vec3 in bounded numbers. Operators work on each component, and a scalar stands for all three."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from glports.cpu_reference.bounded.numbers import Num, num
from glports.cpu_reference.bounded.valuetype import kind_of, value_type
from glports.cpu_reference.jit import helper


@value_type
@dataclass(frozen=True)
class Vec:
    """A vec3 of bounded numbers."""

    x: Num
    y: Num
    z: Num

    def __add__(self, other: "Vec | Num | float") -> "Vec":
        b = vec3(other)
        return Vec(self.x + b.x, self.y + b.y, self.z + b.z)

    def __radd__(self, other: Num | float) -> "Vec":
        return vec3(other) + self

    def __sub__(self, other: "Vec | Num | float") -> "Vec":
        return self + -vec3(other)

    def __rsub__(self, other: Num | float) -> "Vec":
        return vec3(other) - self

    def __mul__(self, other: "Vec | Num | float") -> "Vec":
        b = vec3(other)
        return Vec(self.x * b.x, self.y * b.y, self.z * b.z)

    def __rmul__(self, other: Num | float) -> "Vec":
        return vec3(other) * self

    def __truediv__(self, other: "Vec | Num | float") -> "Vec":
        b = vec3(other)
        return Vec(self.x / b.x, self.y / b.y, self.z / b.z)

    def __rtruediv__(self, other: Num | float) -> "Vec":
        return vec3(other) / self

    def __neg__(self) -> "Vec":
        return Vec(-self.x, -self.y, -self.z)

    def __abs__(self) -> "Vec":
        return Vec(abs(self.x), abs(self.y), abs(self.z))


@helper
def vec(x: Any, y: Any, z: Any) -> Vec:
    return Vec(num(x), num(y), num(z))


def vec3(source: Any) -> Vec:
    """Like GLSL's one-argument vec3(): the first three of an array or tuple, or a scalar repeated."""
    if isinstance(source, Vec):
        return source
    return vec(*source[:3]) if isinstance(source, np.ndarray | tuple) else vec(source, source, source)


@overload(vec3, strict=False)
def compiled_vec3(source: Any) -> Any:
    if kind_of(source) is Vec:
        return lambda source: source
    if isinstance(source, types.Array | types.BaseTuple):
        return lambda source: vec(source[0], source[1], source[2])
    return lambda source: vec(source, source, source)


def componentwise(function: Callable[..., Num]) -> Callable[..., Any]:
    """Extend a function of one to three `Num`s to plain numbers and to `Vec`s, as GLSL's built-ins are."""
    f = helper(function)

    def scalars(*a: Any) -> Any:
        if len(a) == 1:
            return lambda *a: f(num(a[0]))
        if len(a) == 2:
            return lambda *a: f(num(a[0]), num(a[1]))
        return lambda *a: f(num(a[0]), num(a[1]), num(a[2]))

    def one(*a: Any) -> Vec:
        return Vec(f(a[0].x), f(a[0].y), f(a[0].z))

    def two(*a: Any) -> Vec:
        u, v = vec3(a[0]), vec3(a[1])
        return Vec(f(u.x, v.x), f(u.y, v.y), f(u.z, v.z))

    def three(*a: Any) -> Vec:
        u, v, w = vec3(a[0]), vec3(a[1]), vec3(a[2])
        return Vec(f(u.x, v.x, w.x), f(u.y, v.y, w.y), f(u.z, v.z, w.z))

    def form(kinds: list[Any]) -> Any:
        return (one, two, three)[len(kinds) - 1] if Vec in kinds else scalars(*kinds)

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def general(*a: Any) -> Any:
        return form([type(each) for each in a])(*a)

    del general.__wrapped__  # numba would take the signature from it
    overload(general, strict=False)(lambda *a: form([kind_of(each) for each in a]))
    return general
