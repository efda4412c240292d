"""The simulator's list of the pairs of masses that may touch: a Verlet list.

It holds those that are within a skin of touching, so it serves until some mass has moved half the skin. The
GPU searches its grid in every substep, and comes to the same contacts.
"""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.cloth_xpbd.inputs import hash_steps
from glports.cpu_reference.cloth_xpbd.topology import Topology
from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH

f32 = np.float32
NEAREST = f32(0.95)  # two masses may come as close as this share of their distance at rest


class Pairs(NamedTuple):
    """Those past the count, up to a whole vector, are of the spare mass with itself."""

    first: np.ndarray
    second: np.ndarray
    least: np.ndarray  # the distance at which they touch


class CellSort(NamedTuple):
    """Room for a counting sort of the masses by cell."""

    steps: tuple[int, int, int]
    cells: np.ndarray
    starts: np.ndarray
    order: np.ndarray
    points: np.ndarray  # sorted, by component


def pairs_with_room(room: int) -> Pairs:
    first, second = np.zeros((2, room + WIDTH), np.uint32)
    return Pairs(first, second, np.zeros(room + WIDTH, f32))


def cell_sort_for(count: int) -> CellSort:
    steps = hash_steps(count)
    cells, order = np.zeros((2, count), np.uint32)
    return CellSort(steps, cells, np.zeros(steps[0] + 2, np.uint32), order, np.zeros((3, count), f32))


@inlined
def sort(points: np.ndarray, grid: CellSort, cell_size: Any) -> None:
    size, y_step, z_step = grid.steps
    grid.starts.fill(0)
    for i in range(len(grid.cells)):
        x, y, z = (
            np.int64(np.floor(points[i, 0] / cell_size)),
            np.int64(np.floor(points[i, 1] / cell_size)),
            np.int64(np.floor(points[i, 2] / cell_size)),
        )
        grid.cells[i] = (x + y * y_step + z * z_step) & (size - 1)
        grid.starts[grid.cells[i] + 2] += 1
    for cell in range(2, size + 2):
        grid.starts[cell] += grid.starts[cell - 1]
    for i in range(len(grid.cells)):
        slot = grid.starts[grid.cells[i] + 1]
        grid.starts[grid.cells[i] + 1] += 1
        grid.order[slot] = i
        for axis in range(3):
            grid.points[axis, slot] = points[i, axis]


@inlined
def add_near(
    i: Any,
    first: Any,
    end: Any,
    points: np.ndarray,
    spheres: np.ndarray,
    grid: CellSort,
    reach: f32,
    skin: f32,
    pairs: Pairs,
    found: int,
) -> int:
    """Of the sorted masses from `first` to `end`."""
    x, y, z = points[i, 0], points[i, 1], points[i, 2]
    for slot in range(np.uint64(first), np.uint64(end)):
        squared = (grid.points[0, slot] - x) ** 2 + (grid.points[1, slot] - y) ** 2
        squared += (grid.points[2, slot] - z) ** 2
        if squared < reach * reach:
            j = grid.order[slot]
            at_rest = (spheres[j, 0] - spheres[i, 0]) ** 2 + (spheres[j, 1] - spheres[i, 1]) ** 2
            at_rest += (spheres[j, 2] - spheres[i, 2]) ** 2
            least = min(spheres[i, 3] + spheres[j, 3], NEAREST * np.sqrt(at_rest))
            at = np.uint64(min(found, len(pairs.least) - WIDTH))
            pairs.first[at], pairs.second[at], pairs.least[at] = i, j, least
            found += squared < (least + skin) ** 2
    return found


@lean_kernel
def find_pairs(
    points: np.ndarray, spheres: np.ndarray, grid: CellSort, diameter: f32, skin: f32, pairs: Pairs
) -> int:
    """Returns how many there are. If that is more than there is room for, the list is not complete."""
    reach = diameter + skin
    sort(points, grid, 1.001 * reach)
    size, y_step, z_step = grid.steps
    count = len(grid.order)
    found = 0
    for slot in range(count):
        i = np.int64(grid.order[slot])
        # Each pair is found once: from the rest of this row of three cells, and four of the eight other rows.
        for row in (0, y_step, z_step - y_step, z_step, z_step + y_step):
            cell = (grid.cells[i] + row - (row != 0)) & (size - 1)
            beyond = cell + 2 + (row != 0)
            first = np.int64(grid.starts[cell]) if row else slot + 1
            end = np.int64(grid.starts[min(beyond, size)])
            found = add_near(i, first, end, points, spheres, grid, reach, skin, pairs, found)
            if beyond > size:  # the row runs off the end of the table, and on from its start
                end = np.int64(grid.starts[beyond - size])
                found = add_near(i, 0, end, points, spheres, grid, reach, skin, pairs, found)
    for at in range(found, min(found + WIDTH, len(pairs.least))):
        pairs.first[at], pairs.second[at], pairs.least[at] = count, count, 0
    return found


class PairList:
    """The list, with the room that it takes to make it."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.grid = cell_sort_for(len(topology.mass))
        self.pairs = pairs_with_room(12 * len(topology.mass))
        self.count = 0
        self.rounding = f32(0)  # the most that this may add to a distance
        self.limit = f32(0)  # that a mass may move before the list is out of date

    def find(self, points: np.ndarray) -> None:
        """`points` has four floats a mass."""
        skin = f32(0.7 * self.topology.least_radius)
        self.rounding = skin / 1000 + max(-points.min(), points.max()) * f32(1e-6)
        self.limit = skin / 2
        inputs = points, self.topology.spheres, self.grid, f32(self.topology.cell_size), skin + self.rounding
        while (found := find_pairs(*inputs, self.pairs)) > len(self.pairs.least) - WIDTH:
            self.pairs = pairs_with_room(2 * found)
        self.count = found
