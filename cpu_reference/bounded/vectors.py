"""GLSL's vectors in bounded numbers. Operators work on each component, and a scalar stands for all."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types

from glports.cpu_reference.bounded.numbers import Num, add, divide, multiply, num
from glports.cpu_reference.bounded.valuetype import floats_of, kind_of, value_type
from glports.cpu_reference.compiling.jit import helper, overload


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


class Operators:
    """What Vec2 and Vec4 share. Vec has its own, written out, because the twins' speed rests on them."""

    def __add__(self, other: Any) -> Any:
        return plus(self, other)

    def __radd__(self, other: Any) -> Any:
        return plus(other, self)

    def __sub__(self, other: Any) -> Any:
        return plus(self, negative(other))

    def __rsub__(self, other: Any) -> Any:
        return plus(other, negative(self))

    def __mul__(self, other: Any) -> Any:
        return times(self, other)

    def __rmul__(self, other: Any) -> Any:
        return times(other, self)

    def __truediv__(self, other: Any) -> Any:
        return over(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return over(other, self)

    def __neg__(self) -> Any:
        return negative(self)

    def __abs__(self) -> Any:
        return magnitude(self)


@value_type
@dataclass(frozen=True)
class Vec2(Operators):
    """A vec2 of bounded numbers."""

    x: Num
    y: Num


@value_type
@dataclass(frozen=True)
class Vec4(Operators):
    """A vec4 of bounded numbers."""

    x: Num
    y: Num
    z: Num
    w: Num


SIZES: dict[Any, int] = {Vec2: 2, Vec: 3, Vec4: 4}


def kind_of_either(given: Any) -> Any:
    """Of a Python value or of a numba type. An array or a tuple is a `tuple`."""
    return kind_of(given) or (tuple if isinstance(given, SEQUENCES) else type(given))


SEQUENCES = (np.ndarray, tuple, list, types.Array, types.BaseTuple)


def by_kinds(form: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    """One function, for Python and for compiled code. `form` picks its body by the kinds of the arguments."""

    @functools.wraps(form, assigned=("__name__", "__qualname__", "__doc__"))
    def general(*a: Any) -> Any:
        return form(*map(kind_of_either, a))(*a)

    del general.__wrapped__  # numba would take the signature from it
    overload(general)(lambda *a: form(*map(kind_of_either, a)))
    return general


def component(source: Any, k: int) -> Num:
    """Of a vector, an array or a tuple. A scalar stands for all."""
    if type(source) in SIZES:
        return getattr(source, "xyzw"[k])
    return num(source[k] if isinstance(source, SEQUENCES) else source)


@overload(component)
def compiled_component(source: Any, k: Any) -> Any:
    if kind_of(source) in SIZES:
        return lambda source, k: Num(floats_of(source)[2 * k], floats_of(source)[2 * k + 1])
    if isinstance(source, SEQUENCES):
        return lambda source, k: num(source[k])
    return lambda source, k: num(source)


@by_kinds
def vec2(*kinds: Any) -> Any:
    """From two numbers, or from the first two of a vector, an array or a tuple, or a scalar repeated."""
    if len(kinds) == 2:
        return lambda *a: Vec2(num(a[0]), num(a[1]))
    return lambda *a: Vec2(component(a[0], 0), component(a[0], 1))


@by_kinds
def vec4(*kinds: Any) -> Any:
    """From four numbers, or from a vec3 and a number, or from an array or a tuple, or a scalar repeated."""
    if len(kinds) == 4:
        return lambda *a: Vec4(num(a[0]), num(a[1]), num(a[2]), num(a[3]))
    return lambda *a: Vec4(component(a[0], 0), component(a[0], 1), component(a[0], 2), component(a[-1], 3))


@helper
def vec(x: Any, y: Any, z: Any) -> Vec:
    return Vec(num(x), num(y), num(z))


def vec3(source: Any) -> Vec:
    """Like GLSL's one-argument vec3(): the first three of an array or tuple, or a scalar repeated."""
    if isinstance(source, Vec):
        return source
    if isinstance(source, Vec4):
        return Vec(source.x, source.y, source.z)
    return vec(*source[:3]) if isinstance(source, np.ndarray | tuple) else vec(source, source, source)


@overload(vec3)
def compiled_vec3(source: Any) -> Any:
    if kind_of(source) is Vec:
        return lambda source: source
    if kind_of(source) is Vec4:
        return lambda source: Vec(source.x, source.y, source.z)
    if isinstance(source, types.Array | types.BaseTuple):
        return lambda source: vec(source[0], source[1], source[2])
    return lambda source: vec(source, source, source)


def componentwise(function: Callable[..., Num]) -> Callable[..., Any]:
    """Extend a function of one to three `Num`s to plain numbers and to vectors, as GLSL's built-ins are."""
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

    @by_kinds
    def at(*kinds: Any) -> Any:
        """The function of one component, whose number comes first."""
        if len(kinds) == 2:
            return lambda *a: f(component(a[1], a[0]))
        if len(kinds) == 3:
            return lambda *a: f(component(a[1], a[0]), component(a[2], a[0]))
        return lambda *a: f(component(a[1], a[0]), component(a[2], a[0]), component(a[3], a[0]))

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def form(*kinds: Any) -> Any:
        if len(sizes := {SIZES[kind] for kind in kinds if kind in SIZES}) > 1:
            raise TypeError(f"vectors of {min(sizes)} and of {max(sizes)} components do not go together")
        if Vec2 in kinds:
            return lambda *a: Vec2(at(0, *a), at(1, *a))
        if Vec4 in kinds:
            return lambda *a: Vec4(at(0, *a), at(1, *a), at(2, *a), at(3, *a))
        return (one, two, three)[len(kinds) - 1] if Vec in kinds else scalars(*kinds)

    return by_kinds(form)


plus = componentwise(lambda a, b: add(a, b))
times = componentwise(lambda a, b: multiply(a, b))
over = componentwise(lambda a, b: divide(a, b))
negative = componentwise(lambda a: -a)
magnitude = componentwise(lambda a: abs(a))
