"""Local flocking in bounded numbers: the judge of shaders/boids_grid/ and of simulator.py.

The step knows of no grid. Every boid looks at every other, so a neighbour that a grid loses is missed.
"""

from functools import partial

import numpy as np

from glports.cpu_reference.boids_grid.inputs import Grid, grid_of, predator_at, rate_of
from glports.cpu_reference.boids_grid.scenes import Params
from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    dot,
    floor,
    length,
    less,
    maximum,
    num,
    outcomes,
    total,
    unit,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.branches import followed_by
from glports.cpu_reference.bounded.forces import Force, outcomes_with
from glports.cpu_reference.colliders.inputs import World, world_at
from glports.cpu_reference.colliders.twin import fly, surface_of, without_those_in_doubt
from glports.cpu_reference.contract import Byproduct
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.scene import Scene, State, ticks

SOFTENING = 0.01
MOST_PAIRS = 1 << 24  # in one step. A larger flock is sampled


def advance(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    box: np.ndarray,
    predator: np.ndarray,
    p: Params,
    extra: np.ndarray,
) -> tuple[Vec, Vec, Num]:
    position, velocity = vec3(positions[i]), vec3(velocities[i])

    together = vector_sum()
    along = vector_sum()
    apart = vector_sum()
    neighbours = 0
    for j in range(len(positions)):
        if abs(positions[j, 0] - positions[i, 0]) > 2 * p.view_radius:  # too far for rounding to matter
            continue
        way = vec3(positions[j]) - position
        distance_squared = dot(way, way)
        if less(distance_squared, num(p.view_radius) * p.view_radius, branch) and less(
            0.0, distance_squared, branch
        ):
            neighbours += 1
            together += way
            along += vec3(velocities[j])
            if less(distance_squared, num(p.separation_radius) * p.separation_radius, branch):
                apart += way / (distance_squared + SOFTENING)

    away = position - vec3(predator)
    inside = clamp(position, vec3(p.centre) - vec3(box), vec3(p.centre) + vec3(box))
    acceleration = vector_sum() + p.walls * (inside - position)
    acceleration += p.fear * maximum(1.0 - length(away) / p.fear_radius, 0.0) * unit(away)
    acceleration += vec3(extra[i])  # zero, unless a copy of the port adds a force
    if neighbours:
        acceleration += p.cohesion * (total(together) / neighbours)
        acceleration += p.alignment * (total(along) / neighbours - velocity)
        acceleration += -p.separation * total(apart)
    wanted = velocity + p.dt * total(acceleration)
    velocity = clamp(length(wanted), p.min_speed, p.max_speed) * unit(wanted)
    return position + p.dt * velocity, velocity, num(neighbours)


def avoid(
    row: int,
    branch: Branch,
    boids: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    world: World,
    rate: float,
    p: Params,
) -> tuple[Vec, Vec, Num]:
    velocity = vec3(velocities[row])
    position = vec3(positions[row]) - p.dt * velocity
    push = vector_sum()
    for k in range(len(world.colliders)):
        gap, normal = surface_of(world, k, position, p.avoidance_radius, branch)
        push += clamp(1.0 - gap / p.avoidance_radius, 0.0, 1.0) * normal
    velocity = length(velocity) * unit(velocity + num(p.dt) * p.avoidance * total(push))
    return fly(world, position, velocity, p.dt * velocity, 0.0, num(rate), branch)


def expect(scene: Scene[Params], force: Force | None = None, world: World | None = None) -> Expectation:
    """The colliders are the scene's, unless `world` gives others."""
    position, velocity = scene.state["position"], scene.state["velocity"]
    judged = sample_of(len(position), max(MOST_PAIRS // len(position), 128), scene.tick)
    inputs = position, velocity, scene.fixed["box"], predator_at(scene.params, scene.tick)[0], scene.params
    extra = force.on(judged, position, velocity, np.ones(len(position))) if force else None
    expected = outcomes_with(extra, advance, judged, {"position": 3, "velocity": 3, "neighbours": 1}, *inputs)
    world = world or world_at(scene.fixed, scene.params, scene.tick)
    if len(world.colliders):
        steered = expected.bounded["position"], expected.bounded["velocity"]
        writes = {"position": 3, "velocity": 3, "in_doubt": 1}
        expected = followed_by(
            expected, avoid, writes, *steered, world, rate_of(scene.params.dt), scene.params
        )
        expected = without_those_in_doubt(expected, len(position))
    return expected.exactly(tick=ticks(scene.tick + 1))


def cell_of(i: int, branch: Branch, positions: np.ndarray, grid: Grid) -> Num:
    cell = num(0.0)
    for axis in (2, 1, 0):
        place = (num(positions[i, axis]) - grid.corner[axis]) * grid.cells_per_unit[axis]
        cell = cell * grid.cells[axis] + floor(clamp(place, 0.0, grid.cells[axis] - 1), branch)
    return cell


def sorting(before: Scene[Params], after: State, got: State, is_repeatable: bool = False) -> Expectation:
    """The grid's own buffers. A boid on a border may be in either cell, and a cell's boids in any order,
    so each stage is judged from the one before it as the GPU has it."""
    position, velocity = before.state["position"], before.state["velocity"]
    grid = grid_of(before.fixed["box"], before.params, len(position))
    cell = np.minimum(got["cell"], grid.cells.prod() - 1)
    start = np.concatenate([[0], np.bincount(cell, minlength=grid.cells.prod()).cumsum()])
    slot = np.zeros(len(cell), np.int64)
    slot[np.minimum(got["order"], len(cell) - 1)] = np.arange(len(cell))
    if is_repeatable:  # the highest number comes first, unless the cell is too full for one loop
        slot = np.where(np.diff(start)[cell] <= before.params.share, -np.arange(len(cell)), slot)
    order = np.lexsort((slot, cell))
    expected = outcomes(cell_of, len(position), {"cell": 1}, position, grid)
    return expected.exactly(start=start, order=order, position=position[order], velocity=velocity[order])


BYPRODUCTS: dict[str, Byproduct[Params]] = {
    "sorting": sorting,
    "repeatable_sorting": partial(sorting, is_repeatable=True),
}
