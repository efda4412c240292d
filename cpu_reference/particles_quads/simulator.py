"""The article's particle system, with an angle and a tile for each particle. The port runs this.

Both follow from a particle's id and age, so a death has nothing more to move.
"""

import numpy as np

from glports.cpu_reference.particles import simulator as particles
from glports.cpu_reference.particles.generators import random_draws, spread
from glports.cpu_reference.particles.scenes import DRAWS
from glports.cpu_reference.particles_quads.scenes import LOOKS, Params, effect_of, effect_params
from glports.cpu_reference.scene import Scene, State


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.system = scene.params, particles.Simulator(effect_of(scene))
        self.angle, self.tile = scene.state["angle"], scene.state["tile"]

    def step(self) -> None:
        p = self.params
        self.system.params = effect_params(self.system.effect, p)
        self.system.step()
        living = self.system.living
        start, spin, tile = random_draws(self.system.seed, living.id, LOOKS * DRAWS).T[:3]
        lived = living.time[:, 1] - living.time[:, 0]
        self.angle = spread(-np.pi, np.pi, start) + spread(-p.spin, p.spin, spin) * lived
        self.tile = (tile * np.float64(p.columns * p.rows)).astype(np.uint32)

    def read(self) -> State:
        return self.system.read() | {"angle": self.angle.copy(), "tile": self.tile.copy()}
