"""How many particles each emitter gives birth to in one step: its rate, its fraction, and its bursts.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles.py does.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from glports.cpu_reference.particles.effects import Burst, Effect, Emitter
from glports.cpu_reference.particles.scenes import Choreography, Params

ROUNDING = 1e-6  # of a particle or of a step. Sixty steps of half a particle must come to thirty
MOST_REPLAYED = 36_000  # steps, which is ten minutes
MOST_CARRIED = 4_096
CARRIED: dict[tuple[object, ...], list[float]] = {}


def left_over(births: float) -> float:
    """From -1 to 0. A begun particle is born at once, so a slow emitter does not start with a wait."""
    return births - math.ceil(births - ROUNDING)


def with_fractions(effect: Effect, fractions: Sequence[float]) -> Iterator[tuple[Emitter, float]]:
    """An emitter that is new to the effect has none."""
    return zip(effect.emitters, chain(fractions, repeat(0.0)), strict=False)


def fractions_after(effect: Effect, fractions: Sequence[float], dt: float) -> list[float]:
    """What each emitter carries over to the next step."""
    return [left_over(before + dt * float(each.rate)) for each, before in with_fractions(effect, fractions)]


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
    return [births_of(each, before, tick, dt) for each, before in with_fractions(effect, fractions)]


def births_of_scene(
    function: Choreography, params: Params, count: int, tick: int, effect: Effect
) -> list[int]:
    """Those of a scene, whose effect is a function of time. `effect` is what it gives for this step.

    A scene's state does not hold the fractions, so each step leaves them in CARRIED for the next. A run that
    starts from a saved state finds none there, and works them out again.
    """
    if all(each.drops_fraction for each in effect.emitters):
        return births_in_step(effect, [], tick, params.dt)
    # If the function or its parameters have just been changed, it goes on from the step that was taken.
    fractions = CARRIED.get((count, tick, function, params), CARRIED.get((count, tick))) if tick else []
    if fractions is None:
        fractions = replayed(function, params, count, tick)
    CARRIED[count, tick, function, params] = fractions
    after = fractions_after(effect, fractions, params.dt)
    CARRIED[count, tick + 1, function, params] = CARRIED[count, tick + 1] = after
    while len(CARRIED) > MOST_CARRIED:
        del CARRIED[next(iter(CARRIED))]
    return births_in_step(effect, fractions, tick, params.dt)


def replayed(function: Choreography, params: Params, count: int, tick: int) -> list[float]:
    """The fractions before a step. Before the last MOST_REPLAYED steps, each rate is taken as steady."""
    first = max(tick - MOST_REPLAYED, 0)
    emitters = function(params, (first + 1) * params.dt, count).emitters
    fractions = [left_over(first * params.dt * float(each.rate)) for each in emitters]
    for step in range(first, tick):
        fractions = fractions_after(function(params, (step + 1) * params.dt, count), fractions, params.dt)
    return fractions
