"""The flocking step in bounded numbers: the judge of shaders/boids/flock.comp and of simulator.py."""

import numpy as np

from glports.cpu_reference.boids.inputs import goal_at
from glports.cpu_reference.boids.scenes import Params
from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    cross,
    dot,
    helper,
    length,
    less,
    mix,
    normalize,
    num,
    outcomes,
    total,
    unit,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.scene import Scene, State, ticks

SOFTENING = 10.0
AGILITY = 0.4
MOST_PAIRS = 1 << 24  # in one step. A larger flock is sampled


def advance(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    goal: np.ndarray,
    p: Params,
    extra: np.ndarray,
) -> tuple[Vec, Vec, Vec]:
    count = len(positions)
    position, velocity = vec3(positions[i]), vec3(velocities[i])

    apart, along, centre = vector_sum(), vector_sum(), vector_sum()
    for j in range(count):
        away = position - vec3(positions[j])
        distance_squared = dot(away, away)
        if less(distance_squared, p.close_squared, branch):
            apart += away
        along += (vec3(velocities[j]) - velocity) / (distance_squared + SOFTENING)
        centre += vec3(positions[j])

    acceleration = total(
        vector_sum()
        + p.separation * total(apart)
        + p.alignment * total(along)
        + p.seeking * unit(vec3(goal) - position)
        + p.cohesion * unit(total(centre) / count - position)
        + vec3(extra[i])  # zero, unless a copy of the port adds a force
    )
    wanted = velocity + p.dt * acceleration
    if less(p.max_speed, length(wanted), branch):
        wanted = p.max_speed * unit(wanted)
    return position + p.dt * velocity, mix(velocity, wanted, AGILITY), acceleration


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    position, velocity = scene.state["position"], scene.state["velocity"]
    fields = {"position": 3, "velocity": 3, "acceleration": 3}
    goal = goal_at(scene.params, scene.tick)
    judged = sample_of(len(position), max(MOST_PAIRS // len(position), 64), scene.tick)
    extra = force.on(judged, position, velocity, np.ones(len(position))) if force else None
    expected = outcomes_with(extra, advance, judged, fields, position, velocity, goal, scene.params)
    return expected.exactly(tick=ticks(scene.tick + 1))


# The judge of model.glsl


@helper
def unit_or(v: Vec, otherwise: Vec, branch: Branch) -> Vec:
    return normalize(v) if less(0.0, dot(v, v), branch) else otherwise


@helper
def axes_of(velocity: Vec, branch: Branch) -> tuple[Vec, Vec, Vec]:
    forward = unit_or(velocity, vec(0.0, 0.0, 1.0), branch)
    right = unit_or(vec(forward.z, 0.0, -forward.x), vec(1.0, 0.0, 0.0), branch)
    return right, cross(forward, right), forward


def model_of(
    i: int, branch: Branch, positions: np.ndarray, velocities: np.ndarray, scale: float
) -> tuple[Vec | Num, ...]:
    right, up, forward = axes_of(vec3(velocities[i]), branch)
    return scale * right, num(0), scale * up, num(0), scale * forward, num(0), vec3(positions[i]), num(1)


def matrices(before: Scene[Params], after: State, got: State) -> Expectation:
    inputs = after["position"], after["velocity"], before.params.scale
    return outcomes(model_of, len(after["position"]), {"model": 16}, *inputs)


BYPRODUCTS = {"matrices": matrices}
