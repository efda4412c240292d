"""The flocking step in float32, for `--cpu`. twin.py judges it, as it does the compute shader.

What one boid does to another, the other does back with the sign reversed. So each pair is worked out
once. Thirty-two boids sit in two vectors, and meet one other at a time.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.boids.inputs import goal_at
from glports.cpu_reference.boids.scenes import Params
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import (
    NATIVE,
    WIDTH,
    dot,
    dot_plus,
    fma,
    load3,
    native,
    one_of,
    store3,
    store3_native,
    vector,
    where,
    with_length,
)
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.scene import Scene, State, ticks

FIELDS = ("position", "velocity", "acceleration")
# The pairs are dealt into this many parts, each with its own sums, so that no two threads write to one
# place. It is fixed, so the result does not depend on how many threads there are.
PARTS = 16
TILE = 2 * WIDTH


@inlined
def clear(array: np.ndarray) -> None:
    for start in range(0, array.size, WIDTH):
        lanes.store(array, start, lanes.spread(0))


@inlined
def add_to(rows: np.ndarray, start: int, value: Any) -> None:
    store3(rows, start, load3(rows, start) + value)


@inlined
def take_back(sums: np.ndarray, tile: int, back: np.ndarray) -> None:
    """`back` holds what each of a tile's boids did to the others, still spread over the lanes."""
    for half in range(2):
        for axis in range(3):
            lanes.transpose(back[axis, half * WIDTH**2 :])
        for lane in range(WIDTH):
            add_to(sums, tile + half * WIDTH, 0 - load3(back, (half * WIDTH + lane) * WIDTH))


@inlined
def align(
    positions: np.ndarray,
    velocities: np.ndarray,
    i: int,
    tile: int,
    others: int,
    sums: np.ndarray,
    back: np.ndarray,
) -> Any:
    """Between the 32 boids from `i` and those from `tile`. Returns how near any came."""
    ours = lanes.mask_of((1 << NATIVE) - 1)
    nearest = lanes.spread(np.inf)
    for first in range(i, i + WIDTH, NATIVE):
        position_a = load3(positions, first)
        position_b = load3(positions, first + WIDTH)
        velocity_a = load3(velocities, first)
        velocity_b = load3(velocities, first + WIDTH)
        along_a = load3(sums, first)
        along_b = load3(sums, first + WIDTH)
        for j in range(others):
            position = one_of(positions, tile + j)
            velocity = one_of(velocities, tile + j)
            away_a, away_b = position_a - position, position_b - position
            a, b = dot_plus(away_a, away_a, 10), dot_plus(away_b, away_b, 10)
            nearest = native(lanes.minimum(lanes.minimum(a, b), nearest))
            both = 1 / (a * b)  # one division gives 1 / a and 1 / b
            pull_a = velocity - velocity_a
            pull_b = velocity - velocity_b
            weight_a = both * b
            weight_b = both * a
            along_a = native(fma(pull_a, weight_a, along_a))
            along_b = native(fma(pull_b, weight_b, along_b))
            pulled = fma(pull_a, weight_a, fma(pull_b, weight_b, load3(back, j * WIDTH)))
            store3_native(back, j * WIDTH, pulled)
        store3_native(sums, first, along_a)
        store3_native(sums, first + WIDTH, along_b)
    return where(ours, nearest, np.inf)


@lean_kernel
def pairs(
    first: int,
    end: int,
    positions: np.ndarray,
    velocities: np.ndarray,
    count: int,
    close: float,
    sums: np.ndarray,
    backs: np.ndarray,
) -> None:
    for part in range(first, end):
        aparts = sums[part, 0]
        alongs = sums[part, 1]
        apart_back = backs[part, 0]
        along_back = backs[part, 1]
        clear(sums[part])
        for tile in range(part * TILE, count, PARTS * TILE):
            others = min(TILE, count - tile)
            for i in range(tile, -1, -TILE):
                nearest = align(positions, velocities, i, tile, others, alongs, along_back)
                # Few are close, so that rule has a loop of its own, which many tiles skip.
                for block in range(
                    i, i + TILE if lanes.bits_of(nearest < 1.001 * (close + 10)) else i, WIDTH
                ):
                    position, apart = load3(positions, block), load3(aparts, block)
                    for j in range(others):
                        away = position - one_of(positions, tile + j)
                        if lanes.bits_of(dot(away, away) < close):
                            push = where(dot(away, away) < close, away, 0)
                            apart += push
                            add_to(apart_back, j * WIDTH, push)
                    store3(aparts, block, apart)
                if i == tile:  # which has just met itself from both sides
                    clear(backs[part])
            take_back(aparts, tile, apart_back)
            take_back(alongs, tile, along_back)


@lean_kernel
def move(flock: tuple[np.ndarray, ...], count: int, sums: np.ndarray, pulls: np.ndarray, p: Params) -> None:
    for i in range(0, count, WIDTH):
        position, velocity = load3(flock[0], i), load3(flock[1], i)
        apart = along = vector(0, 0, 0)
        for part in range(PARTS):
            apart = apart + load3(sums[part, 0], i)
            along = along + load3(sums[part, 1], i)
        seeking = with_length(one_of(pulls, 0) - position, p.seeking)
        cohesion = with_length(one_of(pulls, 1) - position, p.cohesion)
        acceleration = p.separation * apart + p.alignment * along + seeking + cohesion
        wanted = velocity + p.dt * acceleration
        wanted = where(
            lanes.sqrt(dot(wanted, wanted)) > p.max_speed, with_length(wanted, p.max_speed), wanted
        )
        store3(flock[0], i, position + p.dt * velocity)
        store3(flock[1], i, velocity + 0.4 * (wanted - velocity))
        store3(flock[2], i, acceleration)


class Simulator:
    """Steps a flock in which every boid sees every other."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.count = len(scene.state["position"])
        self.flock = tuple(lanes.by_component(scene.state[name]) for name in FIELDS)
        self.sums = lanes.zeros(PARTS, 2, *self.flock[0].shape)
        self.backs = lanes.zeros(PARTS, 2, 3, TILE * WIDTH)
        self.pulls = np.empty((3, 2), np.float32)  # the goal, and the centre: the same for every boid

    def step(self) -> None:
        self.pulls[:, 0] = goal_at(self.params, self.tick)
        self.pulls[:, 1] = self.flock[0][:, : self.count].mean(axis=1)
        inputs = *self.flock[:2], self.count, self.params.close_squared, self.sums, self.backs
        in_parallel(pairs, PARTS, self.count**2 / 8 / PARTS, *inputs)
        move(self.flock, self.count, self.sums, self.pulls, self.params)
        self.tick += 1

    def read(self) -> State:
        fields = (lanes.by_element(rows, self.count) for rows in self.flock)
        return dict(zip(FIELDS, fields, strict=True)) | {"tick": ticks(self.tick)}
