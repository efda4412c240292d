"""Each member's pose for one step, as matrices or as dual quaternions; and how a crowd is drawn and lit.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_skinning_compute.py does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pyglm import glm

from glports.cpu_reference.camera import Camera, rows
from glports.cpu_reference.gltf.animation import doublings, duration, is_mirror, poses, world_matrices
from glports.cpu_reference.gltf.rig import Rig, completed
from glports.cpu_reference.lighting.light import SUN
from glports.cpu_reference.lighting.shadows import SunCamera, sun_camera
from glports.cpu_reference.lighting.sky import built_in
from glports.cpu_reference.scene import Scene

# The stretch is the three rows of an affine map. A quaternion is x, y, z, w.
JOINT = np.dtype([("stretch", "f4", (3, 4)), ("real", "f4", 4), ("dual", "f4", 4)])
TOWARDS_SUN = (-0.15, 0.8, 0.58)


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
    products = [
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    outer = np.moveaxis(np.array(products), (0, 1), (-2, -1))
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
    dual: np.ndarray  # the same as JOINT records, or empty for a linear blend
    weights: np.ndarray  # of the morph targets

    @property
    def records(self) -> np.ndarray:
        """The joints as JOINT records for either blend. A linear one is all stretch, with no turn."""
        if len(self.dual):
            return self.dual
        records = np.zeros(self.matrices.shape[:2], JOINT)
        records["stretch"], records["real"] = self.matrices[..., :3, :], (0, 0, 0, 1)
        return records


class Crowd:
    """Many copies of one rig. Each member has its own place, and its own moment in the clip."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.rig = scene.fixed
        self.pivots = pivots(scene.fixed)
        self.vertices = len(self.rig["rest_position"])
        self.members = len(self.rig["member_place"])
        # Steps of the golden ratio spread any number of members evenly through the clip.
        self.phases = np.arange(self.members) * (math.sqrt(5) - 1) / 2 % 1
        self.delays = self.phases * duration(self.rig)

    def pose(self, params: Timing, tick: int) -> Pose:
        times = params.time + tick * params.dt + self.delays
        return self.placed(*poses(self.rig, times, params.loop, tick, self.phases), params.dual_quaternion)

    def placed(self, matrices: np.ndarray, weights: np.ndarray, dual_quaternion: bool) -> Pose:
        """Move each member's joints to its place. `matrices` is changed."""
        matrices[..., :3, 3] += self.rig["member_place"][:, None]
        dual = decomposed(self.rig, matrices if dual_quaternion else matrices[:0], self.pivots)
        return Pose(matrices.astype(np.float32, order="C"), dual, weights.astype(np.float32, order="C"))


def crowd_in_words(members: int, vertices: int) -> str:
    """For a window's title."""
    if members == 1:
        return f"1 character, {vertices:,} vertices"
    return f"{members:,} characters, {vertices:,} vertices each"


def placements(rig: Rig, passes: int) -> np.ndarray:
    """For each display pass, a matrix that turns the crowd about its middle and sets it in a row."""
    *middle, radius = rig["sphere"]
    matrices = np.tile(np.identity(4), (passes, 1, 1))
    for n, matrix in enumerate(matrices):
        c = math.cos(math.tau * n / passes)
        s = math.sin(math.tau * n / passes)
        scale = 1 / passes
        matrix[:3, :3] = scale * np.array([(c, 0, s), (0, 1, 0), (-s, 0, c)])
        along = (2 * n + 1 - passes) * scale * radius * np.array([0.7, 0, -0.7])
        matrix[:3, 3] = middle + along - matrix[:3, :3] @ middle
    return matrices.astype(np.float32)


def ground_of(rig: Rig, passes: int = 1) -> np.ndarray:
    """The matrix that lays a square from -1 to 1 under the crowd."""
    x, y, z, radius = rig["sphere"]
    floor = rig.get("floor", y - radius)
    below = glm.vec3(x, y + (floor - y) / passes, z)  # each pass is shrunk about the middle
    return rows(glm.translate(below) * glm.scale(glm.vec3(2.2 * radius)))


@dataclass(frozen=True)
class Sun(SunCamera):
    """The sun and the sky around it, as a shadow pass and daylight.glsl take them."""

    sunlight: np.ndarray  # in lux
    sky: np.ndarray  # as lighting/sky.py lays it out
    to_world: np.ndarray  # for directions, from the eye's space
    viewer: np.ndarray  # the eye, as a point of that space. With w = 0 it is infinitely far off


