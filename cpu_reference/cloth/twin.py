"""The Verlet step in bounded numbers: the judge of shaders/cloth/verlet.glsl and of simulator.py."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    cross,
    dot,
    helper,
    length,
    less,
    maximum,
    num,
    outcomes,
    total,
    unit,
    vec,
    vec3,
    vec4,
    vector_sum,
)
from glports.cpu_reference.bounded.allowances import ULP
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.bounded.orders import either_way
from glports.cpu_reference.cloth.inputs import Inputs, Stepping
from glports.cpu_reference.cloth.scenes import OFFSETS, Params
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.springs.twin import edited, spring

MOST_JUDGED = 100_000  # a larger sheet is sampled


@helper
def moved_by(matrix: np.ndarray, point: Vec) -> Vec:
    """GLSL's `(matrix * vec4(point, 1.0)).xyz`."""
    p = vec4(point, 1.0)
    return Vec(dot(vec4(matrix[0]), p), dot(vec4(matrix[1]), p), dot(vec4(matrix[2]), p))


@helper
def normal_at(positions: np.ndarray, column: int, row: int) -> Vec:
    rows, columns, _ = positions.shape
    across = vec3(positions[row, min(column + 1, columns - 1)]) - vec3(positions[row, max(column - 1, 0)])
    up = vec3(positions[min(row + 1, rows - 1), column]) - vec3(positions[max(row - 1, 0), column])
    return unit(cross(across, up))


@helper
def verlet(position: Vec, previous: Vec, acceleration: Vec, dt: Num, last_dt: Num) -> Vec:
    """Some books add the last move to the position. Others write 2 position - previous, or for uneven steps
    (1 + ratio) position - ratio previous, whose terms are larger and so round more coarsely."""
    ratio = dt / last_dt
    moved = position - previous
    pushed = acceleration * dt * dt
    by_the_move = total(vector_sum() + position + moved * ratio + pushed)
    # The ratio's own error is the same in both its terms, so it acts only on their difference.
    exact, error = Num(ratio.value, 0.0), Num(0.0, ratio.radius)
    one_more = Num(1.0 + ratio.value, ULP * (1.0 + ratio.value + ratio.radius))
    by_the_places = total(vector_sum() + one_more * position + -exact * previous + (pushed + error * moved))
    return either_way(by_the_move, by_the_places)


def advance(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    previous: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
    u: Inputs,
    extra: np.ndarray,
) -> tuple[Vec, Vec]:
    rows, columns, _ = positions.shape
    row, column = divmod(i, columns)
    position = vec3(positions[row, column])
    mass = num(masses[i])
    moved = position - vec3(previous[row, column])
    velocity = moved / u.last_dt

    normal = normal_at(positions, column, row)
    force = vector_sum() + mass * vec3(u.gravity) + -u.damping * velocity
    force += u.sail * dot(vec3(u.wind) - velocity, normal) * normal
    for k, (dx, dy) in enumerate(OFFSETS):
        if 0 <= column + dx < columns and 0 <= row + dy < rows:
            other = vec3(positions[row + dy, column + dx])
            parting = (other - vec3(previous[row + dy, column + dx])) / u.last_dt - velocity
            rest = length(vec(num(u.spacing[0]) * dx, num(u.spacing[1]) * dy, 0.0))
            force += spring(
                other - position, parting, rest, num(u.stiffness[k // 4]), num(u.dampers[k // 4]), branch
            )
    force += vec3(extra[i])  # zero, unless a copy of the port adds a force

    acceleration = vec3(0.0) if pinned[i] else total(force) / mass
    new = verlet(position, vec3(previous[row, column]), acceleration, num(u.dt), num(u.last_dt))
    new = vec(new.x, maximum(new.y, u.floor), new.z)

    local = moved_by(u.to_ball, new)
    if less(length(local), 1.0, branch):
        push = (1.0 - length(local)) * unit(local)
        new += vec(
            dot(vec3(u.from_ball[0]), push), dot(vec3(u.from_ball[1]), push), dot(vec3(u.from_ball[2]), push)
        )
        return new, new
    return new, position


def velocity_of(i: int, branch: Branch, positions: np.ndarray, previous: np.ndarray, last_dt: float) -> Vec:
    return (vec3(positions[i]) - vec3(previous[i])) / last_dt


def expect(scene: Scene[Params], force: Force | None = None) -> Expectation:
    s = edited(scene)
    stepping = Stepping(scene)
    columns, rows = scene.fixed["shape"]
    grids = (s[name].reshape(rows, columns, 3) for name in ("position", "previous"))
    u = stepping.next(scene.params)
    inputs = *grids, s["mass"], s["pinned"], u
    judged = sample_of(len(s["mass"]), MOST_JUDGED, scene.tick)
    extra = None
    if force:
        moving = outcomes(
            velocity_of, len(s["mass"]), {"velocity": 3}, s["position"], s["previous"], u.last_dt
        )
        extra = force.on(judged, s["position"], moving.bounded["velocity"], s["mass"])
    expected = outcomes_with(extra, advance, judged, {"position": 3, "previous": 3}, *inputs)
    return expected.exactly(mass=s["mass"], pinned=s["pinned"], **stepping.read())
