"""The wind, the sail, the ellipsoid, and the length of a step."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import scene_of
from numpy.testing import assert_allclose, assert_array_equal

from glports.cpu_reference.cloth import inputs
from glports.cpu_reference.cloth.scenes import Params, tilted
from glports.cpu_reference.springs.inputs import symplectic_limit

RAG = scene_of("cloth", "rag")


def test_a_gust_turns_the_wind_about_the_vertical():
    """After a second, the two waves are sin 1.9 + 0.6 sin 4.7 = 0.346346."""
    params = Params(wind=(3.0, 5.0, 4.0), gusts=0.5)
    assert_allclose(inputs.wind_at(params, 0.0), (3, 5, 4))
    for time, waves in ((1.0, 0.346346), (2.0, -0.596993)):
        x, y, z = inputs.wind_at(params, time)
        assert_allclose((complex(x, z), y), ((3 + 4j) * np.exp(0.5j * waves), 5), rtol=1e-5)


def test_a_step_is_given_the_parameters_and_moves_the_clock():
    p = RAG.params._replace(dt=0.01)
    stepping = inputs.Stepping(replace(RAG, state=RAG.state | {"time": np.array(2.0)}))
    first, second = stepping.next(p), stepping.next(p._replace(dt=0.02))
    assert (first.dt, first.last_dt, second.dt, second.last_dt) == (0.01, 0.03, 0.02, 0.01)
    assert (first.sail, first.damping, first.floor, first.gravity) == (1.7, 0.9, 0.15, (0.5, -3.0, 0.8))
    assert_allclose(first.stiffness, (41, 28.7, 16.4), rtol=1e-6)
    assert_allclose(first.dampers, (0.6, 0.3, 0.2), rtol=1e-6)
    assert_allclose(first.spacing, (0.451, 0.517), rtol=1e-6)
    assert_array_equal(second.wind, inputs.wind_at(p, 2.01))
    assert stepping.read() == {"tick": 2, "last_dt": 0.02, "time": pytest.approx(2.03)}


def test_the_first_step_of_all_takes_its_own_length_for_the_last_ones():
    given = inputs.Stepping(scene := scene_of("cloth", "original", 4)).next(scene.params)
    assert given.last_dt == given.dt > 0


def test_the_ellipsoid_is_taken_to_the_unit_ball_and_back():
    matrix = tilted((1.0, 2.0, 3.0), 0.0, (2.0, 4.0, 0.5))
    stepping = inputs.Stepping(replace(RAG, fixed={**RAG.fixed, "ellipsoid": matrix}))
    given = stepping.next(RAG.params)
    assert_allclose(given.to_ball @ (3, -2, 3.25, 1), (1, -1, 0.5))
    assert_allclose(given.from_ball, np.diag([0.5, 0.25, 2]))
    # In OpenCloth, each row of the push is divided by its own squared length.
    axes = RAG.fixed["ellipsoid"][:3, :3]
    assert_allclose(np.diag(inputs.Stepping(RAG).from_ball @ axes.T), 1, rtol=1e-6)
    absent = stepping.next(RAG.params._replace(ellipsoid=False)).to_ball
    assert absent.shape == (3, 4) and not absent[:, :3].any() and np.linalg.norm(absent[:, 3]) > 1


def test_the_sail_counts_as_damping_in_the_stable_step():
    """Four springs of each kind, 41 + 28.7 + 16.4. Each damper counts twice, beside the drag and the sail."""
    limit = symplectic_limit(4 * 86.1, 2 * 4 * 1.1 + 0.9 + 1.7, 0.7)
    assert inputs.limit_of(RAG.params, 0.7) == pytest.approx(limit)


def test_the_lightest_mass_sets_the_stable_step():
    masses = np.full_like(RAG.state["mass"], 5.0)
    masses[1] = 0.25
    assert inputs.Stepping(replace(RAG, state=RAG.state | {"mass": masses})).lightest == 0.25
