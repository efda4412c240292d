"""The flocking step in bounded numbers: the judge of shaders/boids/flock.comp and of simulator.py."""

import numpy as np

from glports.cpu_reference.boids.scenes import Params, goal_at
from glports.cpu_reference.bounded import (
    Branch,
    Vec,
    dot,
    length,
    less,
    mix,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.scene import Scene, ticks

SOFTENING = 10.0
AGILITY = 0.4
MOST_PAIRS = 1 << 24  # in one step. A larger flock is sampled


def advance(
    i: int, branch: Branch, positions: np.ndarray, velocities: np.ndarray, goal: np.ndarray, p: Params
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
    )
    wanted = velocity + p.dt * acceleration
    if less(p.max_speed, length(wanted), branch):
        wanted = p.max_speed * unit(wanted)
    return position + p.dt * velocity, mix(velocity, wanted, AGILITY), acceleration


def expect(scene: Scene[Params]) -> Expectation:
    position, velocity = scene.state["position"], scene.state["velocity"]
    fields = {"position": 3, "velocity": 3, "acceleration": 3}
    goal = goal_at(scene.params, scene.tick)
    judged = sample_of(len(position), max(MOST_PAIRS // len(position), 64), scene.tick)
    expected = outcomes(advance, judged, fields, position, velocity, goal, scene.params)
    return expected.exactly(tick=ticks(scene.tick + 1))
