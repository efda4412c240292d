"""The flock's simulator, and a stride for each member, for `--cpu`."""

import numpy as np

from glports.cpu_reference.boids_grid import simulator as boids
from glports.cpu_reference.herd.inputs import flock_params, strides_per_speed
from glports.cpu_reference.herd.scenes import Params, flock_of
from glports.cpu_reference.scene import Scene, State


class Simulator:
    """Steps the flock, and then moves each member on in its clip."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.boids = boids.Simulator(flock_of(scene))
        self.stride = scene.state["stride"].copy()

    def step(self) -> None:
        self.boids.params = flock_params(self.params, self.fixed, self.boids.tick)
        self.boids.step()
        flock = self.boids.current  # in the order of its cells
        speed = np.linalg.norm(flock.velocity[:, : len(flock.id)], axis=0)
        self.stride[flock.id] += np.float32(strides_per_speed(self.params, self.fixed)) * speed
        self.stride %= 1

    def read(self) -> State:
        return self.boids.read() | {"stride": self.stride.copy()}
