"""The effect's clock."""

from glports.cpu_reference.particles import inputs
from glports.cpu_reference.particles.scenes import Params, fountain


def test_the_clock_is_advanced_before_the_step_and_the_last_slot_is_not_counted():
    params = Params(dt=0.25, emission=3.0)
    assert inputs.effect_for_step("fountain", params, tick=5, capacity=101) == fountain(params, 1.5, 100)
