import numpy as np
import pytest
from numpy.testing import assert_allclose

from glports.cpu_reference.cape import inputs
from glports.cpu_reference.cape.scenes import Params
from glports.cpu_reference.gltf.rig import Channel
from inputs.rigs import chain, sliding

FITTED = {
    "anchor": np.array(0),
    "spacing": np.array([0.7, 0.2]),
    "capsule_joint": np.array([0, 0]),
    "capsule_ends": np.array([[(0, 1, 2, 1), (0, 4, 6, 1)], [(5, 5, 5, 1), (5, 5, 5, 1)]], float),
    "capsule_radius": np.array([0.5, 0.25]),
}
PARAMS = Params(interval=0.75, thickness=0.125, slack=1.5, rest_length=3.0, top_speed=8.0)


def test_a_finer_weave_has_stiffer_springs():
    cloth = inputs.cloth_params(Params(stiffness=10.0, damper=3.0, sail=5.0), 4 * 720)
    assert (cloth.stiffness, cloth.dampers, cloth.sail) == (40, (6, 6, 6), 5)


def test_a_capsule_is_two_vec4():
    assert [inputs.CAPSULE.fields[name][1] for name in inputs.CAPSULE.names] == [0, 12, 16, 28]


def test_a_substep_belongs_to_the_step_that_it_ends_in():
    rig = sliding()  # of 2 seconds
    assert inputs.frame_at(rig, 0.5, 0.0) == (0, (0.0, 0.0), 1.0)
    assert inputs.frame_at(rig, 0.5, 0.625) == (0, (0.5, 1.0), 0.25)
    assert inputs.frame_at(rig, 0.5, 1.0) == (0, (0.5, 1.0), 1.0)
    assert inputs.frame_at(rig, 0.5, 1.0 + 0.5 * 0.995e-6).times == (0.5, 1.0)
    assert inputs.frame_at(rig, 0.5, 1.0 + 0.5 * 1.005e-6).times == (1.0, 1.5)


def test_a_step_never_spans_the_loop():
    assert inputs.frame_at(sliding(), 0.75, 2.25) == (1, (0.0, 0.25), 1.0)
    assert inputs.frame_at(chain([(0, 0, 0)]), 0.75, 2.25) == (0, (0.0, 0.0), 1.0)


def test_the_capsules_are_where_the_body_is_at_the_substeps_end():
    hold = inputs.Holding({**sliding(), **FITTED}).between(PARAMS, 0.75, 0.25)
    assert hold.times == (0.75, 1.5)
    assert (hold.share, hold.lift, hold.tether, hold.furthest) == pytest.approx((1 / 3, 0.125, 0.9, 2.0))
    assert_allclose(hold.capsules["start"], [(1, 1, 2), (6, 5, 5)])
    assert_allclose(hold.capsules["direction"], [(0, 0.6, 0.8), (0, 0, 0)])
    assert_allclose(hold.capsules["span"], [5, 0])
    assert_allclose(hold.capsules["radius"], [0.625, 0.375])
    assert_allclose(hold.carry, np.identity(4)[:3])


def test_at_the_loop_the_cape_is_carried_from_where_the_body_was_to_where_it_starts():
    hold = inputs.Holding({**sliding(), **FITTED}).between(PARAMS, 1.5, 0.25)
    assert_allclose(hold.carry, [(1, 0, 0, -1.5), (0, 1, 0, 0), (0, 0, 1, 0)], atol=1e-6)


def test_a_body_that_has_turned_turns_the_cape_back():
    half = np.sqrt(0.5)
    quarter = Channel(
        0, "rotation", np.array([0.0, 1.5, 2.0]), np.array([(0, 0, 0, 1), *[(0, half, 0, half)] * 2])
    )
    hold = inputs.Holding({**chain([(0, 0, 1)], [quarter]), **FITTED}).between(PARAMS, 1.5, 0.25)
    assert_allclose(hold.carry @ (2, 0, 1, 1), (0, 0, 3), atol=1e-6)
