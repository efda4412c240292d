"""What each varying is at each fragment of a batch, and how far from that a driver's may be."""

import math
from typing import Annotated, Any

import numpy as np

from glports.cpu_reference.compiling.jit import lean_helper, lean_kernel
from glports.cpu_reference.compiling.structs import Bytes, Floats, Ints, Struct, struct
from glports.cpu_reference.pixels.coverage import (
    OURS,
    Rasteriser,
    Shape,
    W,
    box_at,
    depth_at,
    on_plane,
    value_of,
)

# How a row of the result is made. The first three take a slot of the vertices.
SMOOTH, LINEAR, FLAT = range(3)
COLUMN, ROW, DEPTH, INVERSE_W, FACING, PRIMITIVE, ACROSS_POINT, DOWN_POINT, IS_HELPER = range(3, 12)
# The rows of `weights`, after one for each corner's share: how far a step of the whole box changes those.
DRIFT_X, DRIFT_Y, SKEW, ROWS = range(3, 7)
TAINTED = 1e50  # a radius beyond this is one of the software GPU's taints, and is passed on as it is


@struct
class Varyings(Struct):
    """The varyings of a batch. As for the vertices, each has a row of values, and then one of radii."""

    count: int
    ways: Ints
    slots: Ints
    results: Floats
    columns: int
    weights: Floats
    provoking: int  # the corner that a flat varying comes from
    is_float32: bool  # or else the values are not rounded
    unbounded: float  # the radius of a varying that has no bound
    depth_range: Annotated[Any, float, 2]  # the window's z is the first, plus the second times normalised z
    offset: Annotated[Any, float, 3]  # the factor, the units times their size, and the clamp
    origin: Annotated[Any, float, 3]  # gl_FragCoord: what is added to x and to y, and the sign of y
    point_sign: float
    # With multisampling
    sample_count: int
    samples: Floats  # the x and y of each, within its pixel
    at_centre: Bytes  # for each row: whether it is taken at the pixel's centre, even outside the triangle
    is_extrapolated: Bytes  # for each fragment: whether those rows were taken outside it


@lean_helper
def least_inside(shape: Shape, x: float, y: float, dx: float, dy: float) -> float:
    """Return a number above zero if all of the box around a place is inside a triangle.

    With dx and dy negated, it is below zero only if all of the box is outside.
    """
    least = math.inf
    for corner in range(3):
        plane = shape.weights + 3 * corner
        least = min(least, on_plane(plane, x, y) - abs(plane[0]) * dx - abs(plane[1]) * dy)
    return least


@lean_helper
def covers_only_samples(v: Varyings, shape: Shape, x: float, y: float, dx: float, dy: float) -> bool:
    """Return whether a triangle surely covers a sample of a pixel, and surely not its centre."""
    covers = False
    for sample in range(v.sample_count if least_inside(shape, x, y, -dx, -dy) < 0 else 0):
        place = v.samples + 2 * sample
        covers |= least_inside(shape, x - 0.5 + place[0], y - 0.5 + place[1], dx, dy) > 0
    return covers


@lean_helper
def find_weights(r: Rasteriser, v: Varyings, is_linear: bool, at_centre: bool) -> None:
    """Fill `v.weights` with each fragment's barycentric coordinates, and with how far they may be off."""
    weights, columns = v.weights, v.columns
    for lane in range(r.count):
        shape = r.shapes[r.shape_of[lane]]
        x, y = r.xs[lane] + 0.5, r.ys[lane] + 0.5
        planes = shape.weights
        first, second, third = on_plane(planes, x, y), on_plane(planes + 3, x, y), on_plane(planes + 6, x, y)
        dx, dy, scale = box_at(r, shape, x, y)
        dx, dy = dx + shape.drift, dy + shape.drift
        least = first + second + third - abs(shape.total[0]) * dx - abs(shape.total[1]) * dy
        # It is shaded within the primitive, even if only a sample is.
        is_within = r.coverage[lane] & OURS != 0
        if at_centre:
            is_outside = r.corner_count == 3 and least > 0 and covers_only_samples(v, shape, x, y, dx, dy)
            v.is_extrapolated[lane] = is_outside
            is_within &= not is_outside
        if is_within:
            first, second, third = max(first, 0.0), max(second, 0.0), max(third, 0.0)
        if is_linear:
            first, second, third, least = first * shape.w[0], second * shape.w[1], third * shape.w[2], 1.0
        whole = 1 / (first + second + third)
        weights[lane] = first * whole
        weights[columns + lane] = second * whole
        weights[2 * columns + lane] = third * whole
        inverse = 1 / least if least > 0 else math.inf  # past the horizon, there is no bound
        weights[DRIFT_X * columns + lane], weights[DRIFT_Y * columns + lane] = dx * inverse, dy * inverse
        weights[SKEW * columns + lane] = 2 * shape.radii[W] * scale


