"""The article's particle system, with an angle and a tile for each particle. The port runs this.

Both follow from a particle's id and age, so a death has nothing more to move.
"""

import numpy as np

from glports.cpu_reference.compiling.jit import lean_kernel
from glports.cpu_reference.particles import simulator as particles
from glports.cpu_reference.particles.generators import first_stream, uniform
from glports.cpu_reference.particles.look import LOOKS
from glports.cpu_reference.particles.pool import Pool
from glports.cpu_reference.particles_quads.inputs import effect_of, effect_params
from glports.cpu_reference.particles_quads.scenes import Params
from glports.cpu_reference.scene import Scene, State


@lean_kernel
def looks(p: Pool, stream: int, spin: float, tiles: int, angle: np.ndarray, tile: np.ndarray) -> None:
    for i in range(len(p.id)):
        turned = uniform(-spin, spin, p.id[i], stream + 1) * (p.time[i, 1] - p.time[i, 0])
        angle[i] = uniform(-np.pi, np.pi, p.id[i], stream) + turned
        tile[i] = int(np.float64(uniform(0, 1, p.id[i], stream + 2)) * tiles)


class Simulator:
    """Runs the article's system, and then works out each particle's angle and tile."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.system = particles.Simulator(effect_of(scene))
        spare = self.system.capacity - self.system.alive
        self.angle_pool, self.tile_pool = (
            np.pad(scene.state[name], (0, spare)) for name in ("angle", "tile")
        )

    @property
    def angle(self) -> np.ndarray:
        return self.angle_pool[: self.system.alive]

    @property
    def tile(self) -> np.ndarray:
        return self.tile_pool[: self.system.alive]

    def step(self) -> None:
        p = self.params
        self.system.params = effect_params(self.system.effect, p)
        self.system.step()
        stream = first_stream(self.system.seed, LOOKS)
        looks(self.system.living, stream, p.spin, p.columns * p.rows, self.angle, self.tile)

    def read(self) -> State:
        return self.system.read() | {"angle": self.angle.copy(), "tile": self.tile.copy()}
