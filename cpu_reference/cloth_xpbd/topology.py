"""What a mesh gives the solver: constraints by colour, and each vertex's mass, sphere and neighbours.

The port, the simulator and the twin all take these as given. tests/test_cloth_topology.py judges them.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.scene import require

MOST_COLOURS = 256
# Masses, at rest. Each looks at those of 27 cells, and llvmpipe cuts a long loop short.
MOST_IN_A_CELL = 2_000
# Keeps two masses `span` apart. One that `bends` joins the far corners of two triangles that share an edge.
CONSTRAINT = np.dtype([("ends", "u4", 2), ("span", "f4"), ("bends", "u4")])


class Topology(NamedTuple):
    """Of one mesh."""

    constraints: np.ndarray  # of CONSTRAINT, colour after colour
    colours: list[tuple[int, int]]  # where each starts and ends. No two constraints of one share a mass
    spheres: np.ndarray  # float32: each mass's position at rest, and the radius of its sphere
    around: np.ndarray  # int32: its neighbours left, right, below and above, which give its normal
    mass: np.ndarray  # float32, about 1
    least_radius: float
    greatest_radius: float
    shortest_edge: float

    @property
    def cell_size(self) -> float:
        """A thousandth wider than any sphere, so that rounding cannot put two that touch two cells apart."""
        return 2.002 * self.greatest_radius


def topology_of(fixed: Mapping[str, np.ndarray]) -> Topology:
    return topology_from(fixed["cloth_rest"].tobytes(), fixed["cloth_triangles"].tobytes())


@lru_cache(4)  # the twin asks for it in every substep
def topology_from(rest_bytes: bytes, triangle_bytes: bytes) -> Topology:
    rest = np.frombuffer(rest_bytes, np.float32).reshape(-1, 3).astype(float)
    triangles = np.frombuffer(triangle_bytes, np.uint32).reshape(-1, 3).astype(np.int64)
    require(len(triangles), "the cloth has no area: its mesh has no triangles with three different corners")
    corners = rest[triangles]
    sides = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(sides[:, 0], sides[:, 1]) / 2  # each as long as its triangle's area
    areas = np.linalg.norm(normals, axis=1)
    has_area = areas.sum() > 1e-6 * np.square(sides).sum()
    require(has_area, "the cloth has no area: the corners of each of its triangles lie on one line")

    radii = radii_of(triangles, sides, areas, len(rest))
    require_even_enough(rest, radii.max())
    # Each triangle gives a third of its area to each corner. A solver is slow to move a heavy mass by way
    # of a very light one, so no two differ by more than sixteen times.
    mass = np.bincount(triangles.ravel(), areas.repeat(3), len(rest))
    mass = np.clip(mass / mass.mean(), 0.25, 4.0).astype(np.float32)
    spheres = np.column_stack([rest, radii]).astype(np.float32)
    around = neighbours_of(rest, triangles, normals)
    least, greatest = float(spheres[:, 3].min()), float(spheres[:, 3].max())
    shortest = float(np.linalg.norm(sides, axis=2).min())
    return Topology(*constraints_of(rest, triangles), spheres, around, mass, least, greatest, shortest)


def radii_of(triangles: np.ndarray, sides: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    """Large enough for the spheres at a triangle's corners to cover it, so that no mass can slip through.

    That is the radius of the least circle round the triangle. The least sphere sets the top speed of the
    whole cloth, so none is under half the median.
    """
    squares = np.square(sides).sum(axis=2)
    is_acute = 2 * squares.max(axis=1) < squares.sum(axis=1) * (1 - 1e-6)
    circumradius = np.sqrt(squares.prod(axis=1)) / (4 * np.where(is_acute, areas, 1))
    enclosing = np.where(is_acute, circumradius, np.sqrt(squares.max(axis=1)) / 2)
    radii = np.zeros(count)
    np.maximum.at(radii, triangles.ravel(), enclosing.repeat(3))
    return np.maximum(radii, np.median(radii[radii > 0]) / 2)


def require_even_enough(rest: np.ndarray, radius: float) -> None:
    """The grid's cells are as wide as the largest sphere."""
    fullest = np.unique(np.floor(rest / (2 * radius)), axis=0, return_counts=True)[1].max()
    require(
        fullest <= MOST_IN_A_CELL,
        f"the cloth's triangles differ too much in size: {fullest:,} vertices lie within the width of the "
        f"largest, and the limit is {MOST_IN_A_CELL:,}. Divide the large ones",
    )


