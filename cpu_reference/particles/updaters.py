"""The simulator's code for each updater of effects.py.

A particle's field is four floats, so the sixteen lanes hold four particles, and the arrays are used just
as the GPU wants them. The last vector runs on into dead slots, for which the pool has room.
"""

from functools import singledispatch
from typing import Any

import numpy as np

from glports.cpu_reference import lanes
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.jit import helper, lean_kernel
from glports.cpu_reference.lanes import WIDTH, load, mask_of, store, where
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.pool import Pool, f32, floats
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.threads import in_parallel

X, Y, Z, W = 0x1111, 0x2222, 0x4444, 0x8888  # the lanes of each component
all_x, all_y, all_z, all_w = map(lanes.of_each_four, range(4))


def each_vector(work: Any, living: Pool, *arguments: Any) -> None:
    in_parallel(work, groups_for(len(living.id), 4), 4, living, *arguments)


@helper
def repeated(xyz: np.ndarray) -> Any:
    return where(mask_of(X), xyz[0], where(mask_of(Y), xyz[1], where(mask_of(Z), xyz[2], 0)))


@lean_kernel
def clear_acceleration(first: int, end: int, p: Pool) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.acceleration, i, lanes.spread(0))


@singledispatch
def update(updater: object, living: Pool, dt: np.float32) -> int | None:
    """An updater that kills returns how many are left."""
    raise CannotRun(f"{updater!r} is not an updater that the simulator knows")


@update.register
def euler(u: effects.Euler, living: Pool, dt: np.float32) -> None:
    each_vector(integrate, living, dt * floats(u.gravity), dt)


@lean_kernel
def integrate(first: int, end: int, p: Pool, gravity: np.ndarray, dt: np.float32) -> None:
    pull = repeated(gravity)
    step = where(mask_of(W), 0, dt)
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        acceleration = load(p.acceleration, i) + pull
        velocity = load(p.velocity, i) + step * acceleration
        store(p.acceleration, i, acceleration)
        store(p.velocity, i, velocity)
        store(p.position, i, load(p.position, i) + step * velocity)


@update.register
def floor(u: effects.Floor, living: Pool, dt: np.float32) -> None:
    each_vector(rebound, living, f32(u.height), 1 + f32(u.bounce))


@lean_kernel
def rebound(first: int, end: int, p: Pool, height: np.float32, loss: np.float32) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        below = (load(p.position, i) < height) & mask_of(Y)
        if lanes.bits_of(below):  # seldom, so the other two arrays stay out of the cache
            acceleration, velocity = load(p.acceleration, i), load(p.velocity, i)
            store(p.acceleration, i, where(below, lanes.maximum(acceleration, 0), acceleration))
            store(p.velocity, i, where(below, velocity - loss * velocity, velocity))


@update.register
def attractors(u: effects.Attractors, living: Pool, dt: np.float32) -> None:
    each_vector(attract, living, np.array(u.points, f32).reshape(-1, 4))


@lean_kernel
def attract(first: int, end: int, p: Pool, points: np.ndarray) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        position, acceleration = load(p.position, i), load(p.acceleration, i)
        for point in points:
            way = where(mask_of(W), 0, repeated(point) - position)
            squared = all_x(way * way) + all_y(way * way) + all_z(way * way)
            acceleration = where(squared > 0, acceleration + way * (point[3] / squared), acceleration)
        store(p.acceleration, i, acceleration)


@helper
def by_age(p: Pool, i: int) -> Any:
    age = all_z(load(p.time, i))
    return load(p.start_colour, i) * (1 - age) + load(p.end_colour, i) * age


@update.register
def colour_by_age(u: effects.ColourByAge, living: Pool, dt: np.float32) -> None:
    each_vector(fade, living)


@lean_kernel
def fade(first: int, end: int, p: Pool) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.colour, i, by_age(p, i))


@update.register
def colour_by_position(u: effects.ColourByPosition, living: Pool, dt: np.float32) -> None:
    each_vector(tint, living, living.position, floats(u.least), floats(u.greatest))


@update.register
def colour_by_velocity(u: effects.ColourByVelocity, living: Pool, dt: np.float32) -> None:
    each_vector(tint, living, living.velocity, floats(u.least), floats(u.greatest))


@lean_kernel
def tint(first: int, end: int, p: Pool, source: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> None:
    low = repeated(least)
    span = repeated(greatest) - repeated(least)
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        store(p.colour, i, where(mask_of(W), by_age(p, i), (load(source, i) - low) / span))


@update.register
def ageing(u: effects.Ageing, living: Pool, dt: np.float32) -> int:
    return age_and_kill(living, dt, True)


@update.register
def ageing_at_once(u: effects.AgeingAtOnce, living: Pool, dt: np.float32) -> int:
    return age_and_kill(living, dt, False)


@lean_kernel
def age_and_kill(p: Pool, dt: np.float32, skips_the_moved: bool) -> int:
    """On one thread: which particle a death pulls in depends on all the deaths before it."""
    alive = len(p.id)
    i = 0
    step = where(mask_of(X), dt, 0)
    while i < alive:
        time = load(p.time, 4 * i) - step
        if i + 4 <= alive and not lanes.bits_of(time < 0) & X:  # four live on, as nearly all do
            store(p.time, 4 * i, where(mask_of(Z), 1 - all_x(time) * all_w(time), time))
            i += 4
            continue
        p.time[i, 0] -= dt
        p.time[i, 2] = f32(1) - p.time[i, 0] * p.time[i, 3]
        dies = p.time[i, 0] < 0
        if dies:
            alive -= 1
            p.id[i] = p.id[alive]
            for field in (
                p.position,
                p.velocity,
                p.acceleration,
                p.colour,
                p.start_colour,
                p.end_colour,
                p.time,
            ):
                for k in range(4):
                    field[i, k] = field[alive, k]
        i += skips_the_moved or not dies
    return alive
