"""The effect that one step runs, and the light on the stage.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_smoke.py does.
"""

from collections.abc import Mapping
from math import sin

import numpy as np

from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.inputs import step_of
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.inputs import all_at_once
from glports.cpu_reference.smoke.effects import choreography_of


def effect_for_step(fixed: Mapping[str, np.ndarray], params: Params, tick: int) -> Effect:
    return all_at_once(step_of(choreography_of(fixed), params, tick, int(fixed["capacity"]) - 1))


def flicker_at(fixed: Mapping[str, np.ndarray], params: Params, tick: int) -> float:
    """A brightness around 1, which strays by at most the scene's `flicker`."""
    t = tick * params.dt
    return 1 + float(fixed["flicker"]) * sin(7 * t) * sin(11 * t)
