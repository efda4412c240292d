"""The particles' simulator, with the effect that the scene names, for `--cpu`."""

from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu import simulator as particles
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.smoke.inputs import effect_for_step


class Simulator(particles.Simulator):
    def __init__(self, scene: Scene[Params]) -> None:
        super().__init__(scene)
        self.fixed = scene.fixed

    def step(self) -> None:
        self.system.params = self.params
        self.system.run(effect_for_step(self.fixed, self.params, self.system.tick))
