"""Joints as stretches and dual quaternions, crowds, display passes, the sun, and the order of drawing."""

import math
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from pyglm import glm

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.lighting import sky
from glports.cpu_reference.scene import Scene, View
from glports.cpu_reference.skinning_compute import inputs
from glports.cpu_reference.skinning_compute.props import card
from glports.cpu_reference.skinning_compute.scenes import Params
from inputs.rigs import chain, sliding

PLACES = np.array([(1.0, 2.0, -1.0), (3.0, 1.0, 0.5), (2.0, 5.0, 4.0), (0.0, 1.0, 2.0)])
RIG = chain(PLACES)
MATRICES = np.tile(np.identity(4), (3, 4, 1, 1))  # three members of four joints, some of them mirrored
MATRICES[..., :3, :] = np.random.default_rng(3).normal(size=(3, 4, 3, 4))


def rotation_of(xyzw):
    return np.array(glm.mat3_cast(glm.dquat(xyzw[3], *xyzw[:3])))


def test_a_pivot_is_where_its_joint_is_in_the_bind_pose():
    assert_allclose(inputs.pivots(RIG), PLACES)
    bind = MATRICES[0, 0]
    assert_allclose(inputs.pivots({"inverse_bind": np.linalg.inv(bind)[None]}), [bind[:3, 3]])


def test_a_rotation_gives_its_quaternion_whichever_component_is_largest():
    half_turns = np.identity(4)
    for quaternion in (*half_turns, *(half_turns + np.array([0.1, 0.2, -0.3, 0.4]))):
        quaternion = quaternion / np.linalg.norm(quaternion)
        assert_allclose(inputs.quaternions(rotation_of(quaternion)[None]), [quaternion], atol=1e-12)


def test_the_stretch_and_then_the_dual_quaternion_make_the_matrix_again():
    assert len(set(np.sign(np.linalg.det(MATRICES)).flat)) == 2
    for joint, matrix in zip(
        inputs.decomposed(RIG, MATRICES, PLACES).flat, MATRICES.reshape(-1, 4, 4), strict=True
    ):
        real, dual = (glm.dquat(each[3], *each[:3]) for each in (joint["real"], joint["dual"]))
        move = 2 * dual * glm.conjugate(real)
        rebuilt = rotation_of(joint["real"]) @ joint["stretch"]
        rebuilt[:, 3] += move.x, move.y, move.z
        assert_allclose(rebuilt, matrix[:3], atol=1e-5)
        assert abs(move.w) < 1e-5
        assert_allclose(joint["stretch"][:, :3], joint["stretch"][:, :3].T, atol=1e-6)  # it holds no rotation


def test_a_joint_and_its_parent_stretch_the_pivot_between_them_to_one_place():
    """Otherwise the skin there, which is weighted to both, would slide along the bone."""
    for joints in inputs.decomposed(RIG, MATRICES, PLACES)["stretch"]:
        assert not joints[0, :, 3].any()
        for child in range(1, 4):
            pivot = (*PLACES[child], 1)
            assert_allclose(joints[child] @ pivot, joints[child - 1] @ pivot, atol=1e-5)


def crowd_of(rig, places):
    return inputs.Crowd(Scene(Params(), {}, {**rig, "member_place": np.array(places, float)}))


def test_each_member_is_at_its_own_place_and_a_golden_step_further_into_the_clip():
    crowd = crowd_of(sliding(), [(0, 0, 0), (10, 1, 0), (20, 0, 2)])
    params = Params(dt=0.25, time=0.5)
    pose = crowd.pose(params, 2)
    assert_allclose(pose.matrices[:, 0, :3, 3], [(1, 0, 0), (10.236068, 1, 0), (21.472136, 0, 2)], atol=1e-5)
    assert len(pose.dual) == 0
    assert_allclose(crowd.delays, (0, 1.236068, 0.472136), atol=1e-6)
    held = crowd.pose(params._replace(loop=False, dual_quaternion=True), 2)
    assert_allclose(held.matrices[1, 0, 0, 3], 12)
    assert_allclose(held.dual["dual"][1, 0], (6, 0.5, 0, 0))


def test_a_crowd_with_no_clip_or_a_short_one():
    assert_array_equal(crowd_of(RIG, [(0, 0, 0)]).pose(Params(), 5).matrices[0, 0], np.identity(4))
    brief = {**sliding(), "key_time": np.array([0, 0.5])}
    assert crowd_of(brief, [(0, 0, 0)]).pose(Params(time=0.75), 0).matrices[0, 0, 0, 3] == 1


def test_display_passes_stand_in_a_row_each_turned_further():
    rig = {"sphere": np.array([1.0, 2.0, 3.0, 10.0])}
    assert_allclose(inputs.placements(rig, 1), [np.identity(4)])
    for n, matrix in enumerate(inputs.placements(rig, 5)):
        along = 0.2 * 7 * (2 * n - 4)
        middle = glm.vec3(1, 2, 3)
        turned = glm.rotate(n * math.tau / 5, (0, 1, 0)) * glm.scale(glm.vec3(0.2)) * glm.translate(-middle)
        assert_allclose(matrix, glm.translate(middle + glm.vec3(along, 0, -along)) * turned, atol=1e-5)


STAGE = {"sphere": np.array([1.0, 2.0, 3.0, 10.0]), "floor": np.array(-4.0)}


