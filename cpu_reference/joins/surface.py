"""A model's surface: how its area is shared among the triangles, and points spread evenly over it."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import require


class Spots(NamedTuple):
    """Points on the surface. Each is a blend of one triangle's vertices, and so follows the skin."""

    corners: np.ndarray  # (spots, 3)
    weights: np.ndarray  # the same shape; each row sums to 1

    def on(self, vertices: np.ndarray) -> np.ndarray:
        return np.einsum("nk,nki->ni", self.weights, vertices[self.corners])

    def where(self, chosen: np.ndarray) -> "Spots":
        return Spots(self.corners[chosen], self.weights[chosen])


def shares_of_area(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each triangle's. Given several poses of the vertices, it is the mean over them."""
    areas = np.zeros(len(triangles))
    for pose in vertices.reshape(-1, *vertices.shape[-2:]):
        a, b, c = pose[triangles.T]
        areas += np.linalg.norm(np.cross(b - a, c - a), axis=1)
    require(areas.sum() > 1e-12, "the model has no surface: none of its triangles has any area")
    return areas / areas.sum()


def weights_in_triangle(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Takes the unit square to a triangle's barycentric weights, and equal areas to equal areas."""
    return np.stack([1 - np.sqrt(u), np.sqrt(u) * (1 - v), np.sqrt(u) * v], axis=-1)


def spots_on(vertices: np.ndarray, triangles: np.ndarray, count: int) -> Spots:
    random = np.random.default_rng(0)
    chosen = random.choice(len(triangles), count, p=shares_of_area(vertices, triangles))
    return Spots(triangles[chosen], weights_in_triangle(*random.random((2, count))))


def owners_of(rig: Rig, spots: Spots) -> np.ndarray:
    """The joint that moves each spot most: the strongest on its nearest corner."""
    nearest = np.take_along_axis(spots.corners, spots.weights.argmax(axis=1)[:, None], axis=1)[:, 0]
    return rig["influence_joint"][rig["influence_range"][nearest, 0]].astype(np.int64)
