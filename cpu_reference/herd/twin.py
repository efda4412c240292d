"""The flock's twin, followed by the judge of shaders/herd/stride.comp."""

import numpy as np

from glports.cpu_reference.boids_grid import twin as boids
from glports.cpu_reference.bounded import Branch, Num, fract, length, vec3
from glports.cpu_reference.bounded.branches import followed_by
from glports.cpu_reference.bounded.forces import Force
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.herd.inputs import strides_per_speed
from glports.cpu_reference.herd.scenes import Params, flock_of
from glports.cpu_reference.joins.twin import expect_poses
from glports.cpu_reference.scene import Scene, State


def stride_on(
    row: int, branch: Branch, members: np.ndarray, velocities: np.ndarray, strides: np.ndarray, rate: float
) -> Num:
    return fract(strides[members[row]] + rate * length(vec3(velocities[row])), branch)


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    flock = boids.expect(flock_of(scene), force)
    rate = strides_per_speed(scene.params, scene.fixed)
    return followed_by(
        flock, stride_on, {"stride": 1}, flock.bounded["velocity"], scene.state["stride"], rate
    )


def phases(before: Scene[Params], after: State, got: State) -> Expectation:
    return expect_poses(before.fixed, before.fixed["phase_time"])


BYPRODUCTS = {"phases": phases}
