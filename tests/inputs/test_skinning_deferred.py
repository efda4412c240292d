"""The lights, the drawn skeleton, and tessellation's count."""

import numpy as np
from numpy.testing import assert_allclose

from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.cpu_reference.skinning_deferred import inputs
from glports.cpu_reference.skinning_deferred.scenes import Params
from inputs.rigs import sliding


def test_equal_spacing_cuts_a_triangle_into_rings():
    """A ring that is n segments along each edge has 6 (n - 1) triangles, and the next is two shorter."""
    assert [inputs.pieces(level) for level in range(1, 7)] == [1, 6, 12 + 1, 18 + 6, 24 + 13, 30 + 24]


def test_the_first_light_hangs_by_the_eye_and_the_others_circle_the_crowd():
    view = np.identity(4)
    view[:3, 3] = 0, 0, -30
    lights = (inputs.lights_at({"sphere": np.array([1.0, 2.0, 3.0, 10.0])}, view, 50) - (1, 2, -27)) / 11
    assert_allclose(lights[0], (-0.5, 0.8, 0.9), atol=1e-6)
    x, y, z = lights[1:].T
    bearing = np.exp(0.6j + 1j * np.radians(137.52) * np.arange(1, 8))
    assert_allclose(z + 1j * x, bearing, atol=1e-6)
    assert_allclose(y, (bearing**2 * np.exp(1j)).real / 2, atol=1e-6)


def test_a_bone_is_a_narrow_triangle_from_a_joints_parent_to_the_joint():
    places = np.array([(0.0, 1.0, 0.0), (0.0, 1.0, 5.0), (2.0, 1.0, 5.0)])
    crowd = Crowd(
        Scene(Params(), {}, {**sliding(places), "member_place": np.array([(0, 10, 0), (9, 0, 0.0)])})
    )
    assert inputs.bones_at(crowd, Params(), 0).shape == (12, 3)
    for tick, slid in ((0, 0), (4, 0.75)):  # the pose is that of the step before
        bones = inputs.bones_at(crowd, Params(dt=0.25), tick).reshape(2, 2, 3, 3)[0] - (slid, 10, 0)
        assert_allclose(bones[:, 2], places[1:], atol=1e-6)
        assert_allclose(bones[:, :2].mean(axis=1), places[:-1], atol=1e-6)
        assert_allclose(bones[:, 0] - bones[:, 1], [(-0.48, 0.36, 0), (0, -0.32, 0.192)], atol=1e-6)


def test_the_lamps_share_their_power_and_are_white_unless_tinted():
    assert_allclose(inputs.lamp_colours(Params(lights=4, lamp_power=2.0)), np.full((8, 3), 0.5))
    tinted = inputs.lamp_colours(Params(lights=3, lamp_power=6.0, lamp_tint=0.25))
    assert_allclose(tinted[1], (1.6, 1.95, 2.5), rtol=1e-6)
