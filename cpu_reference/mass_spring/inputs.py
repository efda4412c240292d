"""The length of the sheet's time step.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_mass_spring.py does.
"""

from glports.cpu_reference.mass_spring.params import Params
from glports.cpu_reference.springs.inputs import Pace, pace

LEAST_DAMPING = 0.1  # that the stable step is worked out for


def limit_of(p: Params, lightest: float) -> float:
    """This step gains energy, and only damping takes it out again: a mode of frequency w decays if
    dt w^2 / 2 < damping / m < 2 / dt. With four springs, w^2 <= 8 stiffness / m.

    So with no damping no step is stable. That is let through, for short runs, at the step of a little.
    """
    damping = p.damping or LEAST_DAMPING
    return min(damping / max(4 * p.stiffness, 1e-30), 2 * lightest / damping)


def pace_of(p: Params, lightest: float) -> Pace:
    return pace(p.dt, p.interval, limit_of(p, lightest))
