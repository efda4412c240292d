"""A closed mesh, as a grid of signed distances. Each mesh is baked once, wherever it is moved to.

The grid makes the solid one cell thicker all round. Interpolation can be out by √3 / 2 of a cell, so all of
the true mesh then lies inside the baked one, its sharp corners and its thin walls too.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.arrays import ANY, numbers, vertex_numbers, welded
from glports.cpu_reference.scene import require

USUAL_CELLS = 1_000_000
MOST_CELLS = 8_000_000
BORDER = 3  # cells of the grid beyond the mesh, on each side


class DistanceGrid(NamedTuple):
    """In the solid's own space, whose origin is the middle of the grid."""

    samples: np.ndarray  # float32, by z, y and x, at the corners of the cells
    cells: np.ndarray  # along x, y and z
    cell_size: float
    corners: np.ndarray  # of the mesh's triangles, as float32 (triangles, 3, 3)


NO_GRID = DistanceGrid(np.zeros(0, np.float32), np.zeros(3, np.int64), 0.0, np.zeros((0, 3, 3), np.float32))


class Baked(NamedTuple):
    """A grid, with what it was made from."""

    mesh: tuple[
        np.ndarray, np.ndarray, float | None
    ]  # positions, triangles and the cell size as it was given
    middle: np.ndarray  # of the grid, in the space of the positions
    grid: DistanceGrid

    def fits(self, centred: np.ndarray, triangles: np.ndarray, cell_size: float | None) -> bool:
        """A mesh that has been moved may differ by rounding."""
        own_positions, own_triangles, own_cell_size = self.mesh
        return (
            (cell_size, centred.shape) == (own_cell_size, own_positions.shape)
            and np.array_equal(triangles, own_triangles)
            and np.abs(own_positions - self.middle - centred).max() < self.grid.cell_size / 100
        )


RECENT: deque[Baked] = deque(maxlen=8)  # for a program that makes a new Solid of the same mesh in each frame


def baked(positions: Any, triangles: Any, cell_size: Any) -> Baked:
    points = numbers("a Solid's positions", positions, ANY, 3)
    corners = vertex_numbers("a Solid's triangles", triangles, len(points), ANY, 3)
    require(len(corners), "a Solid has no triangles")
    cell_size = None if cell_size is None else float(numbers("a Solid's cell_size", cell_size))
    points.flags.writeable = corners.flags.writeable = False
    used = points[corners.ravel()]
    middle = (used.min(axis=0) + used.max(axis=0)) / 2
    centred = points - middle, corners, cell_size
    known = next((each.grid for each in RECENT if each.fits(*centred)), None)
    made = Baked((points, corners, cell_size), middle, known or grid_of(*centred))
    if not known:
        RECENT.appendleft(made)
    return made


def grid_of(positions: np.ndarray, triangles: np.ndarray, cell_size: float | None) -> DistanceGrid:
    from glports.cpu_reference.colliders.distances import signed_distances  # numba is slow to load

    positions, triangles = welded(positions, triangles)
    require(len(triangles), "a Solid has no area: the corners of each of its triangles lie together")
    is_oriented = require_closed(positions, triangles)
    sides = np.ptp(positions, axis=0)
    require(1e-6 < sides.max() < 1e9, f"a Solid's size must be from 1e-6 to 1e9, not {sides.max():g}")
    if cell_size is None:
        tried = sides.max() / np.geomspace(2_000, 10, 200)
        cell_size = float(next(each for each in tried if cells_for(sides, each).prod() <= USUAL_CELLS))
    require(
        1e-12 < cell_size <= sides.max() and cells_for(sides, cell_size).prod() <= MOST_CELLS,
        f"a Solid's cell_size must be within its own size of {sides.max():g}, and give it at most "
        f"{MOST_CELLS:,} cells. {cell_size:g} does not",
    )
    cells = cells_for(sides, cell_size).astype(np.int64)
    in_cells = signed_distances(positions[triangles] / cell_size + cells / 2, cells + 1, is_oriented)
    samples = ((in_cells - 1) * cell_size).astype(np.float32)
    return DistanceGrid(samples, cells, cell_size, positions[triangles].astype(np.float32))


def cells_for(sides: np.ndarray, cell_size: float) -> np.ndarray:
    """An odd number, so that what moves along the middle of a solid is not on the border of two cells."""
    return 2 * np.ceil(sides / cell_size / 2) + 2 * BORDER + 1


def require_closed(positions: np.ndarray, triangles: np.ndarray) -> bool:
    """Every edge must have triangles in pairs. Returns whether the two of each pair face the same way."""
    start, end = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    numbered = np.minimum(start, end) * len(positions) + np.maximum(start, end)
    edges, which, counts = np.unique(numbered, return_inverse=True, return_counts=True)
    unpaired = edges[counts % 2 == 1]
    require(
        not len(unpaired),
        f"a Solid must be a closed mesh, and this one is open along {len(unpaired):,} of its edges. "
        "Fill its holes, or give a sheet some thickness",
    )
    return not np.bincount(which, np.sign(end - start)).any()
