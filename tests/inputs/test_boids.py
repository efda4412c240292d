"""The goal's path."""

from numpy.testing import assert_allclose

from glports.cpu_reference.boids import inputs
from glports.cpu_reference.boids.scenes import Params


def test_the_goal_follows_the_superbibles_curve():
    """After ten seconds, it is at sin 3.4, cos 2.9 and sin 1.2 cos 5."""
    params = Params(goal=(1.0, 2.0, 3.0), goal_swing=(10.0, 20.0, 30.0))
    assert_allclose(inputs.goal_at(params, 0), (1, 22, 3))
    assert_allclose(inputs.goal_at(params, 600), (1 - 2.555411, 2 - 19.419163, 3 + 7.931527), atol=1e-5)
