import numpy as np
from numpy.testing import assert_allclose

from glports.cpu_reference.cape import inputs
from glports.cpu_reference.cape.scenes import Params
from glports.cpu_reference.colliders.inputs import PLANE, ROUNDED_BOX
from glports.cpu_reference.gltf.rig import Channel
from inputs.rigs import chain, sliding

FITTED = {
    "anchor": np.array(0),
    "bone_joint": np.array([0]),
    "bone_frame": np.array([[(0, -2, 0, 5), (3, 0, 0, 6), (0, 0, 4, 7), (0, 0, 0, 1)]], float),
    "bone_half_size": np.array([(0.5, 0.25, 1.0)]),
    "bone_radius": np.array([0.5]),
}
PARAMS = Params(interval=0.75, thickness=0.125, floor=-3.0)


def test_the_clip_starts_again():
    assert inputs.moment_at(sliding(), 4.5) == (2, 0.5)  # it takes 2 seconds
    assert inputs.moment_at(chain([(0, 0, 0)]), 4.5) == (0, 0)


def test_the_end_of_a_step_is_shown_from_its_first_substep():
    assert [inputs.shown_at(sliding(), 0.75, 1.5, substep) for substep in range(3)] == [1.5, 0.25, 0.25]


def test_the_colliders_are_where_the_body_is_at_the_steps_end():
    hold = inputs.hold_for({**sliding(), **FITTED}, PARAMS, 0.75)
    bone, floor = hold.world.colliders
    assert (hold.time, bone["kind"], bone["radius"], floor["kind"]) == (1.5, ROUNDED_BOX, 0.625, PLANE)
    assert_allclose([bone["centre"], bone["shift"]], [(6.5, 6, 7), (0.75, 0, 0)])
    assert_allclose(bone["half_size"], (1.5, 0.5, 4))
    assert_allclose(bone["axes"][:, :3], [(0, 1, 0), (-1, 0, 0), (0, 0, 1)], atol=1e-7)
    assert_allclose([floor["centre"], floor["axes"][2, :3]], [(0, -3, 0), (0, 1, 0)], atol=1e-7)
    assert_allclose(hold.carry, np.identity(4)[:3])


def test_at_the_loop_the_cape_is_carried_from_where_the_body_was_to_where_it_starts():
    hold = inputs.hold_for({**sliding(), **FITTED}, PARAMS, 1.5)
    assert_allclose(hold.carry, [(1, 0, 0, -1.5), (0, 1, 0, 0), (0, 0, 1, 0)], atol=1e-6)
    assert_allclose(hold.world.colliders["shift"][0], (0.25, 0, 0), atol=1e-6)


def test_a_body_that_has_turned_turns_the_cape_back():
    half = np.sqrt(0.5)
    quarter = Channel(
        0, "rotation", np.array([0.0, 1.5, 2.0]), np.array([(0, 0, 0, 1), *[(0, half, 0, half)] * 2])
    )
    hold = inputs.hold_for({**chain([(0, 0, 1)], [quarter]), **FITTED}, PARAMS, 1.5)
    assert_allclose(hold.carry @ (2, 0, 1, 1), (0, 0, 3), atol=1e-6)
