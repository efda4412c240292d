"""The effect that one step runs, and the light on the stage.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_smoke.py does.
"""

from collections.abc import Mapping
from math import sin

import numpy as np

from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.inputs import shared_params, step_of
from glports.cpu_reference.particles_gpu.inputs import all_at_once
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.smoke.effects import choreography_of
from glports.cpu_reference.smoke.params import Params


def effect_for_step(fixed: Mapping[str, np.ndarray], params: Params, tick: int) -> Effect:
    return all_at_once(
        step_of(choreography_of(fixed), shared_params(params), tick, int(fixed["capacity"]) - 1)
    )


def pool_of(scene: Scene[Params]) -> Scene[particles.Params]:
    """As a scene of particles_gpu. Its effect is given anew for each step, and not by its name."""
    return Scene(shared_params(scene.params), scene.state, scene.fixed, scene.view)


def flicker_at(fixed: Mapping[str, np.ndarray], params: Params, tick: int) -> float:
    """A brightness around 1, which strays by at most the scene's `flicker`."""
    t = tick * params.dt
    return 1 + float(fixed["flicker"]) * sin(7 * t) * sin(11 * t)
