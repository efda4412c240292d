"""The cloth's substep in bounded numbers: the judge of shaders/cloth_xpbd/ and of simulator.py.

A bound that went through all twenty passes would grow too wide to catch anything. So each pass is judged by
itself, from the moves that were read back after the one before it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    cross,
    dot,
    helper,
    length,
    maximum,
    minimum,
    num,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.bounded.numbers import high
from glports.cpu_reference.cloth_xpbd.inputs import Clock, Substep
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.cloth_xpbd.topology import Topology
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.twin import in_doubt, no_longer_than, slide, without_those_in_doubt
from glports.cpu_reference.expectation import Expectation, PassByPass, sample_of
from glports.cpu_reference.scene import Scene, State

NEAREST = 0.95
MOST_PAIRS = 1 << 25  # in one substep. In a larger cloth, self-collision is judged for a sample of the masses
MOVE = {"move": 3}


@helper
def normal_at(i: int, positions: np.ndarray, around: np.ndarray) -> Vec:
    across = vec3(positions[around[i, 1]]) - vec3(positions[around[i, 0]])
    up = vec3(positions[around[i, 3]]) - vec3(positions[around[i, 2]])
    return unit(cross(across, up))


@helper
def inverse_mass_of(i: int, masses: np.ndarray, pinned: np.ndarray) -> Num:
    return num(0.0) if pinned[i] else 1.0 / num(masses[i])


@helper
def way_between(i: int, j: int, positions: np.ndarray, moves: np.ndarray) -> Vec:
    return (vec3(positions[j]) - vec3(positions[i])) + (vec3(moves[j]) - vec3(moves[i]))


def predict(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
    velocities: np.ndarray,
    targets: np.ndarray,
    around: np.ndarray,
    u: Substep,
    extra: np.ndarray,
) -> Vec:
    if pinned[i]:
        return u.pace * (vec3(targets[i]) - vec3(positions[i]))
    acceleration = vec3(u.gravity) + vec3(extra[i]) / masses[i]  # that is zero, unless a copy adds a force
    nearby = vector_sum()
    for k in range(4):
        nearby += 0.25 * vec3(velocities[around[i, k]])
    velocity = vec3(velocities[i])
    velocity += u.blending * (total(nearby) - velocity) + u.dt * acceleration
    normal = normal_at(i, positions, around)
    through = dot(vec3(u.wind) - velocity, normal)
    velocity += through * minimum(num(u.dt) * u.sail * abs(through), 1.0) * normal
    velocity += u.drag * (vec3(u.wind) - velocity)
    return no_longer_than(u.dt * velocity, num(u.furthest))


def separate(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
    moves: np.ndarray,
    spheres: np.ndarray,
    u: Substep,
) -> Vec:
    if pinned[i]:
        return vec3(moves[i])
    pushes, greatest = vector_sum(), num(0.0)
    for j in range(len(positions)):
        apart = 0.0
        for axis in range(3):
            apart = max(apart, abs(positions[i, axis] - positions[j, axis] + moves[i, axis] - moves[j, axis]))
        if j == i or apart > 1.1 * (spheres[i, 3] + spheres[j, 3]):  # too far for rounding to matter
            continue
        way = way_between(j, i, positions, moves)
        least = minimum(
            num(spheres[i, 3]) + spheres[j, 3], NEAREST * length(vec3(spheres[i]) - vec3(spheres[j]))
        )
        depth = maximum(least - length(way), 0.0)
        if high(depth) > 0.0:
            normal, slip = unit(way), vec3(moves[i]) - vec3(moves[j])
            push = depth * normal - no_longer_than(slip - dot(slip, normal) * normal, u.friction * depth)
            own, other = inverse_mass_of(i, masses, pinned), inverse_mass_of(j, masses, pinned)
            push *= own / (own + other)
            pushes += u.units * push + Num(0.0, 1.0)  # it is cut to whole units
            greatest = maximum(greatest, length(push))
    return vec3(moves[i]) + 0.5 * no_longer_than(total(pushes) / u.units, greatest)


def project(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
    moves: np.ndarray,
    partners: np.ndarray,
    spans: np.ndarray,
    softness: float,
) -> Vec:
    j = partners[i]
    if j < 0 or pinned[i]:
        return vec3(moves[i])
    own, other = inverse_mass_of(i, masses, pinned), inverse_mass_of(j, masses, pinned)
    way = way_between(i, j, positions, moves)
    return vec3(moves[i]) + own * ((length(way) - spans[i]) / (own + other + softness) * unit(way))


def settle(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    pinned: np.ndarray,
    moves: np.ndarray,
    spheres: np.ndarray,
    leeways: np.ndarray,
    world: World,
    u: Substep,
) -> tuple[Vec, Vec, Num]:
    start, way = vec3(positions[i]), vec3(moves[i])
    end = given = start + way
    if not pinned[i]:
        way = no_longer_than(way, num(u.furthest))
        margin = num(u.clearance) * spheres[i, 3]
        end, way = slide(world, start, way, float(leeways[i]), u.share, u.left, margin, u.friction, branch)
    return end, no_longer_than(way, num(u.furthest)) / u.dt, in_doubt(end, given, branch)


def passes_of(clock: Clock, params: Any, force: Force | None) -> dict[str, Callable[[State], Expectation]]:
    """Each is given the state, with all that the passes before it have written."""
    topology: Topology = clock.topology
    count = len(topology.mass)
    u, world = clock.next(params)

    def cloth(s: State) -> tuple[np.ndarray, ...]:
        return s["position"], s["mass"], s["pinned"]

    def predicted(s: State) -> Expectation:
        extra = force.on(count, s["position"], s["velocity"], s["mass"]) if force else None
        inputs = *cloth(s), s["velocity"], s["target"], topology.around, u
        return outcomes_with(extra, predict, count, MOVE, *inputs)

    def separated(s: State) -> Expectation:
        judged = sample_of(count, max(MOST_PAIRS // count, 128), clock.tick)
        return outcomes(separate, judged, MOVE, *cloth(s), s["move"], topology.spheres, u)

    def projected(colour: np.ndarray, s: State) -> Expectation:
        partners, spans = np.full(count, -1), np.zeros(count, np.float32)
        partners[colour["ends"]], spans[colour["ends"]] = colour["ends"][:, ::-1], colour["span"][:, None]
        softness = u.bend_softness if colour["bends"][0] else u.stretch_softness
        return outcomes(project, count, MOVE, *cloth(s), s["move"], partners, spans, softness)

    def settled(s: State) -> Expectation:
        inputs = s["position"], s["pinned"], s["move"], topology.spheres, s["leeway"], world, u
        expected = outcomes(settle, count, {"position": 3, "velocity": 3, "in_doubt": 1}, *inputs)
        expected = without_those_in_doubt(expected, count)
        return expected.exactly(
            **{name: s[name] for name in ("target", "leeway", "mass", "pinned")}, **clock.read()
        )

    colours = {
        f"project, colour {n}": partial(projected, topology.constraints[first:end])
        for n, (first, end) in enumerate(topology.colours)
    }
    separating = {"separate": separated} if u.self_collision else {}
    return {"predict": predicted, **separating, **colours, "settle": settled}


def expect(scene: Scene[Params], force: Force | None = None) -> PassByPass:
    return PassByPass(scene.state, passes_of(Clock(scene), scene.params, force))
