"""The colliders in float32, for sixteen points at once. The simulators of the three techniques call these.

A lane that has its answer idles until the others have theirs. `active` is the lanes that hold a real point.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.colliders.inputs import PLANE, ROUNDED_BOX, SOLID, World
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.compiling.lanes import (
    bits_of,
    dot,
    maximum,
    minimum,
    no_longer_than,
    spread,
    vector,
    where,
    xyz,
)

AXES = np.array([(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)], np.float32)
DOUBLINGS = 20  # of the reach of an escape
FINEST_PARTS = 256  # of a move
MOST_STRIDES = 32
MOST_LEGS = 3


@inlined
def everywhere(row: np.ndarray) -> Any:
    return vector(row[0], row[1], row[2])


@inlined
def times(columns: np.ndarray, v: Any) -> Any:
    x, y, z = xyz(v)
    return x * everywhere(columns[0]) + y * everywhere(columns[1]) + z * everywhere(columns[2])


@inlined
def of_rounded_box(collider: np.void, point: Any) -> Any:
    beyond = maximum(point, 0 - point) - everywhere(collider["half_size"])
    x, y, z = xyz(beyond)
    greatest = maximum(x, maximum(y, z))
    outside = maximum(beyond, 0)
    distance = lanes.sqrt(dot(outside, outside))
    face = where(y < greatest, where(x < greatest, vector(0, 0, 1), vector(1, 0, 0)), vector(0, 1, 0))
    normal = where(distance > 0, outside * (1 / distance), face)
    (px, py, pz), (nx, ny, nz) = xyz(point), xyz(normal)
    normal = vector(where(px < 0, 0 - nx, nx), where(py < 0, 0 - ny, ny), where(pz < 0, 0 - nz, nz))
    return distance + minimum(greatest, 0) - collider["radius"], normal


@inlined
def along_z(samples: np.ndarray, at: Any, layer: int, t: Any) -> Any:
    """The value between two layers of samples, and its rise from the one to the other."""
    near = lanes.gather(samples, at)
    rise = lanes.gather(samples, at + layer) - near
    return vector(near + t * rise, rise, 0)


@inlined
def of_solid(collider: np.void, samples: np.ndarray, point: Any) -> Any:
    half_size, cells = everywhere(collider["half_size"]), collider["cells"]
    within = minimum(maximum(point, 0 - half_size), half_size)  # which makes a number of NaN too
    place = (within + half_size) / collider["cell_size"]
    cell = minimum(lanes.floor(place), everywhere(cells) - 1)
    tx, ty, tz = xyz(place - cell)
    row = cells[0] + 1
    layer = row * (cells[1] + 1)
    at = dot(cell, vector(1, row, layer)) + collider["first_sample"]
    a, b = along_z(samples, at, layer, tz), along_z(samples, at + 1, layer, tz)
    c, d = along_z(samples, at + row, layer, tz), along_z(samples, at + row + 1, layer, tz)
    left, right = a + ty * (c - a), b + ty * (d - b)
    gap, rise, _ = xyz(left + tx * (right - left))
    up = (c + tx * (d - c)) - (a + tx * (b - a))
    normal = lanes.with_length(vector(xyz(right - left)[0], xyz(up)[0], rise), 1)
    way = point - within
    is_beyond = dot(way, way) > 0
    return (
        where(is_beyond, lanes.sqrt(dot(way, way) + gap * gap), gap),
        where(is_beyond, lanes.with_length(way + gap * normal, 1), normal),
    )


@lean_helper
def surface_of(world: World, k: int, point: Any) -> Any:
    collider = world.colliders[k]
    axes = collider["axes"]
    way = point - everywhere(collider["centre"])
    if collider["kind"] == PLANE:
        return dot(way, everywhere(axes[2])), everywhere(axes[2])
    own = vector(dot(way, everywhere(axes[0])), dot(way, everywhere(axes[1])), dot(way, everywhere(axes[2])))
    if collider["kind"] == ROUNDED_BOX:
        gap, normal = of_rounded_box(collider, own)
    else:
        gap, normal = of_solid(collider, world.samples, own)
    return gap, times(axes, normal)


@inlined
def travel_of(world: World, k: int, point: Any) -> Any:
    collider = world.colliders[k]
    return everywhere(collider["shift"]) + times(collider["turn"], point - everywhere(collider["centre"]))


@inlined
def skin_of(world: World, k: int, point: Any) -> Any:
    way = point - everywhere(world.colliders[k]["centre"])
    return 2e-4 + 5e-6 * (lanes.sqrt(dot(point, point)) + lanes.sqrt(dot(way, way)))


@lean_helper
def within_any(world: World, end: Any, leeway: Any, left: np.float32) -> Any:
    least = spread(np.inf)
    for k in range(len(world.colliders)):
        gap, _ = surface_of(world, k, end + left * travel_of(world, k, end))
        least = minimum(gap + leeway - 0.25 * skin_of(world, k, end), least)
    return least < 0


@inlined
def push_out(
    world: World,
    start: Any,
    way: Any,
    leeway: Any,
    share: np.float32,
    left: np.float32,
    margin: Any,
    friction: np.float32,
    active: Any,
) -> Any:
    """The way, the sum of the normals, and whether any lane has touched anything."""
    normals, has_touched = vector(0, 0, 0), False
    for k in range(len(world.colliders)):
        end = start + way
        travel = travel_of(world, k, end)
        gap, normal = surface_of(world, k, end + left * travel)
        depth = margin + skin_of(world, k, end) - leeway - gap
        touches = active & (depth > 0)
        if bits_of(touches):
            slip = way - share * travel
            held_back = no_longer_than(slip - dot(slip, normal) * normal, friction * depth)
            way = where(touches, way + (depth * normal - held_back), way)
            normals, has_touched = where(touches, normals + normal, normals), True
    return way, normals, has_touched


@lean_helper
def escape_from(world: World, end: Any, normals: Any, leeway: Any, left: np.float32, caught: Any) -> Any:
    escape = vector(0, 0, 0)
    for tried in range(DOUBLINGS * (1 + len(AXES))):
        if not bits_of(caught):
            break
        doublings, n = divmod(tried, 1 + len(AXES))
        aside = (1 << doublings) * 1e-3 * (everywhere(AXES[n - 1]) if n else normals)
        still_caught = caught & within_any(world, end + aside, leeway, left)
        escape = where(caught & lanes.inverted(still_caught), aside, escape)
        caught = still_caught
    return escape


@inlined
def slide(
    world: World,
    start: Any,
    way: Any,
    leeway: Any,
    share: np.float32,
    left: np.float32,
    margin: Any,
    friction: np.float32,
    active: Any,
) -> Any:
    """Where the move ends, and its way."""
    way, _, has_touched = push_out(world, start, way, leeway, share, left, margin, friction, active)
    # A convex shape cannot push a point into itself.
    if not has_touched or (len(world.colliders) == 1 and world.colliders[0]["kind"] != SOLID):
        return start + way, way
    caught = active & within_any(world, start + way, leeway, left)
    if not bits_of(caught):
        return start + way, way
    way, normals, _ = push_out(world, start, way, leeway, share, left, spread(0), np.float32(0), caught)
    caught = caught & within_any(world, start + way, leeway, left)
    return start + way + escape_from(world, start + way, normals, leeway, left, caught), way


@inlined
def halved(stride: Any, length: Any, room: Any, active: Any) -> Any:
    """Until that share of the length fits in the room."""
    while bits_of(active & (stride * length > room)):
        stride = where(stride * length > room, 0.5 * stride, stride)
    return stride


@lean_helper
def free_share(world: World, k: int, start: Any, way: Any, active: Any) -> Any:
    """The share, and 1 in the lanes in which it ends at a hit."""
    collider = world.colliders[k]
    span, skin = lanes.sqrt(dot(way, way)), skin_of(world, k, start)
    share, hits = spread(0), spread(0)
    for _ in range(MOST_STRIDES):
        gap, normal = surface_of(world, k, start + share * way)
        gap, closing = maximum(gap - skin, 0), 0 - dot(way, normal)
        hits = where(active & (closing > FINEST_PARTS * gap), 1, hits)
        active = active & (hits < 1)
        stride = halved(spread(1), closing, gap, active)
        if collider["kind"] == SOLID:
            stride = halved(stride, span, gap + 0.5 * collider["cell_size"], active)
        share = where(active, share + stride, share)
        active = active & (share < 1)
        if not bits_of(active):
            break
    return share, hits


@lean_helper
def fly(
    world: World, position: Any, velocity: Any, way: Any, bounce: np.float32, rate: np.float32, active: Any
) -> Any:
    left, flying, travel = spread(1), active, vector(0, 0, 0)
    for _ in range(MOST_LEGS):
        share, skin, normal = spread(1), spread(0), vector(0, 0, 0)  # a lane that hits nothing has no normal
        for k in range(len(world.colliders)):
            own = travel_of(world, k, position)
            free, hits = free_share(world, k, position + left * own, way - left * own, flying)
            is_first = flying & (free < share)
            if bits_of(is_first):
                reached = position + free * way
                normal = where(
                    is_first, hits * surface_of(world, k, reached + left * (1 - free) * own)[1], normal
                )
                skin = where(is_first, skin_of(world, k, reached), skin)
                share, travel = where(is_first, free, share), where(is_first, own, travel)
        flying = flying & (share < 1)
        if not bits_of(flying):
            break
        share = where(flying, share, 0)
        position += share * way
        left *= 1 - share
        way *= 1 - share
        way += (skin - (1 + bounce) * dot(way - left * travel, normal)) * normal
        velocity -= (1 + bounce) * minimum(dot(velocity - rate * travel, normal), 0) * normal
    none, way = np.float32(0), where(flying, left * travel, way)
    return slide(world, position, way, spread(0), none, none, spread(0), none, active)[0], velocity
