"""How many particles each emitter gives birth to in one step: its rate, its fraction, and its bursts.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles.py does.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from glports.cpu_reference.particles.effects import Burst, Effect, Emitter

ROUNDING = 1e-6  # of a particle or of a step. Sixty steps of half a particle must come to thirty
REMEMBERED_STEPS = 256


def left_over(births: float) -> float:
    """From -1 to 0. A begun particle is born at once, so a slow emitter does not start with a wait."""
    return births - math.ceil(births - ROUNDING)


def fractions_after(effect: Effect, fractions: Sequence[float], dt: float) -> list[float]:
    """What each emitter carries over to the next step. One that is new to the effect had nothing."""
    padded = [*fractions, *[0.0] * len(effect.emitters)]
    return [
        left_over(before + dt * float(each.rate))
        for each, before in zip(effect.emitters, padded, strict=False)
    ]


def bursts_before(burst: Burst, tick: int, dt: float) -> int:
    """How often it has gone off before the step that starts at this tick."""
    since = (tick - ROUNDING) * dt - float(burst.at)
    if since <= 0:
        return 0
    return math.ceil(since / float(burst.every)) if burst.every else 1


def births_of(emitter: Emitter, fraction: float, tick: int, dt: float) -> int:
    wanted = dt * float(emitter.rate)
    steady = int(wanted) if emitter.drops_fraction else max(math.ceil(fraction + wanted - ROUNDING), 0)
    return steady + sum(
        int(each.births) * (bursts_before(each, tick + 1, dt) - bursts_before(each, tick, dt))
        for each in emitter.bursts
    )


def births_in_step(effect: Effect, fractions: Sequence[float], tick: int, dt: float) -> list[int]:
    padded = [*fractions, *[0.0] * len(effect.emitters)]
    return [births_of(each, before, tick, dt) for each, before in zip(effect.emitters, padded, strict=False)]


def fractions_before(function: Callable[..., Effect], params: Any, count: int, tick: int) -> list[float]:
    """Those of a scene, whose effect is a function of time. They are no part of its state.

    So they are found from the steps before, of which only so many are gone through. Before those, the rate
    is taken to have been steady. If it was not, the count is out by less than one particle.
    """
    first = tick - tick % REMEMBERED_STEPS
    known = fractions_from(function, params, count, first)
    while first + len(known) <= tick:
        effect = function(params, (first + len(known)) * params.dt, count)
        known.append(fractions_after(effect, known[-1], params.dt))
    return known[tick - first]


@lru_cache(maxsize=8)
def fractions_from(function: Callable[..., Effect], params: Any, count: int, first: int) -> list[list[float]]:
    """A list with an entry for each step from `first` on, which `fractions_before` extends."""
    effect = function(params, (first + 1) * params.dt, count)
    return [[left_over(first * params.dt * float(each.rate)) for each in effect.emitters]]