@lean_helper
def interpolate_row(r: Rasteriser, v: Varyings, slot: int, is_linear: bool, values: Any) -> None:
    """Interpolate one varying. Fragments of one shape are done together, so that the loop can use vectors."""
    columns, weights, start = v.columns, v.weights, 0
    radii = values + columns
    while start < r.count:
        number, end = r.shape_of[start], start + 1
        while end < r.count and r.shape_of[end] == number:
            end += 1
        shape = r.shapes[number]
        a, da = value_of(r, slot, shape.corners[0])
        b, db = value_of(r, slot, shape.corners[1])
        c, dc = value_of(r, slot, shape.corners[2])
        worst = max(da, db, dc)
        da, db, dc = da + r.fixed * abs(a), db + r.fixed * abs(b), dc + r.fixed * abs(c)
        spread = max(a, b, c) - min(a, b, c)
        # The slopes of value / w, and of 1 / w.
        plane = shape.weights
        wa, wb, wc = (shape.w[0], shape.w[1], shape.w[2]) if is_linear else (1.0, 1.0, 1.0)
        across = plane[0] * wa * a + plane[3] * wb * b + plane[6] * wc * c
        up = plane[1] * wa * a + plane[4] * wb * b + plane[7] * wc * c
        total_across, total_up = (0.0, 0.0) if is_linear else (shape.total[0], shape.total[1])
        is_float32, unbounded = v.is_float32, worst if worst > TAINTED else v.unbounded
        for lane in range(start, end):
            first, second, third = weights[lane], weights[columns + lane], weights[2 * columns + lane]
            value = first * a + second * b + third * c
            radius = abs(first) * da + abs(second) * db + abs(third) * dc
            radius += weights[SKEW * columns + lane] * spread
            radius += weights[DRIFT_X * columns + lane] * abs(across - value * total_across)
            radius += weights[DRIFT_Y * columns + lane] * abs(up - value * total_up)
            values[lane] = np.float64(np.float32(value)) if is_float32 else value
            radii[lane] = radius if (radius < 1e38) & (worst < TAINTED) else unbounded
        start = end


@lean_helper
def fill_row(r: Rasteriser, v: Varyings, way: int, slot: int, values: Any) -> None:
    """Fill a row that is not interpolated: a flat varying, or a built-in input such as gl_FragCoord."""
    for lane in range(r.count):
        shape = r.shapes[r.shape_of[lane]]
        x, y = r.xs[lane] + 0.5, r.ys[lane] + 0.5
        value, radius = 0.0, 0.0
        if way == FLAT:
            value, radius = value_of(r, slot, shape.corners[v.provoking])
        elif way == COLUMN:
            value = x + v.origin[0]
        elif way == ROW:
            value = y * v.origin[2] + v.origin[1]
        elif way == FACING:
            value, radius = shape.is_front, v.unbounded if shape.may_flip and not r.culls else 0.0
        elif way == PRIMITIVE:
            value = shape.primitive
        elif way == IS_HELPER:
            value = not r.coverage[lane] & OURS
        else:
            dx, dy, scale = box_at(r, shape, x, y)
            if way == DEPTH:
                value, radius = depth_at(shape, x, y, dx, dy, scale)
                value, radius = v.depth_range[0] + v.depth_range[1] * value, abs(v.depth_range[1]) * radius
                # The steepest slope may be taken as the greater of the two, or as their length.
                slope = max(abs(v.depth_range[1] * shape.depth[0]), abs(v.depth_range[1] * shape.depth[1]))
                offset, clamp = v.offset[0] * slope + v.offset[1], v.offset[2]
                if clamp:
                    offset = min(offset, clamp) if clamp > 0 else max(offset, clamp)
                value += offset
                radius += (0.5 * abs(v.offset[0]) * slope + 3 * abs(v.offset[1])) * r.has_bounds
            elif way == INVERSE_W:
                value = on_plane(shape.total, x, y)
                radius = abs(shape.total[0]) * (dx + shape.drift) + abs(shape.total[1]) * (dy + shape.drift)
                radius += shape.radii[W] * scale * scale
            elif r.corner_count == 1:
                offset = x - shape.centre[0] if way == ACROSS_POINT else (shape.centre[1] - y) * v.point_sign
                smallest = max(shape.size - shape.size_radius, 1e-9)
                value = 0.5 + offset / shape.size
                shift = (dx if way == ACROSS_POINT else dy) + abs(offset) * shape.size_radius / shape.size
                radius = shift / smallest + r.fixed
            else:
                radius = v.unbounded
            if v.is_float32:
                value = np.float64(np.float32(value))
        values[lane] = value
        values[v.columns + lane] = radius if radius < 1e38 or way == FLAT else v.unbounded


@lean_kernel
def interpolate(r: Rasteriser, v: Varyings) -> None:
    for way in range(FLAT + 1):
        has_weights, at_centre = False, False
        for each in range(v.count):
            values = v.results + 2 * each * v.columns
            if min(v.ways[each], FLAT) != way:
                continue
            if way == FLAT:
                fill_row(r, v, v.ways[each], v.slots[each], values)
                continue
            wanted = v.sample_count > 0 and v.at_centre[each] != 0
            if not has_weights or at_centre != wanted:
                has_weights, at_centre = True, wanted
                find_weights(r, v, way == LINEAR, at_centre)
            interpolate_row(r, v, v.slots[each], way == LINEAR, values)
