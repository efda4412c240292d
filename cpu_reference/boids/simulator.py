"""The flocking step in float32, for `--cpu`. twin.py judges it, as it does the compute shader.

It works as a GPU does: sixteen boids sit in the lanes, and every other boid is shown to all of them at
once. Their sums never leave the registers, and no lane has to be added to another.
"""

import numpy as np

from glports.cpu_reference import lanes
from glports.cpu_reference.boids.scenes import Params, goal_at
from glports.cpu_reference.jit import kernel
from glports.cpu_reference.lanes import WIDTH, dot, load3, one_of, store3, vector, where, with_length
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.threads import in_parallel

FIELDS = ("position", "velocity", "acceleration")
Flock = tuple[np.ndarray, ...]  # FIELDS, each by component


@kernel
def advance(first: int, end: int, old: Flock, new: Flock, count: int, pulls: np.ndarray, p: Params) -> None:
    positions, velocities, _ = old
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        position, velocity = load3(positions, i), load3(velocities, i)
        apart = along = vector(0, 0, 0)
        for j in range(count):
            away = position - one_of(positions, j)
            squared = dot(away, away)
            apart = where(squared < p.close_squared, apart + away, apart)
            along += (one_of(velocities, j) - velocity) * (1 / (squared + 10))  # one division, not three

        seeking = with_length(one_of(pulls, 0) - position, p.seeking)
        cohesion = with_length(one_of(pulls, 1) - position, p.cohesion)
        acceleration = p.separation * apart + p.alignment * along + seeking + cohesion
        wanted = velocity + p.dt * acceleration
        wanted = where(
            lanes.sqrt(dot(wanted, wanted)) > p.max_speed, with_length(wanted, p.max_speed), wanted
        )
        store3(new[0], i, position + p.dt * velocity)
        store3(new[1], i, velocity + 0.4 * (wanted - velocity))
        store3(new[2], i, acceleration)


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.tick, self.count = scene.params, scene.tick, len(scene.state["position"])
        self.current, self.next = (
            tuple(lanes.by_component(scene.state[name]) for name in FIELDS) for _ in "ab"
        )
        self.pulls = np.empty((3, 2), np.float32)  # the goal, and the centre: the same for every boid

    def step(self) -> None:
        self.pulls[:, 0] = goal_at(self.params, self.tick)
        self.pulls[:, 1] = self.current[0][:, : self.count].mean(axis=1)
        inputs = self.current, self.next, self.count, self.pulls, self.params
        in_parallel(advance, -(-self.count // WIDTH), 2 * self.count, *inputs)
        self.current, self.next = self.next, self.current
        self.tick += 1

    def read(self) -> State:
        fields = (lanes.by_element(rows, self.count) for rows in self.current)
        return dict(zip(FIELDS, fields, strict=True)) | {"tick": ticks(self.tick)}
