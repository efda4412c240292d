"""Local flocking in float32, for `--cpu`. twin.py judges it.

Eight or sixteen boids sit in the lanes, and each candidate is shown to all of them at once. Once the boids
are sorted by cell, those that follow each other in a row of cells have nearly the same candidates: nine
unbroken runs of the sorted arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.boids_grid import sieve
from glports.cpu_reference.boids_grid.inputs import Grid, grid_of, most_cells, predator_at, rate_of
from glports.cpu_reference.boids_grid.scenes import Params
from glports.cpu_reference.colliders.inputs import World, world_at
from glports.cpu_reference.colliders.simulator import fly, surface_of
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import (
    NATIVE,
    WIDTH,
    dot,
    load3,
    maximum,
    minimum,
    native,
    one_of,
    vector,
    where,
)
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.scene import Scene, State, ticks

FINER = 4  # cells are cut this much finer along a row, so that a run holds fewer boids that are out of reach


class Flock(NamedTuple):
    """In the order of the last sort. The boids move little, so the next sort reads memory nearly in order."""

    position: np.ndarray  # by component
    velocity: np.ndarray
    neighbours: np.ndarray
    id: np.ndarray


@inlined
def meet(sums: Any, position: Any, flock: Flock, first: int, end: int, p: Params) -> Any:
    """Add the boids from `first` to `end` to the sums of those at `position`."""
    neighbours, together, along, apart = sums
    view = lanes.spread(p.view_radius) * p.view_radius
    close = lanes.spread(p.separation_radius) * p.separation_radius
    close = minimum(close, view)
    positions, velocities = flock.position, flock.velocity
    for j in range(first, end):
        way = one_of(positions, j) - position
        squared = dot(way, way)
        seen = where((squared < view) & (squared > 0), 1, 0)
        neighbours = native(neighbours + seen)
        together = native(together + seen * way)
        along = native(along + seen * one_of(velocities, j))
        apart = native(apart + way * where(squared < close, 1 / (squared + 0.01), 0))
    return neighbours, together, along, apart


@inlined
def nothing() -> Any:
    return lanes.spread(0), vector(0, 0, 0), vector(0, 0, 0), vector(0, 0, 0)


@inlined
def steer(sums: Any, old: Flock, new: Flock, i: int, count: int, places: np.ndarray, p: Params) -> None:
    """Only the first `count` lanes are ours: the rest may belong to another thread."""
    neighbours, together, along, apart = sums
    position = load3(old.position, i)
    velocity = load3(old.velocity, i)
    away = position - one_of(places, 2)
    acceleration = p.walls * (minimum(maximum(position, one_of(places, 0)), one_of(places, 1)) - position)
    acceleration += lanes.with_length(
        away, p.fear * maximum(1 - lanes.sqrt(dot(away, away)) / p.fear_radius, 0)
    )
    share = 1 / neighbours
    rules = p.cohesion * (together * share) + p.alignment * (along * share - velocity) - p.separation * apart
    wanted = velocity + p.dt * where(neighbours > 0, acceleration + rules, acceleration)
    velocity = lanes.with_length(
        wanted, minimum(maximum(lanes.sqrt(dot(wanted, wanted)), p.min_speed), p.max_speed)
    )
    ours = lanes.mask_of((1 << count) - 1)
    lanes.store3_where(new.position, i, position + p.dt * velocity, ours)
    lanes.store3_where(new.velocity, i, velocity, ours)
    lanes.store_where(new.neighbours, i, neighbours, ours)


@lean_kernel
def meet_sifted(
    first: int,
    end: int,
    old: Flock,
    new: Flock,
    places: np.ndarray,
    p: Params,
    codes: np.ndarray,
    kept: np.ndarray,
) -> None:
    for i in range(first * WIDTH, end * WIDTH, NATIVE):
        sums = nothing()
        position = load3(old.position, i)
        for n in range(sieve.sift(codes, len(old.id), i, kept)):
            sums = meet(sums, position, old, kept[n], kept[n] + 1, p)
        steer(sums, old, new, i, NATIVE, places, p)


def by_sieve(
    first: int, end: int, old: Flock, new: Flock, places: np.ndarray, p: Params, codes: np.ndarray
) -> None:
    """All pairs. Nearly every boid is out of reach, so only those that pass the sieve are met."""
    meet_sifted(first, end, old, new, places, p, codes, np.empty(codes.shape[1] + 1, np.uint32))


@lean_kernel
def find_cells(first: int, end: int, positions: np.ndarray, grid: Grid, cells: np.ndarray) -> None:
    cell = cells[first:end]
    cell.fill(0)
    for axis in (2, 1, 0):
        finer = FINER if axis == 0 else 1
        across = np.int32(finer * grid.cells[axis])
        corner = grid.corner[axis]
        scale = np.float32(finer) * grid.cells_per_unit[axis]
        last = np.float32(across - 1)
        place = positions[axis, first:end]
        for i in range(len(cell)):
            along = (place[i] - corner) * scale
            cell[i] = cell[i] * across + np.int32(min(along, last) if along > 0 else np.float32(0))  # NaN too


@lean_kernel
def cells_to_slots(cell: np.ndarray, start: np.ndarray) -> None:
    """On one thread, so that the order within a cell is always the same."""
    start.fill(0)
    for i in range(len(cell)):
        start[cell[i] + 2] += 1
    total = 0
    for c in range(len(start)):
        total += start[c]
        start[c] = total
    for i in range(len(cell)):
        slot = start[cell[i] + 1]
        start[cell[i] + 1] = slot + 1
        cell[i] = slot


@lean_kernel
def scatter(first: int, end: int, old: Flock, new: Flock, slots: np.ndarray) -> None:
    for i in range(np.uint64(first), np.uint64(end)):
        slot = slots[i]
        new.id[slot] = old.id[i]
        for axis in range(3):
            new.position[axis, slot] = old.position[axis, i]
            new.velocity[axis, slot] = old.velocity[axis, i]


def sort(old: Flock, new: Flock, grid: Grid, cell: np.ndarray, start: np.ndarray) -> None:
    """A counting sort. Afterwards cell c holds the boids from start[c] to start[c + 1]."""
    in_parallel(find_cells, len(cell), 1, old.position, grid, cell)
    cells_to_slots(cell, start)
    in_parallel(scatter, len(cell), 3, old, new, cell)


@lean_kernel
def by_rows(
    first: int, end: int, old: Flock, new: Flock, places: np.ndarray, p: Params, grid: Grid, start: np.ndarray
) -> None:
    width = FINER * grid.cells[0]
    height = grid.cells[1]
    depth = grid.cells[2]
    for row in range(first, end):
        z, y = divmod(row, height)
        left = 0
        stop = int(start[(row + 1) * width])
        for i in range(int(start[row * width]), stop, NATIVE):
            count = min(stop - i, NATIVE)
            while start[row * width + left + 1] <= i:
                left += 1
            right = left
            while start[row * width + right + 1] < i + count:
                right += 1
            sums = nothing()
            position = load3(old.position, i)
            for near_z in range(max(z - 1, 0), min(z + 2, depth)):
                for near_y in range(max(y - 1, 0), min(y + 2, height)):
                    near = (near_z * height + near_y) * width
                    run = start[near + max(left - FINER, 0)], start[near + min(right + FINER + 1, width)]
                    sums = meet(sums, position, old, int(run[0]), int(run[1]), p)
            steer(sums, old, new, i, count, places, p)
    first_boid, end_boid = start[first * width], start[end * width]
    for i in range(first_boid, end_boid):
        new.id[i] = old.id[i]


@lean_kernel
def avoid(first: int, end: int, flock: Flock, world: World, rate: np.float32, p: Params) -> None:
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        velocity = load3(flock.velocity, i)
        position = load3(flock.position, i) - p.dt * velocity
        push = vector(0, 0, 0)
        for k in range(len(world.colliders)):
            gap, normal = surface_of(world, k, position)
            push += minimum(maximum(1 - gap / p.avoidance_radius, 0), 1) * normal
        turned = velocity + lanes.spread(p.dt) * p.avoidance * push
        velocity = lanes.with_length(turned, lanes.sqrt(dot(velocity, velocity)))
        real = lanes.mask_of((1 << min(len(flock.id) - i, WIDTH)) - 1)
        position, velocity = fly(world, position, velocity, p.dt * velocity, np.float32(0), rate, real)
        lanes.store3_where(flock.position, i, position, real)
        lanes.store3_where(flock.velocity, i, velocity, real)


class Simulator:
    """Steps a flock with local rules, through a grid or, without `use_grid`, by all pairs."""

    def __init__(self, scene: Scene[Params], use_grid: bool = True) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.fixed = scene.fixed
        self.box = scene.fixed["box"]
        self.use_grid = use_grid
        self.count = count = len(scene.state["position"])
        self.current, self.other = (
            Flock._make(
                [
                    *(lanes.by_component(scene.state[name]) for name in Flock._fields[:3]),
                    np.arange(count, dtype=np.uint32),
                ]
            )
            for _ in "ab"
        )
        self.cell = np.zeros(count, np.uint32)
        self.start = np.zeros(FINER * most_cells(count).prod() + 2, np.uint32)
        self.codes = sieve.room_for(count)
        self.places = np.zeros((3, 3), np.float32)  # its columns are two corners of the box, and the predator

    def step(self) -> None:
        self.run(world_at(self.fixed, self.params, self.tick))

    def run(self, world: World) -> None:
        centre = np.array(self.params.centre, np.float32)
        self.places.T[:] = centre - self.box, centre + self.box, predator_at(self.params, self.tick)[0]
        if self.use_grid:
            grid = grid_of(self.box, self.params, self.count)
            start = self.start[: FINER * grid.cells.prod() + 2]
            sort(self.current, self.other, grid, self.cell, start)
            rows = int(grid.cells[1] * grid.cells[2])
            in_parallel(
                by_rows,
                rows,
                40 * self.count / rows,
                self.other,
                self.current,
                self.places,
                self.params,
                grid,
                start,
            )
        else:
            sieve.encode(self.current.position, self.count, self.params.view_radius, self.codes)
            inputs = self.current, self.other, self.places, self.params, self.codes
            in_parallel(by_sieve, groups_for(self.count, WIDTH), self.count / 2, *inputs)
            self.current, self.other = self.other, self.current
        if count := len(world.colliders):
            rate = np.float32(rate_of(self.params.dt))
            in_parallel(
                avoid, groups_for(self.count, WIDTH), 200 * count, self.current, world, rate, self.params
            )
        self.tick += 1

    def read(self) -> State:
        order = self.current.id.argsort()
        position, velocity, neighbours = (
            lanes.by_element(rows, self.count)[order] for rows in self.current[:3]
        )
        state = {"position": position, "velocity": velocity, "neighbours": neighbours[:, 0].astype(np.uint32)}
        return state | {"tick": ticks(self.tick)}
