"""What a mesh gives the cloth's solver, which the check takes as given; and the exact test of crossings."""

import numpy as np
import pytest
from crossings import crossing_edges, edges_of

from glports.cpu_reference.arrays import welded
from glports.cpu_reference.cloth_xpbd import scenes
from glports.cpu_reference.cloth_xpbd.topology import topology_of
from glports.cpu_reference.colliders.props import torus
from glports.cpu_reference.errors import CannotRun


def uneven_disc():
    points, triangles = scenes.disc(300, np.random.default_rng(0))
    return np.column_stack([points, 0.2 * points.prod(axis=1)]), triangles


def grid():
    across, along, triangles = scenes.sheet(64)
    return np.column_stack([across, along, 0 * along]), triangles


@pytest.fixture(params=[uneven_disc, grid, lambda: welded(*torus(1.0, 0.4))])
def mesh(request):
    fixed = scenes.cloth_of(*request.param())[1]
    return fixed["cloth_rest"], fixed["cloth_triangles"], topology_of(fixed)


def test_each_edge_and_each_fold_has_one_constraint_of_its_own_length(mesh):
    rest, triangles, topology = mesh
    edges = set(map(tuple, edges_of(triangles).tolist()))
    faces = list(map(set, triangles.tolist()))
    folds = {tuple(sorted(a ^ b)) for a in faces for b in faces if len(a & b) == 2} - edges
    ends, span, bends = (topology.constraints[name] for name in ("ends", "span", "bends"))
    assert [sorted(map(tuple, ends[bends == kind].tolist())) for kind in (0, 1)] == [
        sorted(edges),
        sorted(folds),
    ]
    np.testing.assert_allclose(span, np.linalg.norm(rest[ends[:, 0]] - rest[ends[:, 1]], axis=1), rtol=1e-6)


def test_no_two_constraints_of_a_colour_share_a_mass(mesh):
    topology = mesh[2]
    colours = [topology.constraints[first:end] for first, end in topology.colours]
    assert np.array_equal(np.concatenate(colours), topology.constraints) and len(colours) < 25
    for colour in colours:
        assert len(np.unique(colour["ends"])) == 2 * len(colour) and len(set(colour["bends"])) == 1


def test_the_spheres_just_cover_every_triangle(mesh):
    rest, triangles, topology = mesh
    points = np.random.default_rng(0).dirichlet((1, 1, 1), 500) @ rest[triangles]
    distances = np.linalg.norm(points[:, :, None] - rest[triangles][:, None], axis=3)
    assert 0.9 < (distances / topology.spheres[triangles, 3][:, None]).min(axis=2).max() <= 1 + 1e-6
    assert topology.cell_size > 2 * topology.spheres[:, 3].max()


def test_four_neighbours_give_the_surfaces_normal(mesh):
    rest, triangles, topology = mesh
    left, right, below, above = rest[topology.around].swapaxes(0, 1)
    normals = np.cross(right - left, above - below)[triangles]
    faces = np.cross(*np.diff(rest[triangles], axis=1).swapaxes(0, 1))[:, None]
    cosines = np.vecdot(normals, faces) / np.linalg.norm(normals, axis=2) / np.linalg.norm(faces, axis=2)
    assert np.percentile(cosines, 1) > 0.9


def test_a_mass_goes_by_the_area_round_it():
    state, _ = scenes.cloth_of([(0, 0, 0), (1, 0, 0), (0, 1, 0), (-2, 0, 0)], [(0, 1, 2), (0, 2, 3)])
    np.testing.assert_allclose(state["mass"], np.array([3, 1, 3, 2]) / 2.25)


def test_a_seam_is_welded_though_its_sides_differ_by_rounding():
    points, triangles = grid()
    split = points[triangles].reshape(-1, 3) + np.random.default_rng(0).uniform(
        -2e-7, 2e-7, (triangles.size, 3)
    )
    positions, corners = welded(np.vstack([split, (9, 9, 9)]), np.arange(triangles.size).reshape(-1, 3))
    assert len(positions) == len(points)
    np.testing.assert_allclose(positions[corners], points[triangles], atol=1e-6)


def test_meshes_that_would_take_too_long_are_refused():
    angles = np.linspace(0, 6, 300)
    fan = np.vstack([(0, 0, 0), np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])])
    with pytest.raises(CannotRun, match="edges meet at one vertex"):
        scenes.cloth_of(fan, [(0, n, n + 1) for n in range(1, 300)])
    across, along, triangles = scenes.sheet(10_000)
    fine = np.column_stack([across, along, 0 * along])
    with pytest.raises(CannotRun, match="differ too much in size"):
        scenes.cloth_of(np.vstack([fine, (99, 0, 0)]), [*triangles, (0, 1, len(fine))])


@pytest.mark.parametrize(("tip", "crosses"), [(-1e-30, True), (0.0, False), (1e-30, False)])
def test_the_test_of_crossings_is_exact(tip, crosses):
    points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0.25, 0.25, tip), (0.25, 0.25, 1), (0.5, 0.25, 1)]
    found = crossing_edges(points, np.array([(0, 1, 2), (3, 4, 5)]))
    assert found.tolist() == [[3, 4], [3, 5]] * crosses
