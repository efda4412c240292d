"""A user's numbers and meshes, looked over before anything takes them on trust."""

from reprlib import repr as shortened
from typing import Any

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import require

ANY = "n"  # in a shape, a size that is free
LARGEST = float(np.finfo(np.float32).max)


def numbers(name: str, values: Any, *shape: int | str) -> np.ndarray:
    """A copy in float64, of this shape, with nothing in it that float32 could not hold."""
    try:
        array = np.array(values, order="C")
        is_numeric = array.dtype.kind in "iuf"
    except (TypeError, ValueError):  # its rows differ in length, for example
        is_numeric = False
    if not is_numeric or len(shape) != array.ndim or any(
        size not in (ANY, got) for size, got in zip(shape, array.shape, strict=True)
    ):  # fmt: skip
        wanted = "numbers of shape " + str(shape).replace("'", "") if shape else "a number"
        got = f"of shape {array.shape}" if is_numeric else shortened(values)
        raise CannotRun(f"{name} must be {wanted}, not {got}")
    array = array.astype(float)
    require(np.abs(array).max(initial=0) <= LARGEST, f"{name} holds NaN, infinity or too large a number")
    return array


def numbers_within(limit: float, name: str, values: Any, *shape: int | str) -> np.ndarray:
    array = numbers(name, values, *shape)
    require(np.abs(array).max(initial=0) <= limit, f"{name} must lie within ±{limit:g}")
    return array


def vertex_numbers(name: str, values: Any, count: int, *shape: int | str) -> np.ndarray:
    array = numbers(name, values, *shape)
    is_vertex = (array % 1 == 0) & (array >= 0) & (array < count)
    require(is_vertex.all(), f"{name} must be whole numbers from 0 to {count - 1:,}")
    return array.astype(np.int64)


def welded(positions: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in one place become one, as they must where a file splits them at a seam.

    Those that no triangle uses are dropped, as are triangles that have lost a corner. The order is kept.
    """
    used = np.unique(triangles)
    points = positions[used]
    first = np.arange(len(used))  # of the vertices that each is joined to
    # The two sides of a seam may differ by rounding, and so lie either side of a line of any one grid. Of
    # four grids that are a quarter of a cell apart along the diagonal, one always has them in the same cell.
    cell = 1e-5 * np.ptp(points, axis=0).max() or 1.0
    for shift in (0.0, 0.25, 0.5, 0.75):
        cells = np.floor((points[first] - points[0]) / cell + shift).astype(np.int64)
        _, leaders, group = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        first = first[leaders[group.ravel()]]
    corners = first[used.searchsorted(triangles)]
    corners = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    kept, renumbered = np.unique(corners, return_inverse=True)
    return points[kept], renumbered.reshape(-1, 3)
