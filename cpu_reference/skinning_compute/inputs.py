"""Each member's pose for one step, as matrices or as dual quaternions, and where a crowd is drawn.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_skinning_compute.py does.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from glports.cpu_reference.gltf.animation import doublings, duration, poses
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import Scene

# The stretch is the three rows of an affine map. A quaternion is x, y, z, w.
JOINT = np.dtype([("stretch", "f4", (3, 4)), ("real", "f4", 4), ("dual", "f4", 4)])


def pivots(rig: Rig) -> np.ndarray:
    """Where each joint is in the bind pose."""
    binds = rig["inverse_bind"]
    return -times(np.linalg.pinv(binds[:, :3, :3]), binds[:, :3, 3])


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def decomposed(rig: Rig, matrices: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Each joint's matrix as a JOINT record: a stretch, and then a dual quaternion.

    A dual quaternion holds only a rotation and a translation. So, after Kavan, Collins, Zara and O'Sullivan
    (2008), a vertex goes through two phases: the joints' stretches, blended linearly, and then the rest.
    """
    linear = matrices[..., :3, :3]
    u, _, vt = np.linalg.svd(linear)
    turn = u @ vt
    turn *= np.sign(np.linalg.det(turn))[..., None, None]  # a mirror goes into the stretch
    stretch = turn.swapaxes(-1, -2) @ linear

    # Each joint's stretch is about its own pivot, wherever its ancestors' stretches have taken that.
    # Then a joint and its parent agree at the pivot in both phases, and the skin there stays put.
    parent = rig["joint_parent"]
    bone = times(stretch[..., parent, :, :], pivot - pivot[parent])
    stretched = np.where((parent >= 0)[:, None], bone, times(stretch, pivot))
    for joints, above in doublings(parent):
        stretched[..., joints, :] += stretched[..., above, :]
    shift = stretched - times(stretch, pivot)
    move = matrices[..., :3, 3] - times(turn, shift)

    records = np.zeros(matrices.shape[:-2], JOINT)
    real = quaternions(turn)
    records["stretch"] = np.concatenate([stretch, shift[..., None]], axis=-1)
    records["real"] = real
    records["dual"][..., :3] = (real[..., 3:] * move + np.cross(move, real[..., :3])) / 2
    records["dual"][..., 3] = -np.vecdot(move, real[..., :3]) / 2
    return records


def quaternions(turn: np.ndarray) -> np.ndarray:
    """The matrix gives 4 q q^T. Any row of that is a multiple of q; the largest is the most exact."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(turn, (-2, -1), (0, 1))
    rows = [
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    outer = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    largest = outer.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    row = np.take_along_axis(outer, largest[..., None, None], axis=-2)[..., 0, :]
    return row / np.linalg.norm(row, axis=-1, keepdims=True)


class Timing(Protocol):
    """The parameters that decide a pose."""

    @property
    def dt(self) -> float: ...
    @property
    def time(self) -> float: ...
    @property
    def loop(self) -> bool: ...
    @property
    def dual_quaternion(self) -> bool: ...


class Pose(NamedTuple):
    """The input to one step. Each has a row for each member."""

    matrices: np.ndarray  # of the joints, from the bind pose to the world
    dual: np.ndarray  # the same as JOINT records, if they are needed
    weights: np.ndarray  # of the morph targets


class Crowd:
    """Many copies of one rig. Each member has its own place, and its own moment in the clip."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.rig = scene.fixed
        self.pivots = pivots(scene.fixed)
        self.vertices = len(self.rig["rest_position"])
        self.members = len(self.rig["member_place"])
        # Steps of the golden ratio spread any number of members evenly through the clip.
        self.delays = np.arange(self.members) * (math.sqrt(5) - 1) / 2 % 1 * duration(self.rig)

    def pose(self, params: Timing, tick: int) -> Pose:
        times = params.time + tick * params.dt + self.delays
        end = duration(self.rig)
        matrices, weights = poses(self.rig, times % end if params.loop and end > 0 else times)
        matrices[..., :3, 3] += self.rig["member_place"][:, None]
        dual = decomposed(self.rig, matrices if params.dual_quaternion else matrices[:0], self.pivots)
        return Pose(matrices.astype(np.float32, order="C"), dual, weights.astype(np.float32, order="C"))


def placements(rig: Rig, passes: int) -> np.ndarray:
    """For each display pass, a matrix that turns the crowd about its middle and sets it in a row."""
    *middle, radius = rig["sphere"]
    matrices = np.tile(np.identity(4), (passes, 1, 1))
    for n, matrix in enumerate(matrices):
        c = math.cos(math.tau * n / passes)
        s = math.sin(math.tau * n / passes)
        scale = min(1.45 / passes, 1)
        matrix[:3, :3] = scale * np.array([(c, 0, s), (0, 1, 0), (-s, 0, c)])
        along = (2 * n + 1 - passes) * scale * radius * np.array([0.7, 0, -0.7])
        matrix[:3, 3] = middle + along - matrix[:3, :3] @ middle
    return matrices.astype(np.float32)
