import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from glports.cpu_reference.cloth_xpbd import inputs, scenes
from glports.cpu_reference.cloth_xpbd.params import Params


def test_substeps_are_enough_for_the_weight_and_for_the_speed():
    mesh = SimpleNamespace(mass=range(2100), shortest_edge=3.0, least_radius=2.0)
    p = Params(interval=0.5, gravity=(0, -6, 8), wind=(3, 4, 0), damping=4.0)  # which pull by 10 and by 20
    assert inputs.substeps_for(p, mesh, True) == math.ceil(0.5 * math.sqrt(3e5))
    assert inputs.substeps_for(p, mesh, False) == math.ceil(0.5 * math.sqrt(1e5))


def test_the_least_and_the_most():
    mesh = SimpleNamespace(mass=range(7000), shortest_edge=0.0, least_radius=4.0)
    p = Params(interval=0.5, gravity=(0, -4.5, 0))
    assert inputs.substeps_for(p, mesh, True) == math.ceil(0.5 * math.sqrt(4.5e5))
    assert inputs.substeps_for(p._replace(gravity=(0, -45, 0)), mesh, True) == 400
    assert inputs.substeps_for(p._replace(substeps=7), mesh, True) == 7
    mesh.least_radius = 0.042
    for clearance, furthest in ((0.25, 0.0105), (0.9, 0.021)):
        weightless = p._replace(gravity=(0, 0, 0), clearance=clearance)
        assert inputs.substeps_for(weightless, mesh, True) == math.ceil(4 / furthest)


def test_the_clock_cuts_a_step_evenly():
    p = Params(interval=0.3, substeps=3, damping=2.0, stretch_compliance=1e-5, bend_compliance=0.5)
    scene = scenes.curtain(p, 4, 0)
    clock = inputs.Clock(scene)
    taken = [(clock.substeps(p), *clock.next(p), clock.read()) for _ in range(4)]
    remaining, substeps, worlds, states = zip(*taken, strict=True)
    assert remaining == (3, 2, 1, 3)
    shares = [(u.share, u.left, u.pace) for u in substeps[:3]]
    np.testing.assert_allclose(shares, [(1 / 3, 2 / 3, 1 / 3), (1 / 3, 1 / 3, 1 / 2), (1 / 3, 0, 1)])
    counters = [[s[name].item() for name in ("time", "substep", "tick")] for s in states]
    assert counters == [[0, 1, 1], [0, 2, 2], [0.3, 0, 3], [0.3, 1, 4]]
    u = substeps[0]
    assert (u.dt, u.drag, u.stretch_softness, u.bend_softness) == pytest.approx(
        (0.1, 1 - math.exp(-0.2), 1e-3, 50)
    )
    assert u.blending == pytest.approx((1 - math.exp(-6)) / 2)
    assert u.units * u.cell_size == pytest.approx(2**22)
    heights = [world.colliders["centre"][0, 2] for world in worlds]
    np.testing.assert_allclose(heights, -0.3 + 0.75 * np.sin([0.48, 0.48, 0.48, 0.96]), atol=1e-6)
    assert clock.substeps(p._replace(substeps=1)) == 1  # a step that is under way still comes to its end


def test_no_two_cells_round_a_mass_share_a_place():
    assert [inputs.hash_steps(count) for count in (1, 128, 5000)] == [
        (128, 96, 72),
        (256, 193, 145),
        (16384, 12367, 9336),
    ]
    for count in 2 ** np.arange(19):
        size, *steps = inputs.hash_steps(count)
        assert len({np.dot(cell, (1, *steps)) % size for cell in itertools.product(range(3), repeat=3)}) == 27
