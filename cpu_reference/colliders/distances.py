"""The signed distance from a closed mesh, at every point of a grid whose cells are one unit wide.

Near the mesh, each point finds the nearest point of each triangle. Further off, it takes the best of its
neighbours' nearest points. The sign comes from the triangles that a ray along x has crossed.
"""

import itertools

import numpy as np

from glports.cpu_reference.compiling.jit import helper, kernel
from glports.cpu_reference.scene import Vec3

BAND = 3.0  # within this distance of the mesh, the result is exact
# Meshes are full of round numbers. Each ray is this far off its row, so that none runs through an edge.
NUDGE_Y, NUDGE_Z = 1.4142e-7, 1.7321e-7
EARLIER = np.array(list(itertools.product((-1, 0, 1), repeat=3)))[:13]  # the neighbours before a point
NOWHERE = 1e9


@helper
def minus(a: Vec3, b: Vec3) -> Vec3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def times(a: Vec3, scale: float) -> Vec3:
    return a[0] * scale, a[1] * scale, a[2] * scale


@helper
def from_triangle(point: Vec3, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> Vec3:
    """The way from its nearest point. `normal` is a unit vector, or zero if the triangle has no area."""
    best, is_above = (NOWHERE, NOWHERE, NOWHERE), True
    for start, end in ((a, b), (b, c), (c, a)):
        edge, way = minus(end, start), minus(point, start)
        is_above &= dot(cross(edge, way), normal) > 0
        way = minus(way, times(edge, min(max(dot(way, edge) / dot(edge, edge), 0.0), 1.0)))
        if dot(way, way) < dot(best, best):
            best = way
    return times(normal, dot(minus(point, a), normal)) if is_above else best


@helper
def near(corners: np.ndarray, axis: int, reach: float, size: int) -> range:
    low, high = corners[:, axis].min() - reach, corners[:, axis].max() + reach
    return range(max(int(np.ceil(low)), 0), min(int(high) + 1, size))


@kernel
def meet_triangles(triangles: np.ndarray, ways: np.ndarray, crossings: np.ndarray) -> None:
    """`ways` gets each point's way from the mesh. `crossings` gets ±1 just past each face on a ray."""
    depth, height, width = crossings.shape
    for t in triangles:
        a, b, c = (t[0, 0], t[0, 1], t[0, 2]), (t[1, 0], t[1, 1], t[1, 2]), (t[2, 0], t[2, 1], t[2, 2])
        normal = cross(minus(b, a), minus(c, a))
        normal = times(normal, 1 / max(np.sqrt(dot(normal, normal)), 1e-300))
        xs, ys = near(t, 0, BAND, width), near(t, 1, BAND, height)
        for z in near(t, 2, BAND, depth):
            for y in ys:
                ray = (0.0, y + NUDGE_Y, z + NUDGE_Z)
                ra, rb, rc = minus(a, ray), minus(b, ray), minus(c, ray)
                u, v, w = cross(rb, rc)[0], cross(rc, ra)[0], cross(ra, rb)[0]
                if min(u, v, w) > 0 or max(u, v, w) < 0:
                    crossings[z, y, int((u * a[0] + v * b[0] + w * c[0]) / (u + v + w)) + 1] += np.sign(u)
                for x in xs:
                    point = (float(x), float(y), float(z))
                    so_far = ways[z, y, x, 0] ** 2 + ways[z, y, x, 1] ** 2 + ways[z, y, x, 2] ** 2
                    if dot(minus(point, a), normal) ** 2 < min(so_far, BAND**2):
                        way = from_triangle(point, a, b, c, normal)
                        if dot(way, way) < min(so_far, BAND**2):
                            ways[z, y, x, 0], ways[z, y, x, 1], ways[z, y, x, 2] = way


@kernel
def spread(ways: np.ndarray, direction: int) -> None:
    """One sweep through the grid, forwards or backwards."""
    depth, height, width, _ = ways.shape
    for z in np.arange(depth)[::direction]:
        for y in np.arange(height)[::direction]:
            for n in range(width):
                x = n if direction > 0 else width - 1 - n
                best = ways[z, y, x, 0] ** 2 + ways[z, y, x, 1] ** 2 + ways[z, y, x, 2] ** 2
                for step in range(len(EARLIER)):
                    dz, dy, dx = EARLIER[step, 0], EARLIER[step, 1], EARLIER[step, 2]
                    k, j, i = z + direction * dz, y + direction * dy, x + direction * dx
                    if 0 <= k < depth and 0 <= j < height and 0 <= i < width:
                        way = (ways[k, j, i, 0] + x - i, ways[k, j, i, 1] + y - j, ways[k, j, i, 2] + z - k)
                        if dot(way, way) < best:
                            best = dot(way, way)
                            ways[z, y, x, 0], ways[z, y, x, 1], ways[z, y, x, 2] = way


def signed_distances(triangles: np.ndarray, size: np.ndarray, is_oriented: bool) -> np.ndarray:
    """By z, y and x. `triangles` is (n, 3, 3), and lies within the grid of `size` points in x, y and z."""
    shape = tuple(size[::-1])
    ways, crossings = np.full((*shape, 3), NOWHERE, np.float32), np.zeros(shape, np.int32)
    meet_triangles(triangles, ways, crossings)
    # The winding number is right where pieces overlap too. If triangles face both ways, only its parity is.
    winding = crossings.cumsum(axis=2, dtype=np.int32)
    is_inside = (winding if is_oriented else winding % 2) != 0
    # Where pieces overlap, some faces are buried, and are no way out. So deep points ask their neighbours.
    is_deep = is_inside
    for axis in range(3):
        is_deep = is_deep & np.roll(is_deep, 1, axis) & np.roll(is_deep, -1, axis)
    ways[is_deep] = NOWHERE
    for direction in (1, -1, 1, -1):
        spread(ways, direction)
    distances = np.linalg.norm(ways, axis=3)
    return np.where(is_inside, -distances, distances)
