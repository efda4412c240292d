"""The grid's cells, and the predator's path.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_boids_grid.py does.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.boids_grid.params import Params

SHAPE = np.array([1.7, 0.85, 1.0])  # of the box

OVERHANG = 1.125  # the grid is this much larger than the box, whose walls are soft


class Grid(NamedTuple):
    """Cells no narrower than the view radius, so a boid's neighbours lie in the 27 around it."""

    corner: np.ndarray
    cells_per_unit: np.ndarray
    cells: np.ndarray  # along each axis


def most_cells(count: int) -> np.ndarray:
    """About one for each boid. More would cost more to clear and scan than they save."""
    return np.ceil(SHAPE * (count / SHAPE.prod()) ** (1 / 3)).astype(np.int32)


def grid_of(box: np.ndarray, params: Params, count: int) -> Grid:
    reach = box * np.float32(OVERHANG)
    # A thousandth wider than need be, so that rounding cannot put two neighbours two cells apart.
    cells = np.clip(2 * reach // (1.001 * params.view_radius), 1, most_cells(count)).astype(np.int32)
    return Grid(np.array(params.centre, np.float32) - reach, (cells / (2 * reach)).astype(np.float32), cells)


def predator_at(params: Params, tick: int) -> np.ndarray:
    """Its position and its heading. They are inputs to the step, like any uniform."""
    angle = 0.9 * tick * params.dt
    position = params.predator + params.prowl * np.array([math.cos(angle), 0.6 * math.sin(angle), 0.0])
    return np.array([position, (-math.sin(angle), 0.6 * math.cos(angle), 0.0)], np.float32)


def rate_of(dt: float) -> float:
    """Steps in a second. In a step of no length, a collider has no speed."""
    return 1 / dt if dt else 0.0
