"""The lights, the skeleton as it is drawn, and the number of tessellated triangles.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_skinning_deferred.py does.
"""

import math

import numpy as np

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.cpu_reference.skinning_deferred.scenes import (
    LAMPS,
    Params,
)


def pieces(level: int) -> int:
    """The triangles that equal spacing cuts one into."""
    return 3 * level**2 // 2


def lights_at(rig: Rig, view: np.ndarray, tick: int) -> np.ndarray:
    """In the eye's space. The first hangs by the eye, and the others circle the crowd."""
    *middle, radius = rig["sphere"]
    angle = 0.012 * tick + math.tau * np.arange(len(LAMPS)) * 0.382
    ring = np.column_stack([np.sin(angle), 0.5 * np.cos(2 * angle + 1), np.cos(angle)])
    ring[0] = -0.5, 0.8, 0.9
    return ((view @ (*middle, 1))[:3] + 1.1 * radius * ring).astype(np.float32)


def lamp_colours(params: Params) -> np.ndarray:
    """The lamps that are on share their power, so that more of them do not wash the model out."""
    return (1 + params.lamp_tint * (LAMPS - 1)) * (params.lamp_power / params.lights)


def bones_at(crowd: Crowd, params: Params, tick: int) -> np.ndarray:
    """A narrow triangle from each joint's parent to it, in the pose that the last step gave."""
    pose = crowd.pose(params._replace(dual_quaternion=False), max(tick - 1, 0)).matrices
    places = (pose[..., :3, :3] @ crowd.pivots[..., None])[..., 0] + pose[..., :3, 3]
    children = np.flatnonzero((parent := crowd.rig["joint_parent"]) >= 0)
    base = places[:, parent[children]]
    tip = places[:, children]
    side = 0.1 * np.cross(tip - base, (0.36, 0.48, 0.8))
    return np.stack([base + side, base - side, tip], axis=2).reshape(-1, 3).astype(np.float32)