def test_the_ground_lies_on_the_floor_and_rises_as_the_passes_shrink():
    assert_allclose(inputs.ground_of(STAGE) @ (1, 0, -1, 1), (23, -4, -19, 1))
    assert_allclose(inputs.ground_of(STAGE, 3) @ (0, 0, 0, 1), (1, 0, 3, 1))
    assert_allclose(inputs.ground_of({"sphere": STAGE["sphere"]}) @ (0, 0, 0, 1), (1, -8, 3, 1))


def test_the_suns_map_covers_the_crowd_from_the_suns_side():
    camera = Camera(View(eye=(9.0, 5.0, 7.0)), (200, 110))
    sun = inputs.sun_of(STAGE, camera, True)
    towards = np.array([-0.15, 0.8, 0.58]) / math.sqrt(0.9989)
    right = np.array([0.58, 0, 0.15]) / math.sqrt(0.3589)
    assert_allclose(sun.direction, camera.view[:3, :3] @ towards, atol=1e-6)
    point = (*((1, 2, 3) + 11 * right - 5.5 * np.cross(towards, right) + 22 * towards), 1)
    assert_allclose(sun.projection @ sun.view @ point, (1, -0.5, -0.5, 1), atol=1e-5)
    assert_allclose(sun.to_shadow_map @ camera.view @ point, (1, 0.25, 0.25, 1), atol=1e-5)
    assert_allclose((sun.side, sun.lift), (220, 0.15))
    assert [inputs.sun_of(STAGE, replace(camera, size=(n, n)), True).side for n in (8, 5000)] == [64, 2048]


def test_the_light_is_the_scenes_own_or_the_usual_one():
    camera = Camera(View(eye=(9.0, 5.0, 7.0)), (200, 110))
    usual = inputs.sun_of(STAGE, camera, False)
    assert usual.sunlight.tolist() == [3, 3, 3] and usual.sky is sky.built_in()
    assert usual.viewer.tolist() == [0, 0, 0, 1]
    assert_allclose(usual.to_world @ (0, 0, 1), np.array([9, 5, 7]) / math.sqrt(155), atol=1e-6)
    own = inputs.sun_of(STAGE | {"sunlight": np.arange(3), "sky": sky.uniform(2)}, camera, False)
    assert own.sunlight.tolist() == [0, 1, 2] and (own.sky == 2).all()


def test_as_a_record_a_matrix_is_all_stretch():
    matrices = np.arange(96, dtype=np.float32).reshape(2, 3, 4, 4)
    records = inputs.Pose(matrices, np.zeros((0, 3), inputs.JOINT), np.zeros((2, 0))).records
    assert_array_equal(records["stretch"], matrices[:, :, :3])
    assert (records["real"] == (0, 0, 0, 1)).all() and not records["dual"].any()


def test_a_title_counts_the_characters():
    assert inputs.crowd_in_words(1, 7024) == "1 character, 7,024 vertices"
    assert inputs.crowd_in_words(2, 7024) == "2 characters, 7,024 vertices each"


def cards():
    """One with no triangles; two solid ones, the second mirrored at rest; and two blended ones."""
    parts = [
        replace(card(0, 0, 0), triangles=np.empty((0, 3), int)),
        replace(card(2, 0, 0), joints=np.array([[2], [0], [2], [2]]), cutoff=0.25),
        replace(card(1, 0, 0), double_sided=True),
        replace(card(0, 4, 0, 5), blended=True),
        replace(card(2, 0, 0, 1), blended=True, double_sided=True),
    ]
    nodes = rigs.nodes_at_rest([-1] * 3)
    nodes["node_trs"][1, 2, 0] = -1
    return rigs.assemble(nodes, parts, [], rigs.every_node(nodes, np.tile(np.identity(4), (3, 1, 1))))


def test_solid_parts_are_drawn_in_runs_of_members_that_are_mirrored_alike():
    matrices = np.tile(np.identity(4), (4, 3, 1, 1))
    matrices[1:3, 0, 0, 0] = matrices[:, 1, 0, 0] = -1
    assert list(inputs.Batches(cards()).solid(matrices)) == [
        (1, 0, 2, range(1), False, inputs.BACK, 0.25),
        (1, 0, 2, range(1, 3), True, inputs.BACK, 0.25),
        (1, 0, 2, range(3, 4), False, inputs.BACK, 0.25),
        (2, 2, 2, range(4), False, inputs.NEITHER, 0),
    ]


def test_blended_parts_are_drawn_from_far_to_near_and_backs_first():
    matrices = np.tile(np.identity(4), (2, 3, 1, 1))
    matrices[1, :, 2, 3] = -3
    matrices[1, 2, 0, 0] = -1
    batches = inputs.Batches(cards())
    assert_allclose(list(batches.middles.values()), [(4, 0, 5), (0, 0, 1)], atol=1e-6)
    assert list(batches.blended(matrices, np.identity(4))) == [
        (4, 6, 2, range(1, 2), True, inputs.FRONT, 0),
        (4, 6, 2, range(1, 2), True, inputs.BACK, 0),
        (4, 6, 2, range(1), False, inputs.FRONT, 0),
        (4, 6, 2, range(1), False, inputs.BACK, 0),
        (3, 4, 2, range(1, 2), False, inputs.BACK, 0),
        (3, 4, 2, range(1), False, inputs.BACK, 0),
    ]


def test_both_sides_cast_a_shadow_and_blended_parts_where_they_are_half_solid():
    casting = list(inputs.Batches(cards()).casting(3))
    assert [(batch.part, batch.cutoff) for batch in casting] == [(1, 0.25), (2, 0), (3, 0.5), (4, 0.5)]
    assert {(batch.members, batch.culled) for batch in casting} == {(range(3), inputs.NEITHER)}
