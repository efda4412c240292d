"""The flocking step in float32, for `--cpu`. twin.py judges it, as it does the compute shader."""

import numpy as np

from glports.cpu_reference.boids.scenes import Params, goal_at
from glports.cpu_reference.jit import helper, kernel
from glports.cpu_reference.scene import Scene, State, ticks

f32 = np.float32  # a bare Python number would turn the arithmetic into float64


@helper
def scale_to(size: float, x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    """The factor that gives (x, y, z) this length. Zero stays zero."""
    squared = x * x + y * y + z * z
    return f32(size) / np.sqrt(squared) if squared > 0 else f32(0)


@kernel
def accelerate(
    position: np.ndarray, velocity: np.ndarray, goal: np.ndarray, p: Params, out: np.ndarray
) -> None:
    count = len(position)
    centre = position.sum(axis=0) / f32(count)
    for i in range(count):
        x, y, z = position[i]
        vx, vy, vz = velocity[i]
        sx = sy = sz = ax = ay = az = f32(0)
        for j in range(count):
            dx, dy, dz = x - position[j, 0], y - position[j, 1], z - position[j, 2]
            squared = dx * dx + dy * dy + dz * dz
            if squared < f32(p.close_squared):
                sx, sy, sz = sx + dx, sy + dy, sz + dz
            weight = f32(1) / (squared + f32(10))
            ax += (velocity[j, 0] - vx) * weight
            ay += (velocity[j, 1] - vy) * weight
            az += (velocity[j, 2] - vz) * weight
        to_goal = goal[0] - x, goal[1] - y, goal[2] - z
        to_centre = centre[0] - x, centre[1] - y, centre[2] - z
        seek, gather = scale_to(p.seeking, *to_goal), scale_to(p.cohesion, *to_centre)
        for k, (apart, along) in enumerate(((sx, ax), (sy, ay), (sz, az))):
            steering = f32(p.separation) * apart + f32(p.alignment) * along
            out[i, k] = steering + seek * to_goal[k] + gather * to_centre[k]


@kernel
def move(position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray, p: Params) -> None:
    dt = f32(p.dt)
    for i in range(len(position)):
        v, a = velocity[i], acceleration[i]
        wanted = v[0] + dt * a[0], v[1] + dt * a[1], v[2] + dt * a[2]
        brake = min(f32(1), scale_to(p.max_speed, *wanted))
        for k in range(3):
            position[i, k] += dt * v[k]
            v[k] += f32(0.4) * (brake * wanted[k] - v[k])


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.tick = scene.params, scene.tick
        self.flock = {name: scene.state[name].copy() for name in ("position", "velocity", "acceleration")}

    def step(self) -> None:
        position, velocity, acceleration = self.flock.values()
        accelerate(position, velocity, goal_at(self.params, self.tick), self.params, acceleration)
        move(position, velocity, acceleration, self.params)
        self.tick += 1

    def read(self) -> State:
        return {name: array.copy() for name, array in self.flock.items()} | {"tick": ticks(self.tick)}
