"""GLSL's square matrices in bounded numbers. `*` is the product of linear algebra, as it is in GLSL."""

from dataclasses import dataclass
from typing import Any

from glports.cpu_reference.bounded.geometry import dot
from glports.cpu_reference.bounded.valuetype import value_type
from glports.cpu_reference.bounded.vectors import SIZES, Vec, Vec2, Vec4, by_kinds, vec2, vec3, vec4


class Operators:
    """What the three sizes share. Each holds its columns: x, y, z and w."""

    def __add__(self, other: Any) -> Any:
        return plus(self, other)

    def __sub__(self, other: Any) -> Any:
        return plus(self, product(other, -1.0))

    def __mul__(self, other: Any) -> Any:
        return product(self, other)

    def __rmul__(self, other: Any) -> Any:
        return from_the_left(self, other)


@value_type
@dataclass(frozen=True)
class Mat2(Operators):
    """A mat2 of bounded numbers."""

    x: Vec2
    y: Vec2


@value_type
@dataclass(frozen=True)
class Mat3(Operators):
    """A mat3 of bounded numbers."""

    x: Vec
    y: Vec
    z: Vec


@value_type
@dataclass(frozen=True)
class Mat4(Operators):
    """A mat4 of bounded numbers."""

    x: Vec4
    y: Vec4
    z: Vec4
    w: Vec4


@by_kinds
def mat2(*kinds: Any) -> Any:
    """From its columns, or from an array that is indexed [row, column], as numpy's `@` takes it."""
    if len(kinds) == 1:
        return lambda *a: Mat2(vec2(a[0][:, 0]), vec2(a[0][:, 1]))
    return lambda *a: Mat2(vec2(a[0]), vec2(a[1]))


@by_kinds
def mat3(*kinds: Any) -> Any:
    if len(kinds) == 1:
        return lambda *a: Mat3(vec3(a[0][:, 0]), vec3(a[0][:, 1]), vec3(a[0][:, 2]))
    return lambda *a: Mat3(vec3(a[0]), vec3(a[1]), vec3(a[2]))


@by_kinds
def mat4(*kinds: Any) -> Any:
    if len(kinds) == 1:
        return lambda *a: Mat4(vec4(a[0][:, 0]), vec4(a[0][:, 1]), vec4(a[0][:, 2]), vec4(a[0][:, 3]))
    return lambda *a: Mat4(vec4(a[0]), vec4(a[1]), vec4(a[2]), vec4(a[3]))


@by_kinds
def transpose(kind: Any) -> Any:
    def of_two(*a: Any) -> Mat2:
        m = a[0]
        return Mat2(Vec2(m.x.x, m.y.x), Vec2(m.x.y, m.y.y))

    def of_three(*a: Any) -> Mat3:
        m = a[0]
        return Mat3(Vec(m.x.x, m.y.x, m.z.x), Vec(m.x.y, m.y.y, m.z.y), Vec(m.x.z, m.y.z, m.z.z))

    def of_four(*a: Any) -> Mat4:
        m = a[0]
        return Mat4(
            Vec4(m.x.x, m.y.x, m.z.x, m.w.x),
            Vec4(m.x.y, m.y.y, m.z.y, m.w.y),
            Vec4(m.x.z, m.y.z, m.z.z, m.w.z),
            Vec4(m.x.w, m.y.w, m.z.w, m.w.w),
        )

    return {Mat2: of_two, Mat3: of_three, Mat4: of_four}[kind]


@by_kinds
def plus(kind: Any, other: Any) -> Any:
    return {
        Mat2: lambda *a: Mat2(a[0].x + a[1].x, a[0].y + a[1].y),
        Mat3: lambda *a: Mat3(a[0].x + a[1].x, a[0].y + a[1].y, a[0].z + a[1].z),
        Mat4: lambda *a: Mat4(a[0].x + a[1].x, a[0].y + a[1].y, a[0].z + a[1].z, a[0].w + a[1].w),
    }[kind]


@by_kinds
def dots(kind: Any, vector: Any) -> Any:
    """The dot product of each column with a vector."""
    return {
        Mat2: lambda *a: Vec2(dot(a[0].x, a[1]), dot(a[0].y, a[1])),
        Mat3: lambda *a: Vec(dot(a[0].x, a[1]), dot(a[0].y, a[1]), dot(a[0].z, a[1])),
        Mat4: lambda *a: Vec4(dot(a[0].x, a[1]), dot(a[0].y, a[1]), dot(a[0].z, a[1]), dot(a[0].w, a[1])),
    }[kind]


@by_kinds
def transformed(kind: Any, vector: Any) -> Any:
    return lambda *a: dots(transpose(a[0]), a[1])


@by_kinds
def product(kind: Any, other: Any) -> Any:
    """Of a matrix with a vector, a matrix or a scalar."""
    if other in SIZES:
        return lambda *a: transformed(a[0], a[1])
    if other is kind:
        return {
            Mat2: lambda *a: Mat2(transformed(a[0], a[1].x), transformed(a[0], a[1].y)),
            Mat3: lambda *a: Mat3(
                transformed(a[0], a[1].x), transformed(a[0], a[1].y), transformed(a[0], a[1].z)
            ),
            Mat4: lambda *a: Mat4(
                transformed(a[0], a[1].x),
                transformed(a[0], a[1].y),
                transformed(a[0], a[1].z),
                transformed(a[0], a[1].w),
            ),
        }[kind]
    return {
        Mat2: lambda *a: Mat2(a[0].x * a[1], a[0].y * a[1]),
        Mat3: lambda *a: Mat3(a[0].x * a[1], a[0].y * a[1], a[0].z * a[1]),
        Mat4: lambda *a: Mat4(a[0].x * a[1], a[0].y * a[1], a[0].z * a[1], a[0].w * a[1]),
    }[kind]


@by_kinds
def from_the_left(kind: Any, other: Any) -> Any:
    """A row vector, or a scalar, times a matrix."""
    return (lambda *a: dots(a[0], a[1])) if other in SIZES else (lambda *a: product(a[0], a[1]))
