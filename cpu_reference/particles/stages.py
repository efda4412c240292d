"""The arithmetic of the stock updaters, as stages that take turns at each tile of the pool.

A particle's field is four floats, so the sixteen lanes hold four particles, and the arrays are used just
as the GPU wants them. The last vector runs on into dead slots, for which the pool has room.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper, inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, load, mask_of, store, where
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.particles.pool import Pool, f32
from glports.cpu_reference.records import groups_for

X, Y, Z, W = 0x1111, 0x2222, 0x4444, 0x8888  # the lanes of each component
all_x, all_y, all_z, all_w = map(lanes.of_each_four, range(4))
CLEAR, AGE, INTEGRATE, REBOUND, TRAP, SLOW, CARRY, ATTRACT = range(8)
FADE, TINT_BY_POSITION, TINT_BY_VELOCITY = range(8, 11)
TILE = 16  # vectors
NONE_SKIPPED = np.empty(0, np.uint16)  # for a pass in which nothing ages


def each_vector(work: Any, living: Pool, *arguments: Any) -> None:
    in_parallel(work, groups_for(len(living.id), 4), 8, living, *arguments)


@helper
def repeated(xyz: np.ndarray) -> Any:
    return where(mask_of(X), xyz[0], where(mask_of(Y), xyz[1], where(mask_of(Z), xyz[2], 0)))


@inlined
def clear_acceleration(first: int, end: int, p: Pool) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.acceleration, i, lanes.spread(0))


@inlined
def integrate(first: int, end: int, p: Pool, gravity: np.ndarray, dt: np.float32) -> None:
    pull = repeated(gravity)
    step = where(mask_of(W), 0, dt)
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        acceleration = load(p.acceleration, i) + pull
        velocity = load(p.velocity, i) + step * acceleration
        store(p.acceleration, i, acceleration)
        store(p.velocity, i, velocity)
        store(p.position, i, load(p.position, i) + step * velocity)


@inlined
def rebound(first: int, end: int, p: Pool, height: np.float32, bounce: np.float32) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        position = load(p.position, i)
        below = (position < height) & mask_of(Y)
        if lanes.bits_of(below):  # seldom, so the velocities stay out of the cache
            velocity = load(p.velocity, i)
            store(p.position, i, where(below, height, position))
            store(p.velocity, i, where(below & (velocity < 0), velocity * -bounce, velocity))


@inlined
def slow(first: int, end: int, p: Pool, kept: np.float32) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.velocity, i, load(p.velocity, i) * kept)


@inlined
def carry(first: int, end: int, p: Pool, wave: np.ndarray) -> None:
    """`wave` is its wave vector, its phase, and how far it carries a particle in one step."""
    for i in range(first * 4, min(end * 4, len(p.id))):
        x, y, z = p.position[i, 0], p.position[i, 1], p.position[i, 2]
        height = np.cos(wave[0] * x + wave[1] * y + wave[2] * z + wave[3])
        for k in range(3):
            p.position[i, k] += wave[4 + k] * height


@inlined
def trap(first: int, end: int, p: Pool, height: np.float32, loss: np.float32) -> None:
    """The article's floor."""
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        below = (load(p.position, i) < height) & mask_of(Y)
        if lanes.bits_of(below):  # seldom, so the other two arrays stay out of the cache
            acceleration, velocity = load(p.acceleration, i), load(p.velocity, i)
            store(p.acceleration, i, where(below, lanes.maximum(acceleration, 0), acceleration))
            store(p.velocity, i, where(below, velocity - loss * velocity, velocity))


@inlined
def attract(first: int, end: int, p: Pool, points: np.ndarray) -> None:
    """Each four floats of `points` are a place and a strength."""
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        position, acceleration = load(p.position, i), load(p.acceleration, i)
        for k in range(0, len(points), 4):
            point = points[k:]
            way = where(mask_of(W), 0, repeated(point) - position)
            squared = all_x(way * way) + all_y(way * way) + all_z(way * way)
            acceleration = where(squared > 0, acceleration + way * (point[3] / squared), acceleration)
        store(p.acceleration, i, acceleration)


@helper
def by_age(p: Pool, i: int) -> Any:
    age = all_z(load(p.time, i))
    return load(p.start_colour, i) * (1 - age) + load(p.end_colour, i) * age


@inlined
def fade(first: int, end: int, p: Pool) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.colour, i, by_age(p, i))


@inlined
def tint(first: int, end: int, p: Pool, source: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> None:
    low = repeated(least)
    span = repeated(greatest) - repeated(least)
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.colour, i, where(mask_of(W), by_age(p, i), (load(source, i) - low) / span))


@inlined
def age(first: int, end: int, p: Pool, dt: np.float32, skipped: np.ndarray) -> None:
    """`skipped` has a mask for each vector. A particle whose x lane is set there keeps its age."""
    step = where(mask_of(X), dt, 0)
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        before = load(p.time, i)
        time = before - step
        time = where(mask_of(Z), 1 - all_x(time) * all_w(time), time)
        store(p.time, i, where(mask_of(skipped[i // WIDTH] * 0xF), before, time))


@lean_kernel
def by_tiles(
    first: int,
    end: int,
    p: Pool,
    plan: np.ndarray,
    constants: np.ndarray,
    dt: np.float32,
    skipped: np.ndarray,
) -> None:
    for start in range(first, end, TILE):
        stop = min(start + TILE, end)
        for stage in range(len(plan)):
            kind = plan[stage, 0]
            own = constants[plan[stage, 1] : plan[stage, 2]]
            if kind == CLEAR:
                clear_acceleration(start, stop, p)
            elif kind == AGE:
                age(start, stop, p, dt, skipped)
            elif kind == INTEGRATE:
                integrate(start, stop, p, own, dt)
            elif kind == REBOUND:
                rebound(start, stop, p, own[0], own[1])
            elif kind == TRAP:
                trap(start, stop, p, own[0], own[1])
            elif kind == SLOW:
                slow(start, stop, p, own[0])
            elif kind == CARRY:
                carry(start, stop, p, own)
            elif kind == ATTRACT:
                attract(start, stop, p, own)
            elif kind == FADE:
                fade(start, stop, p)
            else:
                tint(start, stop, p, p.position if kind == TINT_BY_POSITION else p.velocity, own, own[3:])


def run(stages: list[tuple[int, np.ndarray]], living: Pool, dt: np.float32, skipped: np.ndarray) -> None:
    """Each stage is its kind and its constants."""
    plan = []
    constants: list[float] = []
    for kind, own in stages:
        plan.append((kind, len(constants), len(constants) + len(own)))
        constants.extend(own)
    each_vector(by_tiles, living, np.array(plan).reshape(-1, 3), np.array(constants, f32), dt, skipped)
