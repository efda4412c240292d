"""The grid and the predator."""

import math

import numpy as np
from numpy.testing import assert_allclose

from glports.cpu_reference.boids_grid import inputs
from glports.cpu_reference.boids_grid.scenes import Params

BOX = np.array([8, 4, 16], np.float32)


def test_there_is_about_a_cell_for_each_boid_and_the_cells_are_cubes():
    assert inputs.most_cells(1_445_000 - 1).tolist() == [170, 85, 100]


def test_the_grid_covers_the_box_and_an_eighth_more():
    grid = inputs.grid_of(BOX, Params(view_radius=1.6), 10**6)
    assert_allclose(grid.corner, (-9, -4.5, -18))
    assert grid.cells.tolist() == [11, 5, 22]
    assert_allclose(grid.corner + grid.cells / grid.cells_per_unit, (9, 4.5, 18), rtol=1e-6)


def test_a_cell_is_just_wider_than_a_boid_can_see():
    counts = [
        inputs.grid_of(BOX, Params(view_radius=radius), 10**6).cells[0] for radius in (1.0, 0.998, 99.0)
    ]
    assert counts == [17, 18, 1]


def test_the_predator_flies_round_an_ellipse_nose_first():
    params = Params(dt=0.001, predator=(1.0, 2.0, 3.0), prowl=5.0)
    assert_allclose(inputs.predator_at(params, 0)[0], (6, 2, 3))
    assert_allclose(inputs.predator_at(params._replace(dt=math.pi / 18), 10)[0], (1, 5, 3), atol=1e-6)
    before, now, after = (inputs.predator_at(params, tick) for tick in (690, 700, 710))
    assert_allclose((after[0] - before[0]) / 0.02, 0.9 * 5 * now[1], atol=1e-3)


def test_a_step_of_no_length_has_no_rate():
    assert (inputs.rate_of(0.25), inputs.rate_of(0.0)) == (4, 0)
