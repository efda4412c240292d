"""The flock's simulator, and a stride for each member, for `--cpu`."""

import numpy as np

from glports.cpu_reference.boids_grid import simulator as boids
from glports.cpu_reference.compiling.jit import kernel
from glports.cpu_reference.herd.inputs import flock_params, strides_per_speed
from glports.cpu_reference.herd.scenes import Params, flock_of
from glports.cpu_reference.scene import Scene, State


@kernel
def advance(stride: np.ndarray, members: np.ndarray, velocity: np.ndarray, rate: np.float32) -> None:
    for slot, member in enumerate(members):
        x, y, z = velocity[0, slot], velocity[1, slot], velocity[2, slot]
        reached = stride[member] + rate * np.sqrt(x * x + y * y + z * z)
        stride[member] = reached - np.floor(reached)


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
        advance(self.stride, flock.id, flock.velocity, np.float32(strides_per_speed(self.params, self.fixed)))

    def read(self) -> State:
        return self.boids.read() | {"stride": self.stride.copy()}
