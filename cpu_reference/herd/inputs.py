"""What the herd asks of the flock in each step.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_herd.py does.
"""

import math

from glports.cpu_reference.boids_grid import scenes as boids
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.herd.params import Params


def flock_params(p: Params, fixed: Rig, tick: int) -> boids.Params:
    """The flock's clock is scaled, so that a speed of 1 is the one at which the clip was made to be played.

    Every force within a flat flock is flat too. So a herd stays on the ground if its predator does.
    """
    dt = p.dt * float(fixed["cruise"])
    angle = 0.1 * dt * tick
    x, y, z = p.predator
    predator = x + p.prowl * math.cos(angle), y if p.flying else 0.0, z + p.prowl * math.sin(angle)
    shared = {name: value for name, value in p._asdict().items() if name in boids.Params._fields}
    return boids.Params(**shared)._replace(dt=dt, predator=predator, prowl=0.0)


def strides_per_speed(p: Params, fixed: Rig) -> float:
    """How much of the clip a member goes through in one step, for each unit of its speed."""
    end = float(fixed["phase_time"][-1])
    return p.dt / (end * p.stride) if end else 0.0
