"""Which edges of a mesh pass through a triangle. It is exact, and shares no code with any solver."""

from fractions import Fraction

import numpy as np


def edges_of(triangles):
    pairs = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2)
    return np.unique(np.sort(pairs, axis=1), axis=0)


def orientations(a, b, c, d):
    """The sign of each tetrahedron's volume. Where float64 leaves it in doubt, rationals settle it."""
    u, v, w = b - a, c - a, d - a
    volumes = np.vecdot(np.cross(u, v), w)
    signs = np.sign(volumes)
    for n in np.flatnonzero(abs(volumes) <= 1e-13 * abs(u).sum(1) * abs(v).sum(1) * abs(w).sum(1)):
        first, *others = ([Fraction(x) for x in point[n]] for point in (a, b, c, d))
        p, q, r = ([x - y for x, y in zip(point, first, strict=True)] for point in others)
        volume = sum(p[k] * (q[k - 2] * r[k - 1] - q[k - 1] * r[k - 2]) for k in range(3))
        signs[n] = (volume > 0) - (volume < 0)
    return signs


def overlapping(first, second):
    """The pairs, one of each set of shapes, whose bounding boxes meet. A sweep along one axis finds them."""
    (low, high), (other_low, other_high) = ((each.min(axis=1), each.max(axis=1)) for each in (first, second))
    axis = np.ptp(other_low, axis=0).argmax()
    order = other_low[:, axis].argsort()
    starts = other_low[order, axis].searchsorted(
        low[:, axis] - 1.001 * (other_high - other_low)[:, axis].max()
    )
    counts = other_low[order, axis].searchsorted(high[:, axis], "right") - starts
    i = np.arange(len(low)).repeat(counts)
    j = order[np.arange(counts.sum()) - (counts.cumsum() - counts - starts).repeat(counts)]
    for k in np.roll(range(3), 2 - axis):
        meet = (low[i, k] <= other_high[j, k]) & (other_low[j, k] <= high[i, k])
        i, j = i[meet], j[meet]
    return i, j


def pierces(segments, triangles):
    """Row by row. A segment that goes through the very border of a triangle counts."""
    (p, q), (a, b, c) = segments.swapaxes(0, 1), triangles.swapaxes(0, 1)
    through = orientations(a, b, c, p) * orientations(a, b, c, q) < 0
    p, q, a, b, c = (each[through] for each in (p, q, a, b, c))
    turns = np.array([orientations(p, q, *side) for side in ((a, b), (b, c), (c, a))])
    through[through] = (turns >= 0).all(axis=0) | (turns <= 0).all(axis=0)
    return through


def crossing_edges(positions, triangles):
    """Those that pass through a triangle with which they share no vertex."""
    points, edges = np.asarray(positions, float), edges_of(triangles)
    i, j = overlapping(points[edges], points[triangles])
    apart = (edges[i, :, None] != triangles[j, None, :]).all(axis=(1, 2))
    i, j = i[apart], j[apart]
    return edges[np.unique(i[pierces(points[edges[i]], points[triangles[j]])])]


def strains(positions, rest, triangles):
    a, b = edges_of(triangles).T
    return np.linalg.norm(positions[a] - positions[b], axis=1) / np.linalg.norm(rest[a] - rest[b], axis=1) - 1
