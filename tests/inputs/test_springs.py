"""The stable step, and a script's edits."""

import numpy as np
import pytest

from glports.cpu_reference.cloth.scenes import Params
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.springs import inputs


def test_the_limit_is_where_the_fastest_mode_begins_to_grow():
    """By the eigenvalues of one step of symplectic Euler, for a mode that feels its springs twice."""

    def growth(dt):
        velocity = np.array([-2 * 30 / 1.5 * dt, 1 - 4 / 1.5 * dt])
        return np.abs(np.linalg.eigvals([np.array([1, 0]) + dt * velocity, velocity])).max()

    limit = inputs.symplectic_limit(stiffness=30.0, damping=4.0, mass=1.5)
    assert growth(0.9999 * limit) < 1 < growth(1.0001 * limit)
    assert inputs.symplectic_limit(0.0, 0.0, 1.0) > 1e20


def test_an_interval_is_cut_into_the_fewest_steps_within_four_fifths_of_the_limit():
    assert [inputs.pace(0.0, 2.0, limit) for limit in (0.626, 0.624, 1e30)] == [(4, 0.5), (5, 0.4), (1, 2.0)]
    assert inputs.pace(0.3, 2.0, 0.5) == (1, 0.3)


def test_an_unstable_step_and_too_many_substeps_are_refused():
    inputs.require_stable(0.5, 1.0, 0.5)
    inputs.require_stable(0.0, 3999.9, 0.5)
    for dt, interval in ((0.501, 1.0), (0.0, 4000.1)):
        with pytest.raises(CannotRun, match=r"dt=0\.4 is stable"):
            inputs.require_stable(dt, interval, 0.5)


def test_a_script_edits_a_mass_once_and_a_parameter_from_then_on():
    rows = [
        (2, 2, 7, 1, 2, 3),
        (2, 3, 0, 5, 0, 0),
        (3, 0, 4, 0, 0, 0),
        (3, 4, 0, 2, 0, 0),
        (3, 5, 0, 3, 0, 0),
    ]
    script = np.array(rows, float)
    edits = [[(a, m, *place) for a, m, place in inputs.edits_at(script, tick)] for tick in (1, 2, 3)]
    assert edits == [[], [(inputs.MOVE, 7, 1, 2, 3)], [(inputs.PIN, 4, 0, 0, 0)]]
    start = Params(stiffness=2.0, damping=7.0, rest_length=0.5)
    changed = [inputs.params_at(script, tick, start) for tick in (1, 2, 9)]
    assert [(p.stiffness, p.damping, p.rest_length) for p in changed] == [
        (2, 7, 0.5),
        (10, 7, 0.5),
        (10, 14, 1.5),
    ]
