"""A flock's box, predator, parameters and mesh."""

from dataclasses import replace

import numpy as np
import pytest
from gltf_files import CUBE
from pyglm import glm

from glports import CannotRun, Flock
from glports.cpu_reference.boids_grid.picture import picture as twin_picture
from glports.cpu_reference.boids_grid.scenes import BACKGROUND
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import View
from glports.tools.api import check_step
from glports.tools.check.faults import raster_of
from parts import host
from parts.scene import assert_same_state, covered, flock, for_the_twin, picture

pytestmark = pytest.mark.usefixtures("stepping")


def test_there_is_no_predator_unless_one_is_given():
    def velocity_after(change=(), **given):
        with Flock([(0.5, 0, 0)], [(0, 0, 2)], **given) as lone:
            lone.set(**dict(change))
            assert check_step(lone)
            return lone.read()["velocity"][0].tolist()

    fleeing = pytest.approx([40 * (1 - 0.5 / 3.5) / 60, 0, 2])
    assert velocity_after() == velocity_after({"predator": None}, predator=(0, 0, 0)) == [0, 0, 2]
    assert velocity_after(predator=(0, 0, 0)) == fleeing
    assert velocity_after({"predator": glm.vec3(0)}) == fleeing
    assert velocity_after({"walls": 1}, predator=np.zeros(3, np.float32)) == fleeing


def test_it_stays_where_it_was_put_and_follows_its_centre():
    random = np.random.default_rng(0)
    home = np.array([100.0, 20, -50])
    with Flock(home + random.uniform(-2, 2, (200, 3)), random.normal(size=(200, 3))) as birds:
        for centre in (home, home + 12):
            for _ in range(8):
                birds.step(1.0)
            assert np.abs(birds.read()["position"] - centre).max() < 6 and check_step(birds)
            birds.set(centre=home + 12)


def test_a_large_flock_repeats():
    """Enough for many work groups, whose atomics come in any order."""
    states = []
    for _ in "ab":
        with flock(3_000, view_radius=0.3, separation_radius=0.1) as birds:
            birds.step(0.2)
            states.append(birds.read())
    assert_same_state(*states)


def test_one_limit_on_speed_makes_way_for_the_other():
    for given, speed in (({"max_speed": 0.5}, 0.5), ({"min_speed": 9}, 9)):
        with flock(**given) as birds:
            birds.step(0.1)
            np.testing.assert_allclose(np.linalg.norm(birds.read()["velocity"], axis=1), speed, rtol=1e-5)


def test_a_mesh_has_its_own_size_and_both_its_sides():
    wing = [(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(0, 1, 2)]
    square_on = {"view": glm.mat4(), "projection": glm.ortho(-3, 3, -2, 2, -2, 2)}  # 16 pixels a unit
    for heading in (1, -1):
        with Flock([(0, 0, 0)], [(0, 0, heading)], mesh=wing) as lone:
            assert covered(picture(lone, **square_on)).sum() == pytest.approx(2 * 16**2, abs=17)
    with Flock([(0, 0, 0)], [(0, 0, 1)], (100 * CUBE[0], CUBE[1].reshape(-1, 3)), scale=0.02) as lone:
        image = picture(lone, **square_on)
        assert covered(image).sum() == 32**2 and image[covered(image)][:, :3].min() > 0.1


def test_the_twin_agrees_with_its_picture():
    with flock() as birds:
        birds.step(0.1)
        camera = Camera(View(eye=(1.0, 1.5, 5.0), near=0.5, far=30.0), (160, 100))
        drawn = for_the_twin(birds, camera, BACKGROUND)
        behind = birds._scene.params._replace(predator=(0.0, 0.0, 99.0))  # the port's twin draws one
        scene = replace(birds._scene, params=behind, state=birds._state())
    assert twin_picture(scene, camera, raster_of(camera.size)).mismatch(drawn) is None


def test_bad_input_is_named_and_nothing_is_made():
    good, before = np.ones((4, 3)), host.objects()
    for arguments, words in (
        (
            {"positions": np.ones((4, 2))},
            r"positions must be numbers of shape \(n, 3\), not of shape \(4, 2\)",
        ),
        ({"positions": np.ones((0, 3))}, "from 1 to"),
        ({"positions": good * np.nan}, "positions holds NaN"),
        ({"positions": good * 1e30}, "positions must lie within"),
        ({"velocities": np.ones((5, 3))}, r"velocities must be numbers of shape \(4, 3\)"),
        ({"velocities": good * np.inf}, "velocities holds NaN"),
        ({"max_sped": 3}, "unknown parameter 'max_sped'.*nearest is 'max_speed'"),
        ({"max_speed": np.nan}, "max_speed holds NaN"),
        ({"view_radius": -1}, "view_radius takes a number from"),
        ({"min_speed": 3, "max_speed": 2}, "min_speed is above max_speed"),
        ({"dt": 0}, "dt must be at least"),
        ({"predator": (1, 2)}, r"predator must be numbers of shape \(3,\)"),
        ({"box": (1, 0, 1)}, "the box has no room"),
        ({"mesh": good}, "mesh must be a pair"),
        ({"mesh": (good, [(0, 1, 4)])}, "whole numbers from 0 to 3"),
        ({"mesh": (good, [(0, 1, -1)])}, "whole numbers from 0 to 3"),
        ({"mesh": (good, [0, 1, 2])}, "the mesh's triangles must be numbers of shape"),
        ({"seed": -1}, "seed must be"),
    ):
        with pytest.raises(CannotRun, match=words):
            Flock(**{"positions": good, "velocities": good} | arguments)
    assert host.objects() == before


def test_a_refused_change_changes_nothing():
    with flock() as first, flock() as second:
        with pytest.raises(CannotRun, match="min_speed is above"):
            first.set(predator=(0, 0, 0), min_speed=3, max_speed=2)
        first.step(0.1)
        second.step(0.1)
        assert_same_state(first.read(), second.read())


def test_a_change_that_would_do_nothing_is_refused():
    with flock() as birds:
        with pytest.raises(CannotRun, match=r"changed by set\(max_speed="):
            birds.max_speed = 0.1
        with pytest.raises(CannotRun, match="box of a Flock is fixed"):
            birds.set(box=(1, 1, 1))
