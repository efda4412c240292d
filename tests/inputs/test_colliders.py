from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

from glports.cpu_reference.colliders import inputs
from glports.cpu_reference.colliders.shapes import Box, Capsule, Motion, Sphere, layout_of, scene_arrays


def about_z(angle):
    return np.array([(np.cos(angle), -np.sin(angle), 0), (np.sin(angle), np.cos(angle), 0), (0, 0, 1)])


def carried(collider, point):
    """As the shader has it."""
    return point + collider["shift"] + (point - collider["centre"]) @ collider["turn"][:, :3]


def test_a_record_is_laid_out_as_std430():
    offsets = [inputs.COLLIDER.fields[name][1] for name in inputs.COLLIDER.names]
    assert offsets == [0, 48, 96, 108, 112, 124, 128, 140, 144, 156] and inputs.COLLIDER.itemsize == 160
    assert (inputs.ROUNDED_BOX, inputs.PLANE, inputs.SOLID) == (0, 1, 2)


def test_a_vector_turns_about_itself():
    vectors = np.array([(0, 0, 0.7), (0, 0, 0), np.full(3, 2 * np.pi / 3 / np.sqrt(3))])
    assert_allclose(inputs.rotations_by(vectors), [about_z(0.7), np.eye(3), np.eye(3)[[2, 0, 1]]], atol=1e-12)


def test_a_step_carries_each_point_of_a_box_to_its_new_place():
    first, second = about_z(0.3)[[1, 2, 0]], about_z(1.1)
    before, after = (
        layout_of([Box(at, (0, 2, 3), turn)]) for at, turn in (((1, 2, 3), first), ((2, 0, 7), second))
    )
    (box,) = inputs.world_between(before, after).colliders
    own = np.array([0.3, -0.5, 0.9])
    assert_allclose(carried(box, first @ own + (1, 2, 3)), second @ own + (2, 0, 7), atol=1e-5)
    assert_allclose(own @ box["axes"][:, :3], second @ own, atol=1e-6)


def test_a_capsule_swings_and_does_not_roll():
    before, after = (layout_of([Capsule((0, 0, 0), end, 0.5)]) for end in ((2, 0, 0), (0, 2, 0)))
    (capsule,) = inputs.world_between(before, after).colliders
    assert_allclose(carried(capsule, np.array([2, 0, 0.5])), (0, 2, 0.5), atol=1e-6)


def test_what_stands_still_carries_nothing_at_all():
    layout = layout_of([Box((1, 2, 3), (1, 1, 1), about_z(0.3)), Capsule((0, 0, 0), (1, 2, 3), 1)])
    colliders = inputs.world_between(layout, layout).colliders
    assert not colliders["turn"].any() and not colliders["shift"].any()


def test_part_of_the_way():
    tilt = about_z(0.5)[[2, 0, 1]]
    before, after = (layout_of([Box((4 * n, 1, 0), (1, 2, 3), about_z(2.0 * n) @ tilt)]) for n in (1, 2))
    quarter = inputs.part_way(before, after, 0.25)
    assert_allclose(quarter["collider_centre"], [(5, 1, 0)])
    assert_allclose(quarter["collider_axes"], [about_z(2.5) @ tilt], atol=1e-12)


def test_a_scenes_colliders_sway_and_spin():
    moving = {Box((1, 0, 0), (1, 2, 3)): Motion((0, 3, 0), 0.4, (0, 0, 0.2)), Sphere((0, 0, 0), 1): Motion()}
    box, ball = inputs.world_at(scene_arrays(moving), SimpleNamespace(dt=0.5), 3).colliders
    assert_allclose([box["centre"], ball["centre"]], [(1, 3 * np.sin(0.8), 0), (0, 0, 0)], atol=1e-6)
    assert_allclose(box["axes"][:, :3], about_z(0.4).T, atol=1e-6)
    assert_allclose(carried(box, np.array([1, 3 * np.sin(0.6), 0])), box["centre"], atol=1e-6)
    assert [len(each) for each in inputs.world_of({}, 0, 1)] == [0, 0]
