"""What each varying is at each fragment of a batch, and how far from that a driver's may be."""

import math
from typing import Annotated, Any

import numpy as np

from glports.cpu_reference.compiling.jit import lean_helper, lean_kernel
from glports.cpu_reference.compiling.structs import Floats, Ints, Struct, struct
from glports.cpu_reference.pixels.coverage import (
    OURS,
    Rasteriser,
    W,
    box_at,
    depth_at,
    on_plane,
    value_of,
)

# How a row of the result is made. The first three take a slot of the vertices.
SMOOTH, LINEAR, FLAT, COLUMN, ROW, DEPTH, INVERSE_W, FACING, PRIMITIVE, ACROSS_POINT, DOWN_POINT, HELPING = (
    range(12)
)
# The rows of `weights`: each corner's share, and how far a step of the whole box changes the shares.
SHARES, DRIFT_X, DRIFT_Y, SKEW, ROWS = 0, 3, 4, 5, 6
MARKED = 1e50  # a doubt beyond this is no radius, and is passed on as it is


@struct
class Varyings(Struct):
    """Where to put them. As for the vertices, each has a row of values, and then one of doubts."""

    count: int
    ways: Ints
    slots: Ints
    results: Floats
    columns: int
    weights: Floats
    provoking: int  # the corner that a flat varying comes from
    is_float32: bool  # or else the values are not rounded
    unbounded: float  # the doubt of a varying that has no bound
    depth_range: Annotated[
        Any, float, 2
    ]  # the window's z is the first, plus the second times the normalised z
    offset: Annotated[Any, float, 3]  # the factor, the units times their size, and the clamp
    origin: Annotated[Any, float, 3]  # gl_FragCoord: what is added to x and to y, and the sign of y
    point_sign: float


@lean_helper
def weigh(r: Rasteriser, v: Varyings, is_linear: bool) -> None:
    weights, columns = v.weights, v.columns
    for lane in range(r.count):
        shape = r.shapes[r.shape_of[lane]]
        x, y = r.xs[lane] + 0.5, r.ys[lane] + 0.5
        first, second, third = (
            on_plane(shape.weights, x, y),
            on_plane(shape.weights + 3, x, y),
            on_plane(shape.weights + 6, x, y),
        )
        dx, dy, scale = box_at(r, shape, x, y)
        dx, dy = dx + shape.drift, dy + shape.drift
        least = first + second + third - abs(shape.total[0]) * dx - abs(shape.total[1]) * dy
        if r.coverage[lane] & OURS:  # it is shaded within the primitive, even if only a sample is
            first, second, third = max(first, 0.0), max(second, 0.0), max(third, 0.0)
        if is_linear:
            first, second, third, least = first * shape.w[0], second * shape.w[1], third * shape.w[2], 1.0
        whole = 1 / (first + second + third)
        weights[lane], weights[columns + lane], weights[2 * columns + lane] = (
            first * whole,
            second * whole,
            third * whole,
        )
        inverse = 1 / least if least > 0 else math.inf  # past the horizon, there is no bound
        weights[DRIFT_X * columns + lane], weights[DRIFT_Y * columns + lane] = dx * inverse, dy * inverse
        weights[SKEW * columns + lane] = 2 * shape.doubts[W] * scale


