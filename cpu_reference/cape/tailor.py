"""Fits a cape to a body: finds the shoulders, sews on the collar, and puts a rounded box round each bone.

All is measured on the model as it stands with no clip, from points spread evenly over its surface.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import joints_at_rest, posed
from glports.cpu_reference.joins.surface import Spots, owners_of, spots_on
from glports.cpu_reference.scene import require

SPOTS = 40_000
LIMB = 0.015  # the least share of the surface that makes a limb, and not an ear or an eye
MOST_BONES = 128
ARC = 1.1  # radians that the collar reaches to either side of the spine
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
    # Pins may leap from one piece of the skin to another. In a fine cape that would make one huge column.
    columns = np.arange(len(collar))
    few = np.unique(np.linspace(0, len(collar) - 1, 30).round().astype(int))
    collar = np.column_stack([np.interp(columns, few, axis[few]) for axis in collar.T])
    directions = fall + np.linspace(0, 2, 41)[:, None, None] * outwards
    hems = collar + length * directions / np.linalg.norm(directions, axis=2, keepdims=True)
    widths = np.linalg.norm(np.diff(hems, axis=1), axis=2).sum(axis=1)
    return np.linspace(collar, hems[np.abs(widths - width).argmin()], rows)


class RoundedBox(NamedTuple):
    """All points within `radius` of a box. With little box it is a capsule, and with little radius a slab."""

    frame: np.ndarray  # from its own space, as a 4 × 4
    half_size: np.ndarray
    radius: float

    @property
    def volume(self) -> float:
        """By Steiner's formula: the box, and what the radius adds to its faces, its edges and its corners."""
        x, y, z = 2 * self.half_size
        r = self.radius
        return float(
            x * y * z + 2 * (x * y + y * z + z * x) * r + np.pi * (x + y + z) * r**2 + 4 / 3 * np.pi * r**3
        )


def boxes_round(points: np.ndarray) -> Iterator[RoundedBox]:
    """Along the points' principal axes and along the world's, and from square to as round as can be."""
    for axes in (np.linalg.eigh(np.cov(points.T))[1], np.identity(3)):
        local = points @ axes
        low, high = local.min(axis=0), local.max(axis=0)
        frame = np.identity(4)
        frame[:3] = np.column_stack([axes, axes @ (low + high) / 2])
        for rounding in np.linspace(0, np.median(high - low) / 2, 9):
            half_size = np.maximum((high - low) / 2 - rounding, 0)
            gaps = np.linalg.norm(np.maximum(np.abs(local - (low + high) / 2) - half_size, 0), axis=1)
            yield RoundedBox(frame, half_size, float(gaps.max()))


def bones_of(figure: Figure) -> dict[str, np.ndarray]:
    """The least rounded box round the skin of each joint that has much. Its frame is in the bind pose."""
    counts = np.bincount(figure.owners)
    joints = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= 8), MOST_BONES)]
    boxes = [
        min(boxes_round(figure.points[figure.owners == joint]), key=lambda box: box.volume)
        for joint in joints
    ]
    frames = np.array([box.frame for box in boxes]).reshape(-1, 4, 4)
    return {
        "bone_joint": joints,
        "bone_frame": np.linalg.pinv(figure.joints[joints]) @ frames,
        "bone_half_size": np.array([box.half_size for box in boxes]).reshape(-1, 3),
        "bone_radius": np.array([box.radius for box in boxes], float),
    }
