"""The block's springs, and the length of its time step.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_mass_spring_volume.py does.
"""

import itertools

import numpy as np

from glports.cpu_reference.mass_spring_volume.params import Params
from glports.cpu_reference.springs.inputs import Pace, pace, params_at, symplectic_limit

# Six along the axes, which alone would let the block fold flat, and twelve across the faces.
OFFSETS = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if 1 <= np.dot(each, each) <= 2])


def limit_of(p: Params, lightest: float) -> float:
    return symplectic_limit(len(OFFSETS) * p.stiffness, p.damping + 2 * len(OFFSETS) * p.damper, lightest)


def paced(script: np.ndarray, tick: int, params: Params, lightest: float) -> tuple[Params, Pace]:
    """The parameters of this tick, with dt settled."""
    p = params_at(script, tick, params)
    found = pace(p.dt, p.interval, limit_of(p, lightest))
    return p._replace(dt=found.dt), found
