"""A Solid's grid of signed distances, against the shapes' own equations. The check takes it as given."""

import numpy as np
import pytest

from glports.cpu_reference.colliders.meshes import BOX_CORNERS, BOX_TRIANGLES
from glports.cpu_reference.colliders.props import torus, turned
from glports.cpu_reference.colliders.shapes import Solid
from glports.cpu_reference.errors import CannotRun

CELL = 0.05


def baked(positions, triangles):
    """The place of each sample, and its distance from the true mesh."""
    placed = Solid(positions, triangles, cell_size=CELL).placed()
    places = np.moveaxis(np.indices(placed.grid.samples.shape)[::-1], 0, -1)
    return placed.centre - placed.half_size + CELL * places, placed.grid.samples + CELL


def from_box(points, half_size):
    beyond = abs(points) - half_size
    return np.linalg.norm(beyond.clip(0), axis=-1) + beyond.max(axis=-1).clip(max=0)


def assert_near(distances, wanted):
    """Exact where a surface is interpolated, and close enough elsewhere to show the way out."""
    is_near = (wanted > -CELL) & (wanted < 2.9 * CELL)
    np.testing.assert_allclose(distances[is_near], wanted[is_near], atol=1e-6)
    np.testing.assert_allclose(distances, wanted, atol=0.5 * CELL)


@pytest.mark.parametrize("flipped", [[], [0, 5, 6], range(12)], ids=["outwards", "mixed", "inside out"])
@pytest.mark.parametrize("turn", [(0, 0, 0), (0.3, 0.5, 0.7)])
def test_a_box_whichever_way_its_triangles_face(turn, flipped):
    triangles = BOX_TRIANGLES.copy()
    triangles[flipped] = triangles[flipped, ::-1]
    half_size, axes = np.array([0.525, 0.3, 0.2]), turned(turn)
    points, distances = baked((BOX_CORNERS * half_size) @ axes.T + (3, 4, 5), triangles)
    assert_near(distances, from_box((points - (3, 4, 5)) @ axes, half_size))


def test_a_ring_that_is_split_at_its_seams():
    points, distances = baked(*torus(0.5, 0.2, 64, 32))
    wanted = np.hypot(np.hypot(points[..., 0], points[..., 2]) - 0.5, points[..., 1]) - 0.2
    np.testing.assert_allclose(distances, wanted, atol=0.5 * CELL)


def test_a_room_is_hollow():
    points, distances = baked(
        [*BOX_CORNERS, *(0.7 * BOX_CORNERS)], [*BOX_TRIANGLES, *(BOX_TRIANGLES[:, ::-1] + 8)]
    )
    assert_near(distances, np.maximum(from_box(points, 1.0), -from_box(points, 0.7)))


def test_pieces_that_overlap_are_one_solid():
    points, distances = baked(
        [*(BOX_CORNERS / 2), *(BOX_CORNERS / 2 + (0.4, 0, 0))], [*BOX_TRIANGLES, *(BOX_TRIANGLES + 8)]
    )
    np.testing.assert_allclose(distances, from_box(points - (0.2, 0, 0), (0.7, 0.5, 0.5)), atol=CELL)


def test_a_mesh_is_baked_again_only_when_its_shape_changes():
    solid = Solid(BOX_CORNERS.copy(), BOX_TRIANGLES, cell_size=0.5)
    grid = solid.placed().grid
    moved = Solid((BOX_CORNERS + 7.3).astype(np.float32), BOX_TRIANGLES, cell_size=0.5).placed()
    assert moved.grid is grid and np.allclose(moved.centre, 7.3)
    with pytest.raises(ValueError, match="read-only"):
        solid.positions[:, 0] *= 2
    solid.positions = solid.positions * (2, 1, 1)
    assert solid.placed().grid.cells[0] > grid.cells[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"triangles": BOX_TRIANGLES[1:]},
            "must be a closed mesh, and this one is open along 3 of its edges",
        ),
        ({"triangles": BOX_TRIANGLES + 1}, "from 0 to 7"),
        ({"triangles": np.zeros((0, 3))}, "no triangles"),
        ({"positions": 0 * BOX_CORNERS}, "no area"),
        ({"cell_size": 1e-6}, "at most 8,000,000 cells"),
        ({"cell_size": 0}, "cell_size must be"),
    ],
)
def test_a_bad_solid_is_named(changes, message):
    with pytest.raises(CannotRun, match=message):
        Solid(**{"positions": BOX_CORNERS, "triangles": BOX_TRIANGLES} | changes)
