"""Bounded numbers: ordinary algebra that also works out how far float32 may stray from it.

A twin is written with these. docs/check.md explains the method, and docs/api.md each name.
"""

from glports.cpu_reference.bounded.branches import Branch, less, less_equal, outcomes
from glports.cpu_reference.bounded.functions import (
    acos,
    asin,
    atan,
    ceil,
    clamp,
    cos,
    exp,
    exp2,
    floor,
    fma,
    fract,
    inversesqrt,
    log,
    log2,
    maximum,
    minimum,
    mix,
    mod,
    power,
    round,
    sign,
    sin,
    smoothstep,
    sqrt,
    step,
    tan,
)
from glports.cpu_reference.bounded.geometry import cross, distance, dot, length, normalize, reflect, unit
from glports.cpu_reference.bounded.matrices import Mat2, Mat3, Mat4, mat2, mat3, mat4, transpose
from glports.cpu_reference.bounded.numbers import Num, num
from glports.cpu_reference.bounded.sums import scalar_sum, total, vector_sum
from glports.cpu_reference.bounded.vectors import Vec, Vec2, Vec4, vec, vec2, vec3, vec4
from glports.cpu_reference.compiling.jit import helper

__all__ = [
    "Branch", "Mat2", "Mat3", "Mat4", "Num", "Vec", "Vec2", "Vec4", "acos", "asin", "atan", "ceil", "clamp",
    "cos", "cross", "distance", "dot", "exp", "exp2", "floor", "fma", "fract", "helper", "inversesqrt",
    "length", "less", "less_equal", "log", "log2", "mat2", "mat3", "mat4", "maximum", "minimum", "mix", "mod",
    "normalize", "num", "outcomes", "power", "reflect", "round", "scalar_sum", "sign", "sin", "smoothstep",
    "sqrt", "step", "tan", "total", "transpose", "unit", "vec", "vec2", "vec3", "vec4", "vector_sum",
]  # fmt: skip
