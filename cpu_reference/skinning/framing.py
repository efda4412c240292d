"""How far a model reaches while it plays, and a view that holds all of that."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Orbit, seen_from
from glports.cpu_reference.gltf.animation import duration, poses
from glports.cpu_reference.gltf.rig import Rig, clip_arrays, other_clip, with_other_clip
from glports.cpu_reference.scene import Scene, View

LENS = 38.0  # degrees
MARGIN = 1.04  # for what lies between the moments and the vertices that are measured
AXES = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if each > (0, 0, 0)], np.float32)
FEW = 500  # vertices, which are all measured
MOST_WORK = 600_000  # influences and nodes, over all the moments that are measured
AT_ONCE = 100_000  # the same, in memory at one time


def extremes(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows of each group's points that lie furthest in each of 26 directions."""
    count = groups.max(initial=0) + 1
    rows = np.full((2 * len(AXES), count), -1)
    for chosen, axis in zip(rows, (*AXES, *-AXES), strict=True):
        along = points @ axis
        furthest = np.full(count, -np.inf, along.dtype)
        np.maximum.at(furthest, groups, along)
        ties = np.flatnonzero(along == furthest[groups])
        chosen[groups[ties]] = ties  # any one of them will do
    return np.unique(rows[rows >= 0])


def entries_of(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every index in these ranges, and the row of the range that it is in."""
    first, end = spans.astype(np.int64).T
    rows = np.arange(len(first)).repeat(end - first)
    return np.arange(len(rows)) - np.searchsorted(rows, rows) + first[rows], rows


def landmarks(rig: Rig) -> np.ndarray:
    """The outermost vertices that each joint carries, and that each morph target moves."""
    rest = rig["rest_position"]
    if len(rest) <= FEW:
        return np.arange(len(rest))
    strongest = rig["influence_joint"][rig["influence_range"][:, 0]].astype(np.int64)
    morphs, moved = entries_of(rig["morph_range"])
    morphed = rest[moved] + rig["morph_delta"][morphs, 0]
    by_target = moved[extremes(morphed, rig["morph_target"][morphs].astype(np.int64))]
    return np.union1d(extremes(rest, strongest), by_target)


def moments(rig: Rig, most: int) -> np.ndarray:
    """Every key, since a quick hop may have only one, and even steps between. Two clips drift apart as
    they loop, so a blend is followed for several rounds."""
    clips = [rig, other_clip(rig, "blend_")] if "blend_share" in rig else [rig]
    end = max(map(duration, clips))
    even = np.linspace(0, end, 49) if len(clips) == 1 else np.linspace(0, 7.3 * end, 300)
    times = np.unique(np.concatenate([even, *(clip["key_time"] for clip in clips)]))
    times[times == duration(rig)] *= 1 - 1e-12  # at the very end, a loop has started again
    return times[np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(int)]


def outline(rig: Rig) -> np.ndarray:
    """Points that mark out all the space that the model takes up, in the whole of its clip."""
    vertices = landmarks(rig)
    influences, influenced = entries_of(rig["influence_range"][vertices])
    morphs, morphed = entries_of(rig["morph_range"][vertices])
    joint = rig["influence_joint"][influences]
    weight = rig["influence_weight"][influences, None]
    work = len(influences) + len(morphs) + len(rig["node_parent"])
    times = moments(rig, max(MOST_WORK // work, 5))

    found = []
    for some in np.array_split(times, min(len(times) * work // AT_ONCE + 1, len(times))):
        for matrices, weights in zip(*poses(rig, some, loop=True), strict=True):
            rest = rig["rest_position"][vertices].astype(float)
            np.add.at(
                rest, morphed, weights[rig["morph_target"][morphs], None] * rig["morph_delta"][morphs, 0]
            )
            moved = (
                np.einsum("nij,nj->ni", matrices[joint, :3, :3], rest[influenced]) + matrices[joint, :3, 3]
            )
            found.append(np.add.reduceat(weight * moved, np.searchsorted(influenced, range(len(vertices)))))
    return np.concatenate(found)


def floor_under(rig: Rig, points: np.ndarray) -> float:
    """The height of the ground. `points` are the rig's outline.

    A character is made standing on y = 0, and should not float because a clip swings its sword below that.
    Anything else stands on the lowest point that it reaches.
    """
    lowest = points[:, 1].min()
    at_rest = outline({name: each for name, each in rig.items() if name != "blend_share"} | clip_arrays([]))
    feet, height = at_rest[:, 1].min(), np.ptp(at_rest[:, 1])
    return float(feet if abs(feet) < 0.02 * height and abs(lowest - feet) < 0.3 * height else lowest)


def sphere_around(points: np.ndarray) -> tuple[np.ndarray, float]:
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max()) or 1.0


def view_of(centre: np.ndarray, radius: float, elevation: float = 15.0) -> View:
    """From the front right. The sphere fits from any other side too, and in a window of any shape."""
    x, y, z = centre.tolist()
    distance = MARGIN * radius / math.sin(math.radians(LENS / 2))
    ahead = View(eye=(x, y, z + distance), target=(x, y, z), lens=LENS, near=radius / 4, far=radius * 40)
    return seen_from(ahead, Orbit(45.0, elevation))


def cross_faded(before: Scene[Any], after: Scene[Any]) -> Scene[Any]:
    """`after` is a scene of the same model in another clip. It is made to start where `before` has got to.

    The view stays as it was if the new clip fits in it, since a jump of the camera would spoil the fade.
    """
    rig = with_other_clip(after.fixed, "fade_", before.fixed, before.tick * before.params.dt)
    old, new = before.view, after.view
    reach = math.dist(old.target, new.target) + 4 * new.near  # view_of() made `near` a quarter of the radius
    return replace(after, fixed=rig, view=old if reach <= MARGIN * 4 * old.near else new)
