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

WAYS = np.array([(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1), (0, -1, 0)], np.float32)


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


@lean_helper
def within_any(world: World, point: Any, margin: Any, left: np.float32) -> Any:
    least = spread(np.inf)
    for k in range(len(world.colliders)):
        least = minimum(surface_of(world, k, point + left * travel_of(world, k, point))[0], least)
    return least < margin


@lean_helper
def escape_from(world: World, point: Any, margin: Any, leeway: Any, left: np.float32, trapped: Any) -> Any:
    escape = vector(0, 0, 0)
    for n in range(20 * len(WAYS)):
        way = (1 << n // len(WAYS)) * margin * everywhere(WAYS[n % len(WAYS)])
        still_trapped = trapped & within_any(world, point + way, 0.25 * margin - leeway, left)
        escape = where(trapped & lanes.inverted(still_trapped), way, escape)
        trapped = still_trapped
        if not bits_of(trapped):
            break
    return escape


@lean_helper
def pushed_out(
    world: World,
    start: Any,
    move: Any,
    margin: Any,
    leeway: Any,
    friction: np.float32,
    share: np.float32,
    left: np.float32,
    active: Any,
) -> Any:
    has_touched = False
    for k in range(len(world.colliders)):
        travel = travel_of(world, k, start + move)
        gap, normal = surface_of(world, k, start + move + left * travel)
        gap += leeway
        touches = active & (gap < margin)
        if bits_of(touches):
            depth = margin - gap
            slip = move - share * travel
            held_back = no_longer_than(slip - dot(slip, normal) * normal, friction * depth)
            move = where(touches, move + (depth * normal - held_back), move)
            has_touched = True
    if has_touched:
        trapped = active & within_any(world, start + move, 0.25 * margin - leeway, left)
        if bits_of(trapped):
            move += escape_from(world, start + move, margin, leeway, left, trapped)
    return move


@inlined
def halved(stride: Any, length: Any, room: Any, active: Any) -> Any:
    """Until that share of the length fits in the room."""
    while bits_of(active & (stride * length > room)):
        stride = where(stride * length > room, 0.5 * stride, stride)
    return stride


@lean_helper
def free_share(world: World, k: int, start: Any, move: Any, skin: Any, active: Any) -> Any:
    collider = world.colliders[k]
    span = lanes.sqrt(dot(move, move))
    share = spread(0)
    for _ in range(64):
        gap, normal = surface_of(world, k, start + share * move)
        gap, closing, stride = maximum(gap - skin, 0), 0 - dot(move, normal), spread(1)
        active = active & lanes.inverted(closing > 256 * gap)
        stride = halved(stride, closing, gap, active)
        if collider["kind"] == SOLID:
            stride = halved(stride, span, gap + 0.5 * collider["cell_size"], active)
        share = where(active, share + stride, share)
        active = active & (share < 1)
        if not bits_of(active):
            break
    return share


@lean_helper
def fly(
    world: World, position: Any, velocity: Any, move: Any, bounce: np.float32, rate: np.float32, active: Any
) -> Any:
    skin = 1e-4 * (1 + lanes.sqrt(dot(position, position)))
    left, flying, travel = spread(1), active, vector(0, 0, 0)
    for _ in range(3):
        share, normal = spread(1), vector(0, 0, 0)
        for k in range(len(world.colliders)):
            own = travel_of(world, k, position)
            free = free_share(world, k, position + left * own, move - left * own, skin, flying)
            is_first = flying & (free < share)
            if bits_of(is_first):
                reached = position + free * move + left * (1 - free) * own
                normal = where(is_first, surface_of(world, k, reached)[1], normal)
                share, travel = where(is_first, free, share), where(is_first, own, travel)
        flying = flying & (share < 1)
        if not bits_of(flying):
            break
        share = where(flying, share, 0)  # the others have no normal either, so nothing below changes them
        position += share * move
        left *= 1 - share
        move *= 1 - share
        move += (skin - (1 + bounce) * minimum(dot(move - left * travel, normal), 0)) * normal
        velocity -= (1 + bounce) * minimum(dot(velocity - rate * travel, normal), 0) * normal
    none = np.float32(0)
    move = where(flying, left * travel, move)
    return position + pushed_out(world, position, move, skin, spread(0), none, none, none, active), velocity
