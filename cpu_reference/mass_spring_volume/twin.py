"""The lattice's step in bounded numbers: the judge of shaders/mass_spring_volume/ and of simulator.py."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Vec,
    length,
    less,
    num,
    total,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.mass_spring_volume.inputs import OFFSETS, paced
from glports.cpu_reference.mass_spring_volume.scenes import Params
from glports.cpu_reference.scene import Scene, ticks
from glports.cpu_reference.springs.twin import edited, spring

MOST_JUDGED = 100_000  # a larger block is sampled


def advance(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
    p: Params,
    extra: np.ndarray,
) -> tuple[Vec, Vec]:
    depth, height, width, _ = positions.shape
    x = i % width
    y = i // width % height
    z = i // (width * height)
    position = vec3(positions[z, y, x])
    velocity = vec3(velocities[z, y, x])
    mass = num(masses[i])
    if pinned[i]:
        return position, velocity

    force = vector_sum() + mass * vec3(p.gravity) + -p.damping * velocity
    for dx, dy, dz in OFFSETS:
        if 0 <= x + dx < width and 0 <= y + dy < height and 0 <= z + dz < depth:
            way = vec3(positions[z + dz, y + dy, x + dx]) - position
            parting = vec3(velocities[z + dz, y + dy, x + dx]) - velocity
            rest = p.rest_length * length(vec(dx, dy, dz))
            force += spring(way, parting, rest, num(p.stiffness), num(p.damper), branch)
    force += vec3(extra[i])  # zero, unless a copy of the port adds a force

    velocity += total(force) / mass * p.dt
    position += velocity * p.dt
    if less(position.y, p.floor, branch):
        position = vec(position.x, p.floor, position.z)
        velocity = vec(p.slip * velocity.x, p.bounce * abs(velocity.y), p.slip * velocity.z)
    return position, velocity


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    s = edited(scene)
    p, _ = paced(scene.fixed["script"], scene.tick, scene.params, float(s["mass"].min()))
    blocks = (s[name].reshape(*scene.fixed["shape"][::-1], 3) for name in ("position", "velocity"))
    judged = sample_of(len(s["mass"]), MOST_JUDGED, scene.tick)
    inputs = *blocks, s["mass"], s["pinned"], p
    extra = force.on(judged, s["position"], s["velocity"], s["mass"]) if force else None
    expected = outcomes_with(extra, advance, judged, {"position": 3, "velocity": 3}, *inputs)
    return expected.exactly(mass=s["mass"], pinned=s["pinned"], tick=ticks(scene.tick + 1))