def constraints_of(rest: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Those that bend come first, so that those that stretch have the last word."""
    count = len(rest)

    def numbered(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.minimum(a, b) * count + np.maximum(a, b)

    edges = numbered(triangles, np.roll(triangles, 1, axis=1)).ravel()
    order = edges.argsort(kind="stable")
    edges, facing = edges[order], np.roll(triangles, -1, axis=1).ravel()[order]
    is_hinge = (edges[1:] == edges[:-1]) & (facing[1:] != facing[:-1])
    hinges = np.setdiff1d(numbered(facing[1:], facing[:-1])[is_hinge], edges)

    parts, sizes = [], []
    for bends, pairs in ((1, hinges), (0, np.unique(edges))):
        ends = np.column_stack(np.divmod(pairs, count))
        part = np.zeros(len(ends), CONSTRAINT)
        part["ends"], part["bends"] = ends, bends
        part["span"] = spans = np.linalg.norm(rest[ends[:, 0]] - rest[ends[:, 1]], axis=1)
        # The same error is a greater strain on a shorter edge. So those have first pick of the last colours.
        by_length = np.ceil(np.log2(spans / spans.max(initial=1e-30) + 1e-9) - 1e-3).argsort(kind="stable")
        colours = coloured(ends[by_length], count)
        parts.append(part[by_length[(-colours).argsort(kind="stable")]])
        sizes += np.bincount(colours)[::-1].tolist()
    cuts = np.cumsum([0, *sizes]).tolist()
    return np.concatenate(parts), list(pairwise(cuts))


def coloured(ends: np.ndarray, count: int) -> np.ndarray:
    """Greedily: each pair takes the first colour that neither of its masses has yet."""
    most = np.bincount(ends.ravel()).max(initial=0)
    require(most <= MOST_COLOURS, f"{most:,} edges meet at one vertex, and the limit is {MOST_COLOURS}")
    taken = [0] * count  # a bit for each colour
    colours = []
    for a, b in ends.tolist():
        both = taken[a] | taken[b]
        first_free = ~both & (both + 1)
        taken[a] |= first_free
        taken[b] |= first_free
        colours.append(first_free.bit_length() - 1)
    return np.array(colours, np.int64)


def neighbours_of(rest: np.ndarray, triangles: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Those that lie furthest along two directions in the surface. At a border, a mass stands in itself."""
    count = len(rest)
    normal = np.zeros((count, 3))
    np.add.at(normal, triangles, normals[:, None])
    own = np.concatenate([np.arange(count), np.tile(triangles.ravel(), 2)])
    other = np.concatenate([np.arange(count), *(np.roll(triangles, n, axis=1).ravel() for n in (1, -1))])
    ways = rest[other] - rest[own]

    def best(score: np.ndarray) -> np.ndarray:
        order = np.lexsort((-score, own))
        return other[order[own[order].searchsorted(np.arange(count))]]

    def furthest(direction: np.ndarray) -> np.ndarray:
        """Of two that are equally far along it, the nearer."""
        along = np.vecdot(ways, direction[own])
        return best(along - 0.1 * np.linalg.norm(np.cross(ways, direction[own]), axis=1))

    spans = np.linalg.norm(ways, axis=1)
    across = rest[best(np.where(spans > 0, -spans, -np.inf))] - rest
    left, right = furthest(-across), furthest(across)
    up = np.cross(normal, rest[right] - rest[left])
    return np.column_stack([left, right, furthest(-up), furthest(up)]).astype(np.int32)
