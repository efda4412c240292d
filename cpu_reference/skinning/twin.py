"""Linear blend skinning in bounded numbers: the judge of shaders/skinning/skin.vert and of simulator.py."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Vec,
    cross,
    dot,
    helper,
    less,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.orders import either_way
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import Scene, ticks
from glports.cpu_reference.skinning.inputs import joints_at
from glports.cpu_reference.skinning.scenes import Params

MOST_JUDGED = 100_000  # vertices. More are sampled
Columns = tuple[Vec, Vec, Vec, Vec]


class Influences(NamedTuple):
    """The joints that move each vertex, and their weights."""

    range: np.ndarray
    joint: np.ndarray
    weight: np.ndarray


def influences_of(rig: Rig) -> Influences:
    return Influences(rig["influence_range"], rig["influence_joint"], rig["influence_weight"])


@helper
def blended(vertex: int, influences: Influences, joints: np.ndarray) -> Columns:
    xs = vector_sum()
    ys = vector_sum()
    zs = vector_sum()
    origins = vector_sum()
    for k in range(influences.range[vertex, 0], influences.range[vertex, 1]):
        weight = influences.weight[k]
        joint = joints[influences.joint[k]]
        xs += weight * vec3(joint[:, 0])
        ys += weight * vec3(joint[:, 1])
        zs += weight * vec3(joint[:, 2])
        origins += weight * vec3(joint[:, 3])
    return total(xs), total(ys), total(zs), total(origins)


@helper
def moved(blend: Columns, position: Vec) -> Vec:
    x, y, z, origin = blend
    return total(vector_sum() + x * position.x + y * position.y + z * position.z + origin)


@helper
def skinned(vertex: int, influences: Influences, joints: np.ndarray, blend: Columns, position: Vec) -> Vec:
    """sum(w J) p, sum(w (J p)) and sum((w J) p) are one number, rounded in three ways. This bounds all."""
    transformed_first = vector_sum()
    weighted_first = vector_sum()
    for k in range(influences.range[vertex, 0], influences.range[vertex, 1]):
        w = influences.weight[k]
        joint = joints[influences.joint[k]]
        x, y, z, origin = vec3(joint[:, 0]), vec3(joint[:, 1]), vec3(joint[:, 2]), vec3(joint[:, 3])
        transformed_first += w * moved((x, y, z, origin), position)
        weighted_first += moved((w * x, w * y, w * z, w * origin), position)
    return either_way(moved(blend, position), either_way(total(transformed_first), total(weighted_first)))


@helper
def carried(blend: Columns, normal: Vec, branch: Branch) -> Vec:
    x, y, z, _ = blend
    turned = total(vector_sum() + cross(y, z) * normal.x + cross(z, x) * normal.y + cross(x, y) * normal.z)
    return unit(-turned if less(dot(x, cross(y, z)), 0.0, branch) else turned)


def skin(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    influences: Influences,
    joints: np.ndarray,
) -> tuple[Vec, Vec]:
    blend = blended(i, influences, joints)
    return skinned(i, influences, joints, blend, vec3(positions[i])), carried(blend, vec3(normals[i]), branch)


def expect(scene: Scene[Params]) -> Expectation:
    rig = scene.fixed
    inputs = (
        rig["rest_position"],
        rig["rest_normal"],
        influences_of(rig),
        joints_at(rig, scene.params, scene.tick),
    )
    judged = sample_of(len(rig["rest_position"]), MOST_JUDGED, scene.tick)
    expected = outcomes(skin, judged, {"position": 3, "normal": 3}, *inputs)
    return expected.exactly(uv=rig["rest_uv"], tick=ticks(scene.tick + 1))