def with_light(
    shadow_camera: SunCamera,
    sunlight: np.ndarray,
    sky: np.ndarray,
    world_to_eye: np.ndarray,
    viewer: ArrayLike,
) -> Sun:
    to_world = np.ascontiguousarray(np.linalg.pinv(world_to_eye), np.float32)
    eye = np.array(viewer, np.float32)
    return Sun(**vars(shadow_camera), sunlight=sunlight, sky=sky, to_world=to_world, viewer=eye)


def sun_of(rig: Rig, camera: Camera, shadows: bool) -> Sun:
    """It stands high and in front, and its map covers the crowd. A scene may have a light of its own."""
    shadow_camera = sun_camera(TOWARDS_SUN, rig["sphere"], camera, shadows)
    sunlight = rig.get("sunlight", np.full(3, SUN, np.float32))
    sky = rig["sky"] if "sky" in rig else built_in()
    return with_light(shadow_camera, sunlight, sky, camera.view[:3, :3], (0, 0, 0, 1))


NEITHER, BACK, FRONT = range(3)  # the side that is culled


class Batch(NamedTuple):
    """One draw: one part, of members that lie next to each other in the buffer."""

    part: int
    first: int  # triangle
    triangles: int
    members: range
    mirrored: bool  # whether the clip has turned its triangles over
    culled: int
    cutoff: float


class Batches:
    """What to draw, and in which order. `matrices` are those of a `Pose`."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig = completed(rig)
        first, end = rig["part_range"].T
        self.parts = np.flatnonzero(end > first)
        # One joint speaks for each part. A part that is mirrored at rest was turned over when it was loaded.
        corner = rig["triangles"][first[self.parts], 1]
        self.joints = rig["influence_joint"][rig["influence_range"][corner, 0]]
        at_rest = world_matrices(rig, rig["node_trs"])[rig["joint_node"]] @ rig["inverse_bind"]
        self.at_rest = is_mirror(at_rest[self.joints])
        self.middles = {
            n: rig["rest_position"][rig["triangles"][first[part] : end[part]].ravel()].mean(axis=0)
            for n, part in enumerate(self.parts)
            if rig["part_blended"][part]
        }

    def batch(self, n: int, members: range, mirrored: bool) -> Batch:
        part = int(self.parts[n])
        first, end = self.rig["part_range"][part].tolist()
        culled = NEITHER if self.rig["part_double_sided"][part] else BACK
        return Batch(
            part, first, end - first, members, mirrored, culled, float(self.rig["part_cutoff"][part])
        )

    def mirrored(self, matrices: np.ndarray, in_mirror: bool = False) -> list[list[bool]]:
        """By part, and then by member. `in_mirror` says that the camera turns every triangle over."""
        return (is_mirror(matrices[:, self.joints]) ^ self.at_rest ^ in_mirror).T.tolist()

    def solid(self, matrices: np.ndarray, in_mirror: bool = False) -> Iterator[Batch]:
        for n, mirrors in enumerate(self.mirrored(matrices, in_mirror)):
            start = 0
            for mirrored, run in groupby(mirrors) if n not in self.middles else ():
                members = range(start, start := start + len(list(run)))
                yield self.batch(n, members, mirrored)

    def blended(self, matrices: np.ndarray, view: np.ndarray, in_mirror: bool = False) -> Iterator[Batch]:
        """From the furthest to the nearest. Of a part with two sides, the back comes before the front."""
        mirrors = self.mirrored(matrices, in_mirror)
        by_depth = sorted(
            (float(view[2] @ joints[self.joints[n]] @ (*middle, 1)), n, member)
            for n, middle in self.middles.items()
            for member, joints in enumerate(matrices)
        )
        for _, n, member in by_depth:
            batch = self.batch(n, range(member, member + 1), mirrors[n][member])
            if batch.culled == NEITHER:
                yield batch._replace(culled=FRONT)
            yield batch._replace(culled=BACK)

    def casting(self, members: int) -> Iterator[Batch]:
        """Both sides cast a shadow, and so does whatever is at least half solid."""
        for n in range(len(self.parts)):
            batch = self.batch(n, range(members), False)._replace(culled=NEITHER)
            yield batch._replace(cutoff=0.5) if n in self.middles else batch
