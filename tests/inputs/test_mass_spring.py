"""The sheet's stable step, against the step's own matrix."""

import numpy as np

from glports.cpu_reference.mass_spring import inputs
from glports.cpu_reference.mass_spring.scenes import Params


def growth(p, mass, dt):
    """Of the fastest and the slowest mode in one step. The fastest feels eight times a spring's stiffness."""
    rates = [np.array([-springs * p.stiffness, -p.damping]) / mass for springs in (8, 1e-6)]
    steps = (np.array([[1, dt], [0, 1]]) + np.outer([dt**2 / 2, dt], rate) for rate in rates)
    return max(np.abs(np.linalg.eigvals(step)).max() for step in steps)


def test_the_limit_is_where_a_mode_begins_to_grow():
    for p, mass in ((Params(stiffness=7.0, damping=2.5), 1.5), (Params(stiffness=0.3, damping=9.0), 0.4)):
        limit = inputs.limit_of(p, mass)
        assert growth(p, mass, 0.999 * limit) <= 1 < growth(p, mass, 1.001 * limit)


def test_no_damping_and_no_stiffness_still_give_a_step():
    assert inputs.limit_of(Params(damping=0.0), 1.0) == inputs.limit_of(Params(damping=0.1), 1.0)
    assert inputs.pace_of(Params(interval=5.0, stiffness=0.0, damping=1.0), 1.0) == (4, 1.25)
