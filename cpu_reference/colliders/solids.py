"""A closed mesh, as a grid of signed distances."""

from typing import Any, NamedTuple

import numpy as np


class Grid(NamedTuple):
    """In the solid's own space, whose origin is the middle of the grid."""

    samples: np.ndarray  # float32, by z, y and x, at the corners of the cells
    cells: np.ndarray  # along x, y and z
    cell_size: float
    corners: np.ndarray  # of the mesh's triangles, as float32 (triangles, 3, 3)


NO_GRID = Grid(np.zeros(0, np.float32), np.zeros(3, np.int64), 0.0, np.zeros((0, 3, 3), np.float32))


def grid_of(positions: Any, triangles: Any, cell_size: Any) -> tuple[np.ndarray, Grid]:
    """The middle of the grid, in the space of `positions`, and the grid."""
    raise NotImplementedError
