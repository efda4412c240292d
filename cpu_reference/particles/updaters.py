"""The simulator's code for each updater of effects.py.

The article gives each updater a loop of its own, so a large pool is fetched from memory once for each.
Here the stock updaters that follow each other become the stages of one pass.
"""

import math
from collections.abc import Iterable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.particles import effects, stages
from glports.cpu_reference.particles.deaths import remove_dying
from glports.cpu_reference.particles.pool import Pool, f32, floats
from glports.cpu_reference.particles.turbulence import Wave


class ClearAcceleration(NamedTuple):
    """What every step does before its effect's updaters."""


@singledispatch
def update(updater: object, living: Pool, dt: np.float32) -> int | None:
    """An updater that kills returns how many are left."""
    raise CannotRun(f"{updater!r} is not an updater that the simulator knows")


@update.register(ClearAcceleration)
@update.register(effects.Euler)
@update.register(effects.Floor)
@update.register(effects.Attractors)
@update.register(effects.ColourByAge)
@update.register(effects.ColourByPosition)
@update.register(effects.ColourByVelocity)
@update.register(effects.Ageing)
@update.register(effects.Drag)
@update.register(Wave)
def stock(u: object, living: Pool, dt: np.float32) -> int:
    return in_one_pass([u], living, dt)


def stage_of(u: object, dt: np.float32) -> tuple[int, np.ndarray]:
    """Its kind, and its constants."""
    match u:
        case ClearAcceleration():
            return stages.CLEAR, floats(0, 0)
        case effects.Euler():
            return stages.INTEGRATE, floats(u.gravity) * (dt if u.scales_twice else 1)
        case effects.Floor() if u.traps:
            return stages.TRAP, floats((u.height, 1 + f32(u.bounce)), 2)
        case effects.Floor():
            return stages.REBOUND, floats((u.height, u.bounce), 2)
        case effects.Drag():
            return stages.SLOW, floats(math.exp(-float(f32(u.rate)) * float(dt)), 1)
        case Wave():
            return stages.CARRY, np.concatenate(
                [floats(u.wave_vector), floats(u.phase, 1), dt * floats(u.velocity)]
            )
        case effects.Attractors():
            return stages.ATTRACT, np.array(u.points, f32).reshape(-1, 4).ravel()
        case effects.ColourByAge():
            return stages.FADE, floats(0, 0)
        case effects.ColourByPosition():
            return stages.TINT_BY_POSITION, np.concatenate([floats(u.least), floats(u.greatest)])
        case effects.ColourByVelocity():
            return stages.TINT_BY_VELOCITY, np.concatenate([floats(u.least), floats(u.greatest)])
        case effects.Ageing():
            return stages.AGE, floats(0, 0)
    raise CannotRun(f"{u!r} is not a stock updater")


def in_one_pass(updaters: Iterable[object], living: Pool, dt: np.float32) -> int:
    """Returns how many are left.

    The dying are removed first. That changes nothing, because each stage treats a particle by itself, and
    only ageing decides who dies. A second ageing therefore has to begin a new pass.
    """
    waiting: list[tuple[int, np.ndarray]] = []
    skipped = stages.NONE_SKIPPED
    for updater in updaters:
        if isinstance(updater, effects.Ageing):
            if skipped is not stages.NONE_SKIPPED:
                stages.run(waiting, living, dt, skipped)
                waiting = []
            left, skipped = remove_dying(living, dt, bool(updater.skips_moved))
            living = living.slots(0, left)
        waiting.append(stage_of(updater, dt))
    stages.run(waiting, living, dt, skipped)
    return len(living.id)
