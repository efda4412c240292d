"""Scenes that only the exercises have. Each is there for a natural slip that no other scene catches.

Some hold a tie. Any other shader may settle that either way, but an exercise's task says how.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.cloth_xpbd import scenes as cloths
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning import scenes as skinning
from glports.cpu_reference.skinning_compute import scenes as crowds


def triangle_on(nodes: rigs.Rig, weights: tuple[float, float]) -> rigs.Rig:
    """Each of its vertices follows both joints."""
    position = np.array([(0.5, 0.25, 0.5), (1.5, 0.5, 0.25), (0.75, 1.25, 1.0)])
    normal = np.tile((0.0, 0.6, 0.8), (3, 1))
    skin = np.tile((0, 1), (3, 1)), np.tile(weights, (3, 1))
    part = rigs.Part(position, normal, position[:, :2], np.array([(0, 1, 2)]), *skin)
    return rigs.assemble(nodes, [part], [], rigs.every_node(nodes, np.tile(np.identity(4), (2, 1, 1))))


def squashed_flat() -> Scene[Any]:
    """The determinant is 0, and yet the surface has a normal."""
    nodes = rigs.nodes_at_rest([-1, 0])
    nodes["node_trs"][0, 2, 2] = 0  # the scale along z
    return skinning.scene_of(triangle_on(nodes, (0.5, 0.5)), skinning.Params())


def half_a_turn() -> Scene[Any]:
    """The dot product of the two joints' quaternions is 0."""
    nodes = rigs.nodes_at_rest([-1, 0])
    nodes["node_trs"][1, 1] = 1, 0, 0, 0  # the rotation
    return crowds.scene_of(triangle_on(nodes, (0.75, 0.25)), crowds.Params(dual_quaternion=True))


def all_in_one_place() -> Scene[Any]:
    """No constraint has a direction."""
    recipe = cloths.SCENES["heap"]
    scene = recipe.build(recipe.params, 9, 0)
    position = np.full_like(scene.state["position"], 0.5)
    return replace(scene, state=scene.state | {"position": position, "velocity": np.zeros_like(position)})


def three_groups() -> Scene[Any]:
    """The port's own small scenes all fit in two work groups."""
    return boids.crowd(boids.UNEVEN, 2 * 256 + 1, 0)


EDGE_CASES: dict[str, Callable[[], Scene[Any]]] = {
    "squashed flat": squashed_flat,
    "half a turn": half_a_turn,
    "all in one place": all_in_one_place,
    "three groups": three_groups,
}
