"""The spring step in bounded numbers: the judge of shaders/mass_spring/step.vert and of simulator.py."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Vec,
    clamp,
    length,
    less,
    num,
    total,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.mass_spring.scenes import NO_LINK, Params
from glports.cpu_reference.scene import Scene, ticks

MAX_MOVE = 25.0


def advance(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    masses: np.ndarray,
    links: np.ndarray,
    p: Params,
    extra: np.ndarray,
) -> tuple[Vec, Vec]:
    position = vec3(positions[i])
    velocity = vec3(velocities[i])
    mass = num(masses[i])

    force = vector_sum() + mass * vec3(p.gravity) + -p.damping * velocity
    fixed = True
    for link in links[i]:
        if link != NO_LINK:
            fixed = False
            spring = vec3(positions[link]) - position
            span = length(spring)
            if less(0.0, span, branch):
                force += p.stiffness * (span - p.rest_length) * (spring / span)
    force += vec3(extra[i])  # zero, unless a copy of the port adds a force

    acceleration = vec3(0.0) if fixed else total(force) / mass
    move = velocity * p.dt + 0.5 * acceleration * p.dt * p.dt
    return position + clamp(move, -MAX_MOVE, MAX_MOVE), velocity + acceleration * p.dt


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    s = scene.state
    p = scene.params._replace(dt=pace_of(scene.params, float(s["mass"].min())).dt)
    inputs = s["position"], s["velocity"], s["mass"], scene.fixed["links"], p
    count = len(s["position"])
    extra = force.on(count, s["position"], s["velocity"], s["mass"]) if force else None
    expected = outcomes_with(extra, advance, count, {"position": 3, "velocity": 3}, *inputs)
    return expected.exactly(mass=s["mass"], selected=s["selected"], tick=ticks(scene.tick + 1))
