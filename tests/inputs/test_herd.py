import math

import numpy as np
import pytest

from glports.cpu_reference.herd import inputs
from glports.cpu_reference.herd.scenes import Params

FIXED = {"cruise": np.array(2.5), "phase_time": np.array([0.0, 0.1, 0.2, 0.3, 0.4])}


def test_the_flock_takes_the_herds_rules_and_a_clock_at_the_clips_speed():
    flock = inputs.flock_params(Params(dt=0.02, cohesion=7.0), FIXED, 0)
    assert (flock.dt, flock.cohesion, flock.prowl) == (pytest.approx(0.05), 7.0, 0.0)


def test_the_predator_circles_on_the_level_and_keeps_to_the_ground_with_the_herd():
    params = Params(dt=math.pi / 7.5, predator=(1.0, 2.0, 3.0), prowl=4.0)  # a twelfth of a turn in 5 steps
    x, z = 1 + 2 * math.sqrt(3), 3 + 2
    assert inputs.flock_params(params, FIXED, 5).predator == pytest.approx((x, 0, z))
    assert inputs.flock_params(params._replace(flying=True), FIXED, 5).predator == pytest.approx((x, 2, z))


def test_at_a_speed_of_one_the_clip_takes_its_own_time():
    assert inputs.strides_per_speed(Params(dt=0.1), FIXED) == pytest.approx(1 / 4)
    assert inputs.strides_per_speed(Params(dt=0.1, stride=2.0), FIXED) == pytest.approx(1 / 8)
    assert inputs.strides_per_speed(Params(), {"phase_time": np.zeros(2)}) == 0
