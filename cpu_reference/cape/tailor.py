"""Fits a cape to a body: finds the shoulders, sews on the collar, and puts a capsule round each bone.

All is measured on the model as it stands with no clip, from points spread evenly over its surface.
"""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import joints_at_rest, posed
from glports.cpu_reference.joins.surface import Spots, owners_of, spots_on
from glports.cpu_reference.scene import require

SPOTS = 40_000
LIMB = 0.015  # the least share of the surface that makes a limb, and not an ear or an eye
MOST_CAPSULES = 128
ENCLOSED = 97  # per cent of a bone's surface lies within its capsule
ARC = 1.4  # radians that the collar reaches to either side of the spine
RIGHT, UP, FORWARD = np.identity(3)


class Figure:
    """A model at rest, as points on its surface, each with the joint that moves it."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.joints = joints_at_rest(rig)
        self.vertices = posed(rig, self.joints)
        self.spots = spots_on(self.vertices, rig["triangles"], SPOTS)
        self.points = self.spots.on(self.vertices)
        self.owners = owners_of(rig, self.spots)

        # A helmet or a second skin has joints of its own, so the tree to follow is that of the nodes.
        self.nodes = rig["joint_node"][self.owners]
        self.parents = rig["node_parent"]
        self.below: dict[int, list[int]] = {}  # for each node, the nodes with surface at it or under it
        for owner in np.unique(self.nodes).tolist():
            node = owner
            while node >= 0:
                self.below.setdefault(node, []).append(owner)
                node = int(self.parents[node])

    def under(self, node: int) -> np.ndarray:
        return np.isin(self.nodes, self.below.get(node, []))

    def limbs_of(self, node: int) -> list[np.ndarray]:
        """The points of each branch that goes off to one side, if there are such on both sides."""
        children = [child for child in np.flatnonzero(self.parents == node).tolist() if child in self.below]
        branches = [self.points[self.under(child)] for child in children] if len(children) > 1 else []
        limbs = [
            each for each in branches if len(each) > LIMB * SPOTS and abs(np.sign(each[:, 0]).mean()) > 0.6
        ]
        return limbs if len({np.sign(limb[:, 0].mean()) for limb in limbs}) == 2 else []

    def chest(self) -> int:
        """The highest and foremost node with a limb on either side, or else the one with most surface."""
        forks = {node: np.vstack(limbs) for node in self.below if (limbs := self.limbs_of(node))}
        if not forks:
            return int(np.bincount(self.nodes).argmax())
        return max(forks, key=lambda node: forks[node].mean(axis=0) @ (UP + FORWARD))

    def skin_of(self, node: int) -> np.ndarray:
        """Which points a node moves itself. If it is a bare bone, those of the part that is nearest to it."""
        require(node in self.below, "that joint moves no part of the surface, so a cape cannot hang from it")
        if node not in self.below[node]:
            pivot = world_matrices(self.rig, self.rig["node_trs"])[node, :3, 3]
            nearest = np.linalg.norm(self.points - pivot, axis=1).argsort()[: SPOTS // 50]
            node = int(np.bincount(self.nodes[nearest]).argmax())
        return self.nodes == node


class Pattern(NamedTuple):
    """A cape as it is cut, on the figure at rest."""

    anchor: int  # the joint that it hangs from
    collar: Spots  # one for each column
    outwards: np.ndarray  # from the neck, for each column
    fall: np.ndarray  # the direction in which the whole cape starts out
    width: float  # of the hem
    length: float


def pattern_for(figure: Figure, node: int, columns: int) -> Pattern:
    """Round the top of the node's own skin, on the side of the back. A node of -1 stands for the chest."""
    skin = figure.skin_of(figure.chest() if node < 0 else node)
    anchor = int(np.bincount(figure.owners[skin]).argmax())
    points = figure.points[skin]
    # The spine runs from the middle of the body to here: upwards on two legs, and forwards on four.
    extent = np.ptp(figure.points, axis=0)
    on_four = extent @ FORWARD > 1.3 * max(extent @ UP, extent @ RIGHT)
    spine, back = (FORWARD, UP) if on_four else (UP, -FORWARD)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    neck = middle + spine * (np.percentile(points @ spine, 80) - middle @ spine)

    # Each pin is about where a ray from the neck leaves the skin. There are more points to choose from here.
    owned = np.isin(figure.rig["triangles"], figure.spots.corners[skin]).all(axis=1)
    spots = spots_on(figure.vertices, figure.rig["triangles"][owned], SPOTS)
    ways = spots.on(figure.vertices) - neck
    angles = ARC * ((2 * np.arange(columns) + 1) / columns - 1)
    outwards = np.outer(np.cos(angles), back) + np.outer(np.sin(angles), RIGHT)
    pins = []
    for outward in outwards:
        along = ways @ outward
        beside = np.linalg.norm(ways - np.outer(np.maximum(along, 0), outward), axis=1)
        pins.append((along - 8 * beside).argmax())

    length = max(((neck - figure.points) @ spine).max() * (0.6 if on_four else 0.9), 0.6)
    collar = 2 * ARC * np.linalg.norm(ways[pins], axis=1).mean()
    width = max(1.5 * collar, 0.7 * length)
    return Pattern(anchor, spots.where(np.array(pins)), outwards, 1.5 * back - spine, width, length)


def cut(
    collar: np.ndarray, outwards: np.ndarray, fall: np.ndarray, width: float, length: float, rows: int
) -> np.ndarray:
    """The cloth at rest, by row and column: a part of a cone, which flares until its hem is `width` wide."""
    directions = fall + np.linspace(0, 2, 41)[:, None, None] * outwards
    hems = collar + length * directions / np.linalg.norm(directions, axis=2, keepdims=True)
    widths = np.linalg.norm(np.diff(hems, axis=1), axis=2).sum(axis=1)
    return np.linspace(collar, hems[np.abs(widths - width).argmin()], rows)


def capsule_round(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Its ends and its radius. It lies along the points' longest axis, and is as short as will hold them."""
    mean = points.mean(axis=0)
    axes = np.linalg.eigh((points - mean).T @ (points - mean))[1]  # the longest is last
    local = (points - mean) @ axes
    middle = (local.min(axis=0) + local.max(axis=0)) / 2
    local -= middle
    aside = np.hypot(local[:, 0], local[:, 1])
    radius = float(np.percentile(aside, ENCLOSED))
    cap = np.sqrt(np.maximum(radius**2 - aside**2, 0))  # how far a rounded end reaches, this far off the axis
    top = np.percentile(local[:, 2] - cap, ENCLOSED)
    bottom = np.percentile(local[:, 2] + cap, 100 - ENCLOSED)
    ends = (bottom, top) if bottom < top else ((bottom + top) / 2,) * 2
    return mean + (middle + np.outer(ends, (0, 0, 1))) @ axes.T, radius


def capsules_for(figure: Figure) -> dict[str, np.ndarray]:
    """One for each of the joints that move most surface. Its ends are in the bind pose, with w = 1."""
    counts = np.bincount(figure.owners)
    joints = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= 8), MOST_CAPSULES)]
    fits = [capsule_round(figure.points[figure.owners == joint]) for joint in joints]
    ends = np.array([np.column_stack([ends, (1, 1)]) for ends, _ in fits]).reshape(-1, 2, 4)
    return {
        "capsule_joint": joints,
        "capsule_ends": np.einsum("nij,nej->nei", np.linalg.pinv(figure.joints[joints]), ends),
        "capsule_radius": np.array([radius for _, radius in fits], float),
    }
