"""The block's springs, and its step."""

import math

import numpy as np
import pytest

from glports.cpu_reference.mass_spring_volume import inputs
from glports.cpu_reference.mass_spring_volume.scenes import Params
from glports.cpu_reference.springs.inputs import symplectic_limit


def test_a_mass_has_six_springs_along_the_axes_and_twelve_across_the_faces():
    assert np.bincount((inputs.OFFSETS**2).sum(axis=1)).tolist() == [0, 6, 12]
    assert len(np.unique(inputs.OFFSETS, axis=0)) == 18


def test_all_eighteen_count_in_the_stable_step():
    p = Params(interval=1.0, stiffness=10.0, damper=0.5, damping=3.0)
    limit = symplectic_limit(180, 21, 2.0)
    assert inputs.limit_of(p, 2.0) == pytest.approx(limit)
    settled, pace = inputs.paced(np.empty((0, 6)), 0, p, 2.0)
    assert pace.substeps == math.ceil(1 / (0.8 * limit)) and settled == p._replace(dt=1 / pace.substeps)
