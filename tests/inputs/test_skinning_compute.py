"""Joints as stretches and dual quaternions, crowds, and display passes."""

import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from pyglm import glm

from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning_compute import inputs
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
        along = 0.29 * 7 * (2 * n - 4)
        middle = glm.vec3(1, 2, 3)
        turned = glm.rotate(n * math.tau / 5, (0, 1, 0)) * glm.scale(glm.vec3(0.29)) * glm.translate(-middle)
        assert_allclose(matrix, glm.translate(middle + glm.vec3(along, 0, -along)) * turned, atol=1e-5)
