"""The path of the flock's goal.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_boids.py does.
"""

import math

import numpy as np

from glports.cpu_reference.boids.scenes import (
    Params,
)


def goal_at(params: Params, tick: int) -> np.ndarray:
    """An input to the step, like any uniform. The sample takes one step a frame, at 60 frames a second."""
    t = tick / 60
    wander = (math.sin(0.34 * t), math.cos(0.29 * t), math.sin(0.12 * t) * math.cos(0.5 * t))
    return (params.goal + np.multiply(params.goal_swing, wander)).astype(np.float32)
