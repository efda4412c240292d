"""One author can make a mistake twice, so the twins answer to closed forms and invariants."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from helpers import scene_of, twin_run, twin_step
from numpy.testing import assert_allclose

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.boids_grid import scenes as local
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.instancing import scenes as instancing
from glports.cpu_reference.scene import Scene, View, ticks
from glports.cpu_reference.skinning import creature
from glports.cpu_reference.skinning import scenes as skinning
from glports.cpu_reference.skinning_compute import scenes as crowds


def test_a_drop_from_rest_follows_its_closed_form():
    drop = instancing.new_drops([(0, 0)], mass=2.0) | {"tick": ticks()}
    last = twin_run("instancing", Scene(instancing.Params(), drop), 100)[-1]
    gain = 16 * 0.016**2 / 2
    assert_allclose(last["velocity"][0], (99 * gain * (1 - 0.99**100), 0), rtol=1e-5)
    assert_allclose(last["position"][0], (100 * gain * (100 - 99 * (1 - 0.99**100)), 0), rtol=1e-5)


# Boid 0 is at rest at the origin. Boid 1 is 3 away, which is close, and boid 2 is 9 away, which is not.
THREE = [(0, 0, 0), (3, 0, 0), (0, 9, 0)], [(0, 0, 0), (0, 0, 19), (91, 0, 0)]
BY_HAND = {
    "separation": (-3, 0, 0),
    "alignment": (91 / (81 + 10), 0, 19 / (9 + 10)),
    "seeking": (0, 0.6, 0.8),
    "cohesion": (1 / 10**0.5, 3 / 10**0.5, 0),
}


@pytest.mark.parametrize("rule", BY_HAND)
def test_each_flocking_rule_alone_on_three_boids(rule):
    weights = dict.fromkeys(BY_HAND, 0.0) | {rule: 2.0}
    params = boids.Params(**weights, goal=(0.0, 3.0, 4.0), goal_swing=(0.0, 0.0, 0.0))
    after = twin_step("boids", boids.flock_of(params, *THREE, View())).state
    assert_allclose(after["acceleration"][0], 2 * np.array(BY_HAND[rule]), atol=1e-6)
    assert_allclose(after["velocity"][0], 0.4 * 0.4 * after["acceleration"][0], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_boids_keep_momentum_under_their_mutual_rules(seed):
    scene = scene_of("boids", "crowd", 50, seed, seeking=0, cohesion=0)
    assert_allclose(twin_step("boids", scene).state["acceleration"].sum(axis=0), 0, atol=1e-4)


def test_boids_settle_under_the_speed_limit_and_ignore_their_numbering():
    scene = scene_of("boids", "crowd", 40, max_speed=2)
    assert np.linalg.norm(twin_run("boids", scene, 30)[-1]["velocity"], axis=1).max() <= 2.0001
    backwards = {name: values[::-1].copy() if values.ndim else values for name, values in scene.state.items()}
    after = twin_step("boids", replace(scene, state=backwards)).state["velocity"]
    assert_allclose(after[::-1], twin_step("boids", scene).state["velocity"], atol=1e-6)


# The same, for the local rules: boid 1 is too close, boid 2 is in view, and boid 3 is not.
FOUR = [(0, 0, 0), (0.3, 0, 0), (0, 0.8, 0), (0, 0, 1.2)], [(0, 0, 0), (0, 0, 2), (4, 0, 0), (9, 9, 9)]
LOCAL = {
    "cohesion": (0.15, 0.4, 0),
    "alignment": (2, 0, 1),
    "separation": (-0.3 / 0.1, 0, 0),
    "fear": (0, -0.6 * 0.75, -0.8 * 0.75),
}


@pytest.mark.parametrize("rule", LOCAL)
def test_each_local_rule_alone(rule):
    weights = dict.fromkeys(LOCAL, 0.0) | {rule: 2.0}
    params = local.Params(
        0.1, **weights, min_speed=0.0, fear_radius=20.0, predator=(0.0, 3.0, 4.0), prowl=0.0
    )
    after = twin_step("boids_grid", local.flock_of(params, *FOUR, np.full(3, 9.0))).state
    assert_allclose(after["velocity"][0], 0.1 * 2 * np.array(LOCAL[rule]), atol=1e-6)
    assert after["neighbours"].tolist() == [2, 2, 2, 0]


def test_the_walls_keep_a_flock_in_and_its_speed_stays_in_range():
    scene = scene_of("boids_grid", "even", 60)
    last = twin_run("boids_grid", scene, 150)[-1]
    assert (np.abs(last["position"]) < scene.fixed["box"] + 3.5).all()
    assert_allclose(speed := np.linalg.norm(last["velocity"], axis=1), speed.clip(1.8, 3.2), rtol=1e-6)


def test_particles_are_born_once_die_in_time_and_never_overfill():
    states = twin_run("particles", scene_of("particles", "burst", 60, emission=9), 45)
    assert max(len(state["id"]) for state in states) == 60
    for before, after in pairwise(states):
        assert len(set(after["id"])) == len(after["id"])
        assert set(after["id"]) <= set(before["id"]) | set(range(before["born"], after["born"]))
        assert (before["time"][~np.isin(before["id"], after["id"]), 0] < 0.02).all()
    assert states[-1]["born"] > 120


def test_a_particle_falls_on_a_parabola():
    states = twin_run("particles", scene_of("particles", "fountain", 1000), 30)
    first, last, dt = states[1], states[30], 1 / 60
    pull, n = -15 * dt * dt, 29  # gravity is scaled by dt twice
    assert_allclose(last["velocity"][0, 1], first["velocity"][0, 1] + n * pull, rtol=1e-5)
    risen = dt * (n * first["velocity"][0, 1] + pull * n * (n + 1) / 2)
    assert_allclose(last["position"][0, 1], first["position"][0, 1] + risen, rtol=1e-5)


def one_vertex(weights, **second_joint):
    """At (0, 1, 0) with a slanted normal, between a joint at rest and one with this transform."""
    nodes = rigs.nodes_at_rest([-1, -1])
    for path, value in second_joint.items():
        nodes["node_trs"][1, rigs.PATHS.index(path), : len(value)] = value
    vertex = np.array([[0.0, 1, 0]]), np.array([[0.6, 0.8, 0]]), np.zeros((1, 2))
    part = rigs.Part(*vertex, np.empty((0, 3), int), np.array([[0, 1]]), np.array([weights]))
    return rigs.assemble(nodes, [part], [], rigs.every_node(nodes, np.tile(np.identity(4), (2, 1, 1))))


def skinned(rig):
    return twin_step("skinning", skinning.scene_of(rig, skinning.Params())).state


def test_the_bind_pose_changes_nothing():
    rig = dict(creature.octopus(500, 0)) | rigs.clip_arrays([])
    assert_allclose(skinned(rig)["position"], rig["rest_position"], atol=2e-6)


def test_a_linear_blend_of_a_twist_collapses_to_the_cosine():
    after = skinned(one_vertex((0.5, 0.5), rotation=creature.turn((1, 0, 0), 2.0)[0]))
    assert_allclose(after["position"][0], np.cos(1) * np.array([0, np.cos(1), np.sin(1)]), atol=1e-6)


def test_a_normal_follows_the_inverse_transpose_under_a_mirrored_stretch():
    after = skinned(one_vertex((0.0, 1.0), scale=(-3.0, 2.0, 1.0)))
    assert_allclose(after["normal"][0], np.array([-0.2, 0.4, 0]) / 0.2**0.5, atol=1e-6)


def dual(rig):
    return twin_step("skinning_compute", crowds.scene_of(rig, crowds.Params(dual_quaternion=True))).state


@pytest.mark.parametrize("angle", [2.0, -3.0, 4.0])
def test_a_dual_quaternion_blend_of_a_twist_stays_round_and_goes_the_short_way(angle):
    after = dual(one_vertex((0.5, 0.5), rotation=creature.turn((1, 0, 0), angle)[0]))
    half = ((angle + np.pi) % (2 * np.pi) - np.pi) / 2
    assert_allclose(after["position"][0], (0, np.cos(half), np.sin(half)), atol=1e-6)


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 3), (-1, 2, 1), (0, 0, 0)])
def test_with_one_influence_both_blends_are_the_joints_matrix(scale):
    rig = one_vertex(
        (0.0, 1.0), translation=(3, -2, 5), rotation=creature.turn((0.6, 0, 0.8), 2.9)[0], scale=scale
    )
    for name in ("position", "normal"):
        assert_allclose(dual(rig)[name], skinned(rig)[name], atol=3e-6)


def test_dual_quaternions_under_a_scaled_root_only_scale():
    """As in a Mixamo export, whose root is scaled to a hundredth."""
    rig = creature.octopus(500, 0)
    small = rig | {"node_matrix": rig["node_matrix"].copy()}
    small["node_matrix"][0, :3, :3] *= 0.01
    assert_allclose(100 * dual(small)["position"], dual(rig)["position"], atol=2e-5)
