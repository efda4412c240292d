"""The particles' simulator, with the effect that the scene names, for `--cpu`."""

from glports.cpu_reference.colliders.inputs import world_at
from glports.cpu_reference.particles.inputs import shared_params
from glports.cpu_reference.particles_gpu import simulator as particles
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.smoke.inputs import effect_for_step, pool_of
from glports.cpu_reference.smoke.params import Params


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.particles = particles.Simulator(pool_of(scene))

    def step(self) -> None:
        self.particles.params = shared_params(self.params)
        moment = self.fixed, self.params, self.particles.system.tick
        self.particles.run(effect_for_step(*moment), world_at(*moment))

    def read(self) -> State:
        return self.particles.read()