@lean_helper
def blend(r: Rasteriser, v: Varyings, slot: int, is_linear: bool, values: Any) -> None:
    """Interpolate one varying. Fragments of one shape are done together, so that the loop can use vectors."""
    columns, weights, start = v.columns, v.weights, 0
    doubts = values + columns
    while start < r.count:
        number, end = r.shape_of[start], start + 1
        while end < r.count and r.shape_of[end] == number:
            end += 1
        shape = r.shapes[number]
        a, da = value_of(r, slot, shape.corners[0])
        b, db = value_of(r, slot, shape.corners[1])
        c, dc = value_of(r, slot, shape.corners[2])
        mark = max(da, db, dc)
        da, db, dc = da + r.fixed * abs(a), db + r.fixed * abs(b), dc + r.fixed * abs(c)
        spread = max(a, b, c) - min(a, b, c)
        # The slopes of value / w, and of 1 / w.
        plane = shape.weights
        wa, wb, wc = (shape.w[0], shape.w[1], shape.w[2]) if is_linear else (1.0, 1.0, 1.0)
        across = plane[0] * wa * a + plane[3] * wb * b + plane[6] * wc * c
        up = plane[1] * wa * a + plane[4] * wb * b + plane[7] * wc * c
        total_across, total_up = (0.0, 0.0) if is_linear else (shape.total[0], shape.total[1])
        is_float32, unbounded = v.is_float32, mark if mark > MARKED else v.unbounded
        for lane in range(start, end):
            first, second, third = weights[lane], weights[columns + lane], weights[2 * columns + lane]
            value = first * a + second * b + third * c
            radius = (
                abs(first) * da + abs(second) * db + abs(third) * dc + weights[SKEW * columns + lane] * spread
            )
            radius += weights[DRIFT_X * columns + lane] * abs(across - value * total_across)
            radius += weights[DRIFT_Y * columns + lane] * abs(up - value * total_up)
            values[lane] = np.float64(np.float32(value)) if is_float32 else value
            doubts[lane] = radius if (radius < 1e38) & (mark < MARKED) else unbounded
        start = end


@lean_helper
def special(r: Rasteriser, v: Varyings, way: int, slot: int, values: Any) -> None:
    """Any row that is no blend of the corners."""
    for lane in range(r.count):
        shape = r.shapes[r.shape_of[lane]]
        x, y = r.xs[lane] + 0.5, r.ys[lane] + 0.5
        value, doubt = 0.0, 0.0
        if way == FLAT:
            value, doubt = value_of(r, slot, shape.corners[v.provoking])
        elif way == COLUMN:
            value = x + v.origin[0]
        elif way == ROW:
            value = y * v.origin[2] + v.origin[1]
        elif way == FACING:
            value, doubt = shape.is_front, v.unbounded if shape.may_flip and not r.culls else 0.0
        elif way == PRIMITIVE:
            value = shape.primitive
        elif way == HELPING:
            value = not r.coverage[lane] & OURS
        else:
            dx, dy, scale = box_at(r, shape, x, y)
            if way == DEPTH:
                value, doubt = depth_at(shape, x, y, dx, dy, scale)
                value, doubt = v.depth_range[0] + v.depth_range[1] * value, abs(v.depth_range[1]) * doubt
                # The steepest slope may be taken as the greater of the two, or as their length.
                slopes = abs(v.depth_range[1] * shape.depth[0]), abs(v.depth_range[1] * shape.depth[1])
                offset = v.offset[0] * max(slopes[0], slopes[1]) + v.offset[1]
                value += (
                    min(offset, v.offset[2])
                    if v.offset[2] > 0
                    else max(offset, v.offset[2])
                    if v.offset[2]
                    else offset
                )
                doubt += (
                    0.5 * abs(v.offset[0]) * max(slopes[0], slopes[1]) + 3 * abs(v.offset[1])
                ) * r.has_bounds
            elif way == INVERSE_W:
                value = on_plane(shape.total, x, y)
                doubt = abs(shape.total[0]) * (dx + shape.drift) + abs(shape.total[1]) * (dy + shape.drift)
                doubt += shape.doubts[W] * scale * scale
            elif r.corner_count == 1:
                offset = x - shape.centre[0] if way == ACROSS_POINT else (shape.centre[1] - y) * v.point_sign
                smallest = max(shape.size - shape.size_doubt, 1e-9)
                value = 0.5 + offset / shape.size
                doubt = (
                    (dx if way == ACROSS_POINT else dy) + abs(offset) * shape.size_doubt / shape.size
                ) / smallest + r.fixed
            else:
                doubt = v.unbounded
            if v.is_float32:
                value = np.float64(np.float32(value))
        values[lane], values[v.columns + lane] = value, doubt if doubt < 1e38 or way == FLAT else v.unbounded


@lean_kernel
def interpolate(r: Rasteriser, v: Varyings) -> None:
    for way in range(FLAT + 1):
        is_weighed = False
        for each in range(v.count):
            values = v.results + 2 * each * v.columns
            if min(v.ways[each], FLAT) != way:
                continue
            if way == FLAT:
                special(r, v, v.ways[each], v.slots[each], values)
                continue
            if not is_weighed:
                weigh(r, v, way == LINEAR)
                is_weighed = True
            blend(r, v, v.slots[each], way == LINEAR, values)
