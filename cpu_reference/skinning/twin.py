"""Linear blend skinning in bounded numbers: the judge of shaders/skinning/skin.vert and of simulator.py."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Vec,
    cross,
    dot,
    less,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import Scene, ticks
from glports.cpu_reference.skinning.scenes import Params, joints_at


def skin(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    influence_range: np.ndarray,
    influence_joint: np.ndarray,
    influence_weight: np.ndarray,
    joints: np.ndarray,
) -> tuple[Vec, Vec]:
    position, normal = vec3(positions[i]), vec3(normals[i])

    # The blended matrix, column by column.
    xs, ys, zs, origins = vector_sum(), vector_sum(), vector_sum(), vector_sum()
    for k in range(influence_range[i, 0], influence_range[i, 1]):
        weight, joint = influence_weight[k], joints[influence_joint[k]]
        xs += weight * vec3(joint[:, 0])
        ys += weight * vec3(joint[:, 1])
        zs += weight * vec3(joint[:, 2])
        origins += weight * vec3(joint[:, 3])
    x, y, z, origin = total(xs), total(ys), total(zs), total(origins)

    skinned = total(vector_sum() + x * position.x + y * position.y + z * position.z + origin)
    turned = total(vector_sum() + cross(y, z) * normal.x + cross(z, x) * normal.y + cross(x, y) * normal.z)
    if less(dot(x, cross(y, z)), 0.0, branch):
        turned = -turned
    return skinned, unit(turned)


def expect(scene: Scene[Params]) -> Expectation:
    rig = scene.fixed
    names = "rest_position", "rest_normal", "influence_range", "influence_joint", "influence_weight"
    inputs = *(rig[name] for name in names), joints_at(rig, scene.params, scene.tick)
    expected = outcomes(skin, len(rig["rest_position"]), {"position": 3, "normal": 3}, *inputs)
    return expected.exactly(uv=rig["rest_uv"], tick=ticks(scene.tick + 1))
