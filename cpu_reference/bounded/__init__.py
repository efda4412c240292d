"""Bounded numbers: ordinary algebra that also works out how far float32 may stray from it.

A twin is written with these. docs/check.md explains the method, and docs/api.md each name.
"""

from glports.cpu_reference.bounded.branches import Branch, less, less_equal, outcomes
from glports.cpu_reference.bounded.functions import (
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
    sign,
    sin,
    smoothstep,
    sqrt,
    step,
)
from glports.cpu_reference.bounded.geometry import cross, distance, dot, length, normalize, reflect, unit
from glports.cpu_reference.bounded.numbers import Num, num
from glports.cpu_reference.bounded.sums import scalar_sum, total, vector_sum
from glports.cpu_reference.bounded.vectors import Vec, vec, vec3
from glports.cpu_reference.jit import helper

__all__ = [
    "Branch", "Num", "Vec", "clamp", "cos", "cross", "distance", "dot", "exp", "exp2", "floor", "fma",
    "fract", "helper", "inversesqrt", "length", "less", "less_equal", "log", "log2", "maximum", "minimum",
    "mix", "mod", "normalize", "num", "outcomes", "power", "reflect", "scalar_sum", "sign", "sin",
    "smoothstep", "sqrt", "step", "total", "unit", "vec", "vec3", "vector_sum",
]  # fmt: skip
