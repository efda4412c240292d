"""The particle system in float32. The port runs this: the article simulates on the CPU.

To add a kind of generator or updater, register it with `generate` in generators.py or with `update` in
updaters.py, and with their namesakes in twin.py.
"""

from collections.abc import Iterable

import numpy as np

from glports.cpu_reference import lanes
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.generators import bear, first_stream, generate
from glports.cpu_reference.particles.pool import Pool, f32
from glports.cpu_reference.particles.scenes import NEWBORN, Params, effect_for_step
from glports.cpu_reference.particles.updaters import clear_acceleration, each_vector, update
from glports.cpu_reference.scene import Scene, State, ticks


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.effect, self.tick = scene.params, scene.name, scene.tick
        self.seed, self.born = int(scene.state["seed"]), int(scene.state["born"])
        self.capacity, self.alive = int(scene.fixed["capacity"]), len(scene.state["id"])
        room = self.capacity + 4  # for the updaters to run into
        self.pool = Pool(**{name: lanes.zeros(room, 4) for name in NEWBORN}, id=np.zeros(room, np.uint32))
        for name, field in self.living._asdict().items():
            field[:] = scene.state[name]

    @property
    def living(self) -> Pool:
        return self.pool.slots(0, self.alive)

    def step(self) -> None:
        self.run(effect_for_step(self.effect, self.params, self.tick, self.capacity))

    def run(self, effect: effects.Effect) -> None:
        for emitter in effect.emitters:
            self.emit(emitter)
        each_vector(clear_acceleration, self.living)
        self.apply(effect.updaters)
        self.tick += 1

    def apply(self, updaters: Iterable[object]) -> None:
        for updater in updaters:
            if (left := update(updater, self.living, f32(self.params.dt))) is not None:
                self.alive = left

    def emit(self, emitter: effects.Emitter) -> None:
        end = min(self.alive + int(self.params.dt * emitter.rate), self.capacity - 1)
        if end <= self.alive:
            return
        born = self.pool.slots(self.alive, end)
        bear(born, self.born)
        for place, generator in enumerate(emitter.generators):
            generate(generator, born, first_stream(self.seed, place))
        self.alive, self.born = end, self.born + len(born.id)

    def read(self) -> State:
        counters: State = {"seed": np.array(self.seed, np.uint32), "born": np.array(self.born, np.int64)}
        fields = {name: field.copy() for name, field in self.living._asdict().items()}
        return fields | counters | {"tick": ticks(self.tick)}
