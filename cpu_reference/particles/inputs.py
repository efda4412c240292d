"""The effect that one step runs.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles.py does.
"""

from collections.abc import Sequence

from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.particles.births import births_of_scene
from glports.cpu_reference.particles.effects import Effect, Emitter, Size, Turbulence
from glports.cpu_reference.particles.scenes import EFFECTS, Choreography, Params
from glports.cpu_reference.particles.turbulence import waves_of


def effect_for_step(name: str, params: Params, tick: int, capacity: int) -> Effect:
    return step_of(EFFECTS[name], params, tick, capacity - 1)


def shared_params(params: Parameters) -> Params:
    """What an effect takes, from a port that has more."""
    return Params(**{name: getattr(params, name) for name in Params._fields})


def step_of(choreography: Choreography, params: Params, tick: int, count: int) -> Effect:
    """The effect's clock is advanced before its step."""
    effect = choreography(params, (tick + 1) * params.dt, count)
    return lowered(effect, births_of_scene(choreography, params, count, tick, effect), tick, params.dt, count)


def lowered(effect: Effect, births: Sequence[int], tick: int, dt: float, count: int) -> Effect:
    """An effect in the few terms that a step knows, none of which needs a clock or a memory.

    floor(dt * rate) is each emitter's number of births, every Size is a generator, and Turbulence is waves.
    """
    sizes = [each for each in effect.updaters if isinstance(each, Size)]
    emitters = []
    for emitter, wanted in zip(effect.emitters, births, strict=True):
        has_own_size = any(isinstance(each, Size) for each in emitter.generators)
        generators = [*emitter.generators, *([] if has_own_size else sizes)]
        emitters.append(Emitter((min(wanted, count) + 0.5) / dt, generators, drops_fraction=True))
    updaters: list[object] = []
    for each in effect.updaters:
        if isinstance(each, Turbulence):
            updaters += waves_of(each, tick * dt)
        elif not isinstance(each, Size):
            updaters.append(each)
    return Effect(emitters, updaters)
