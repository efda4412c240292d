"""Normals for a mesh that has none, or has some that cannot be used."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf.document import Document

SAME_PLANE = 1 - 1e-6  # the least cosine between two faces that may share a vertex


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors, (0, 0, 1)) / np.where(lengths > 0, lengths, 1)


def areas_of(position: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal, at a length of twice its area."""
    a, b, c = position[triangles.T]
    return np.cross(b - a, c - a)


def face_normals(position: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each vertex takes the mean of its triangles, by area: flat wherever vertices are not shared."""
    normal = np.zeros_like(position)
    np.add.at(normal, triangles, areas_of(position, triangles)[:, None])
    return unit(normal)


def repaired(
    document: Document, normal: np.ndarray, position: np.ndarray, triangles: np.ndarray
) -> np.ndarray:
    sound = np.isfinite(normal).all(axis=1, keepdims=True) & (np.abs(normal) > 1e-12).any(
        axis=1, keepdims=True
    )
    if sound.all():
        return normal
    document.note("normals that are zero or NaN are replaced by those of their triangles")
    return np.where(sound, normal, face_normals(position, triangles))


class Facets(NamedTuple):
    """A mesh cut apart along its creases, so that a vertex's normal can be that of a single face."""

    source: np.ndarray  # the vertex that each one is, or is a copy of. The copies come last
    triangles: np.ndarray
    face: np.ndarray  # whose normal each vertex takes. One past the last triangle stands for none

    def normals(self, position: np.ndarray) -> np.ndarray:
        """`position` has a row for each of the original vertices."""
        areas = areas_of(position, self.source[self.triangles])
        return unit(np.vstack([areas, np.zeros(3)]))[self.face]


def facets_of(position: np.ndarray, triangles: np.ndarray) -> Facets:
    """A vertex stays with one of its faces, and with those in the same plane. Other corners get copies."""
    areas = areas_of(position, triangles)
    normals = unit(np.vstack([areas, np.zeros(3)]))
    seen = np.flatnonzero(areas.any(axis=1))
    owner = np.full(len(position), len(triangles))
    owner[triangles[seen]] = seen[:, None]

    creased = np.zeros(triangles.shape, bool)
    creased[seen] = np.vecdot(normals[owner[triangles[seen]]], normals[seen, None]) < SAME_PLANE
    apart = triangles.copy()
    apart[creased] = len(position) + np.arange(np.count_nonzero(creased))
    source = np.append(np.arange(len(position)), triangles[creased])
    return Facets(source, apart, np.append(owner, np.nonzero(creased)[0]))
