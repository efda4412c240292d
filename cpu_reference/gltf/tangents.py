"""Tangents for a mesh that has a normal map and none of its own.

glTF asks for MikkTSpace's (Mikkelsen, 2008), which is what tools bake their maps against. This keeps to its
rules: corners share a tangent if they have one position, normal and uv and their triangles are mirrored
alike, and each counts by its angle. Unlike it, this also joins corners whose triangles share no edge.
"""

import numpy as np

from glports.cpu_reference.gltf.normals import unit


def in_plane(vectors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Their directions in the planes that have these unit normals, or zero."""
    flat = vectors - normals * np.vecdot(vectors, normals)[..., None]
    lengths = np.linalg.norm(flat, axis=-1, keepdims=True)
    return flat / np.where(lengths > 0, lengths, 1)


class TangentGroups:
    """A mesh's corners, grouped by the tangent that they share. A vertex in two groups is copied."""

    def __init__(
        self, position: np.ndarray, normal: np.ndarray, uv: np.ndarray, triangles: np.ndarray
    ) -> None:
        (du1, dv1), (du2, dv2) = (uv[triangles[:, 1:]] - uv[triangles[:, :1]]).transpose(1, 2, 0)
        areas = du1 * dv2 - du2 * dv1
        # So much of each of a triangle's two edges leads the way that u grows, while v stays the same.
        self.edge_shares = np.sign(areas)[:, None] * np.column_stack([dv2, -dv1])

        # glTF's v runs down the image, and a map's green points up it. So a triangle that is not mirrored
        # has a negative area in uv. A vertex that has triangles of both kinds is copied.
        is_mirrored = np.zeros(len(position), bool)
        is_mirrored[triangles[areas > 0]] = True
        parted = is_mirrored[triangles] & (areas < 0)[:, None]
        copied, places = np.unique(triangles[parted], return_inverse=True)
        self.triangles = triangles.copy()
        self.triangles[parted] = len(position) + places
        self.source = np.append(np.arange(len(position)), copied)  # the vertex that each is, or is a copy of
        self.sides = np.append(np.where(is_mirrored, -1.0, 1.0), np.ones(len(copied)))

        keys = np.column_stack([np.hstack([position, normal, uv])[self.source], self.sides])
        self.group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        self.at_rest = self.tangents(position[self.source], normal[self.source])

    def tangents(self, position: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """As glTF's TANGENT. The arguments have a row for each vertex, copies included."""
        normal = unit(normal)
        corners, normals = position[self.triangles], normal[self.triangles]
        along_u = (self.edge_shares[..., None] * (corners[:, 1:] - corners[:, :1])).sum(axis=1)
        edges = (in_plane(np.roll(corners, shift, axis=1) - corners, normals) for shift in (1, 2))
        angles = np.arccos(np.vecdot(*edges).clip(-1, 1))
        weighted = (angles[..., None] * in_plane(along_u[:, None], normals)).reshape(-1, 3)
        groups = self.group[self.triangles].ravel()
        sums = np.column_stack([np.bincount(groups, each, len(position)) for each in weighted.T])
        # Where the uv has no area there is no tangent, and the map then cannot tilt the normal.
        return np.column_stack([in_plane(sums[self.group], normal), self.sides])
