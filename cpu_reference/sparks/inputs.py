"""The two moments at which the body is skinned for a step, and the effect that the step runs.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_sparks.py does.
"""

from typing import NamedTuple

from glports.cpu_reference.gltf.animation import duration
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.inputs import shared_params, step_of
from glports.cpu_reference.particles_gpu.inputs import all_at_once
from glports.cpu_reference.sparks.effects import choreography_of
from glports.cpu_reference.sparks.params import Params


class Moments(NamedTuple):
    """The surface's velocity is its place at the second time, less that at the first, over the lapse."""

    times: tuple[float, float]
    lapse: float


def moments_at(rig: Rig, dt: float, tick: int) -> Moments:
    """Where a clip starts again the body may jump, which is no velocity. So there it looks ahead instead."""
    end = duration(rig)
    now = tick * dt % end if end else 0.0
    lapse = dt if now >= dt else -dt
    return Moments((now - lapse, now), lapse)


def effect_for_step(fixed: Rig, p: Params, tick: int) -> Effect:
    choreography = choreography_of(fixed, p.effect)
    return all_at_once(step_of(choreography, shared_params(p), tick, int(fixed["capacity"]) - 1))
