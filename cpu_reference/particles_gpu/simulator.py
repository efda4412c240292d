"""The article's float32 system with every particle ageing at once, for `--cpu`."""

from dataclasses import replace

from glports.cpu_reference.particles import simulator as particles
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.inputs import effect_for_step, narrowed, widened
from glports.cpu_reference.scene import Scene, State


class Simulator:
    """Runs the article's system, and converts its state to the form that the GPU port has."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.system = particles.Simulator(replace(scene, state=widened(scene.state)))

    def step(self) -> None:
        system = self.system
        system.params = self.params
        system.run(effect_for_step(system.effect, self.params, system.tick, system.capacity))

    def read(self) -> State:
        return narrowed(self.system.read())
