"""The judges of shaders/cape/, round the cloth's twin."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    distance,
    maximum,
    num,
    outcomes,
    total,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force
from glports.cpu_reference.cape.inputs import hold_for, shown_at
from glports.cpu_reference.cape.scenes import Params
from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.cloth_xpbd.topology import topology_of
from glports.cpu_reference.cloth_xpbd.twin import normal_at, passes_of
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.twin import surface_of, times
from glports.cpu_reference.expectation import Expectation, PassByPass
from glports.cpu_reference.joins.twin import expect_poses, skinned
from glports.cpu_reference.scene import Scene, State

FADE = 0.25


def hold(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    targets: np.ndarray,
    skin: np.ndarray,
    normals: np.ndarray,
    weights: np.ndarray,
    spheres: np.ndarray,
    carry: np.ndarray,
    world: World,
    p: Params,
) -> tuple[Vec, Vec, Vec, Num]:
    """`carry` is by columns."""
    column = i % len(weights)
    corners = vector_sum()
    for k in range(3):
        corners += weights[column, k] * (vec3(skin[column, k]) + p.thickness * vec3(normals[column, k]))
    pin = total(corners)
    margin = p.clearance * num(spheres[i, 3]) - FADE * distance(vec3(spheres[i]), vec3(spheres[column]))
    leeway = num(0.0)
    for k in range(len(world.colliders)):
        leeway = maximum(leeway, margin - surface_of(world, k, pin, -np.inf, branch)[0])
    target = pin if i == column else vec3(carry[3]) + times(carry, vec3(targets[i]))
    return (
        vec3(carry[3]) + times(carry, vec3(positions[i])),
        times(carry, vec3(velocities[i])),
        target,
        leeway,
    )


def expect(scene: Scene[Params], force: Force | None = None) -> PassByPass:
    fixed, clock = scene.fixed, Clock(scene)
    body = hold_for(fixed, scene.params, clock.time)
    clock.world = body.world

    def held(s: State) -> Expectation:
        fields = dict.fromkeys(("position", "velocity", "target"), 3)
        skin, normals = skinned(fixed, [body.time], fixed["pin_corners"])
        collar = skin[0], normals[0], fixed["pin_weights"]
        inputs = *(s[name] for name in fields), *collar, clock.topology.spheres, body.carry.T.copy()
        return outcomes(
            hold, len(s["mass"]), fields | {"leeway": 1}, *inputs, body.world, scene.params
        ).exactly(mass=s["mass"], pinned=s["pinned"])

    holding = {} if clock.substep else {"hold": held}
    return PassByPass(scene.state, {**holding, **passes_of(clock, scene.params, force)})


def poses(before: Scene[Params], after: State, got: State) -> Expectation:
    time = shown_at(before.fixed, before.params.interval, float(after["time"]), int(after["substep"]))
    return expect_poses(before.fixed, [time])


def normal_of(i: int, branch: Branch, positions: np.ndarray, around: np.ndarray) -> Vec:
    return normal_at(i, positions, around)


def draped(before: Scene[Params], after: State, got: State) -> Expectation:
    """The judge of drape.comp."""
    around = topology_of(before.fixed).around
    normals = outcomes(normal_of, len(around), {"normal": 3}, after["position"], around)
    return normals.exactly(position=after["position"])


BYPRODUCTS = {"poses": poses, "draped": draped}
