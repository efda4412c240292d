"""The spring step in float32, for `--cpu`. twin.py judges it, as it does the vertex shader."""

import numpy as np

from glports.cpu_reference.jit import kernel
from glports.cpu_reference.mass_spring.scenes import Params
from glports.cpu_reference.scene import Scene, State

f32 = np.float32  # a bare Python number would turn the arithmetic into float64


@kernel
def advance(
    old: np.ndarray, new: np.ndarray, velocity: np.ndarray, mass: np.ndarray, links: np.ndarray, p: Params
) -> None:
    dt = f32(p.dt)
    for i in range(len(old)):
        fx = fy = fz = f32(0)
        for j in links[i]:
            if j < 0:
                continue
            dx, dy, dz = old[j, 0] - old[i, 0], old[j, 1] - old[i, 1], old[j, 2] - old[i, 2]
            span = np.sqrt(dx * dx + dy * dy + dz * dz)
            if span > 0:
                pull = f32(p.stiffness) * (span - f32(p.rest_length)) / span
                fx, fy, fz = fx + pull * dx, fy + pull * dy, fz + pull * dz
        free = links[i].max() >= 0
        for k, springs in enumerate((fx, fy, fz)):
            force = springs + mass[i] * f32(p.gravity[k]) - f32(p.damping) * velocity[i, k]
            gained = force / mass[i] * dt if free else f32(0)
            move = velocity[i, k] * dt + f32(0.5) * gained * dt
            new[i, k] = old[i, k] + min(max(move, f32(-25)), f32(25))
            velocity[i, k] += gained


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.links = scene.params, scene.fixed["links"]
        self.state = {name: array.copy() for name, array in scene.state.items()}
        self.spare = np.empty_like(self.state["position"])

    def step(self) -> None:
        s = self.state
        advance(s["position"], self.spare, s["velocity"], s["mass"], self.links, self.params)
        s["position"], self.spare = self.spare, s["position"]
        s["tick"] += 1

    def read(self) -> State:
        return {name: array.copy() for name, array in self.state.items()}
