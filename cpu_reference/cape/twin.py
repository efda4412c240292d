"""The cloth's twin, followed by the judges of shaders/cape/."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    dot,
    helper,
    length,
    less,
    mix,
    num,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.forces import Force
from glports.cpu_reference.cape.inputs import Hold, Holding, frame_at
from glports.cpu_reference.cape.scenes import Params, cloth_of
from glports.cpu_reference.cloth import twin as cloth
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.joins.twin import expect_poses, followed_by, skinned
from glports.cpu_reference.scene import Scene, State


@helper
def pin_on(positions: np.ndarray, normals: np.ndarray, weights: np.ndarray, lift: float) -> Vec:
    pin = vector_sum()
    for k in range(3):
        pin += weights[k] * (vec3(positions[k]) + lift * vec3(normals[k]))
    return total(pin)


@helper
def within(point: Vec, centre: Vec, reach: Num, branch: Branch) -> Vec:
    way = point - centre
    if less(reach, length(way), branch):
        return centre + reach * unit(way)
    return centre + way  # which is the point itself, but a shader may as well work it out


@helper
def outside(point: Vec, capsule: np.void, branch: Branch) -> Vec:
    start = vec3(capsule["start"])
    direction = vec3(capsule["direction"])
    nearest = start + clamp(dot(point - start, direction), 0.0, capsule["span"]) * direction
    if less(length(point - nearest), capsule["radius"], branch):
        return nearest + capsule["radius"] * unit(point - nearest)
    return point


def hold(
    i: int,
    branch: Branch,
    masses: np.ndarray,
    positions: np.ndarray,
    previous_positions: np.ndarray,
    pinned: np.ndarray,
    skin: np.ndarray,
    normals: np.ndarray,
    weights: np.ndarray,
    u: Hold,
) -> tuple[Vec, Vec]:
    row, column = divmod(masses[i], len(weights))
    position = vec3(positions[i])
    previous = vec3(previous_positions[i])

    before = pin_on(skin[0, column], normals[0, column], weights[column], u.lift)
    after = pin_on(skin[1, column], normals[1, column], weights[column], u.lift)
    pin = mix(before, after, u.share)
    position = within(cloth.moved_by(u.carry, position), pin, num(u.tether) * row, branch) if row else pin
    if pinned[masses[i]]:
        return position, position
    for k in range(len(u.capsules)):
        position = outside(position, u.capsules[k], branch)
    return position, within(cloth.moved_by(u.carry, previous), position, num(u.furthest), branch)


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    fixed = scene.fixed
    sheet = cloth.expect(cloth_of(scene), force)
    u = Holding(fixed).between(scene.params, float(scene.state["time"]), float(sheet.exact["last_dt"]))
    masses = sheet.bounded["position"], sheet.bounded["previous"], sheet.exact["pinned"]
    skin, normals = skinned(fixed, u.times, fixed["pin_corners"])
    return followed_by(
        sheet, hold, {"position": 3, "previous": 3}, *masses, skin, normals, fixed["pin_weights"], u
    )


def poses(before: Scene[Params], after: State, got: State) -> Expectation:
    return expect_poses(
        before.fixed, frame_at(before.fixed, before.params.interval, float(after["time"])).times
    )


def normal_of(i: int, branch: Branch, positions: np.ndarray) -> Vec:
    row, column = divmod(i, positions.shape[1])
    return cloth.normal_at(positions, column, row)


def draped(before: Scene[Params], after: State, got: State) -> Expectation:
    """The judge of drape.comp."""
    columns, rows = before.fixed["shape"]
    normals = outcomes(normal_of, rows * columns, {"normal": 3}, after["position"].reshape(rows, columns, 3))
    return normals.exactly(position=after["position"])


BYPRODUCTS = {"poses": poses, "draped": draped}
