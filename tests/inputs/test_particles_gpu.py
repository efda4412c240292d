"""Between the article's form of a state and the GPU's."""

import numpy as np
from numpy.testing import assert_array_equal

from glports.cpu_reference.particles.effects import Ageing
from glports.cpu_reference.particles.scenes import NEWBORN, Params, fountain
from glports.cpu_reference.particles_gpu import inputs


def test_only_the_ageing_differs_from_the_articles_effect():
    plain, ours = fountain(Params(dt=0.5), 1.0, 9), inputs.effect_for_step("fountain", Params(dt=0.5), 1, 10)
    assert [each.generators for each in ours.emitters] == [each.generators for each in plain.emitters]
    assert int(0.5 * ours.emitters[0].rate) == 1 and ours.updaters[1:] == list(plain.updaters[1:])
    assert (plain.updaters[0], ours.updaters[0]) == (Ageing(skips_moved=True), Ageing(skips_moved=False))


def test_a_state_is_sorted_by_id_and_comes_back_with_what_it_dropped_reset():
    state = {name: np.arange(8, dtype="f4").reshape(2, 4) + n for n, name in enumerate(NEWBORN)}
    state |= {"id": np.array([9, 4], "u4"), "born": np.array(2**32 + 2**31 + 5), "seed": 1, "tick": 2}
    narrow = inputs.narrowed(state)
    assert narrow["id"].tolist() == [4, 9] and narrow["born"] == 2**31 + 5 and "acceleration" not in narrow
    assert (narrow["position"].shape, narrow["velocity"].shape) == ((2, 3), (2, 3))
    wide = inputs.widened(narrow)
    assert wide["position"].tolist() == [[4, 5, 6, 1], [0, 1, 2, 1]] and not wide["acceleration"].any()
    for name in ("colour", "start_colour", "end_colour", "time"):
        assert_array_equal(wide[name], state[name][::-1])


def test_a_size_is_two_floats_and_only_some_states_have_one():
    assert inputs.widths_in({"size": None})["size"] == 2 and "size" not in inputs.widths_in({})
