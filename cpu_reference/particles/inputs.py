"""The effect that one step runs.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles.py does.
"""

from glports.cpu_reference.particles.effects import (
    Effect,
)
from glports.cpu_reference.particles.scenes import EFFECTS, Params


def effect_for_step(name: str, params: Params, tick: int, capacity: int) -> Effect:
    """The effect's clock is advanced before its step."""
    return EFFECTS[name](params, (tick + 1) * params.dt, capacity - 1)
