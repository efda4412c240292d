"""The particle system in float32. The port runs this: the article simulates on the CPU.

To add a kind of generator or updater, register it with `generate` in generators.py or with `update` in
updaters.py, and with their namesakes in twin.py.
"""

from collections.abc import Iterable

import numpy as np

from glports.cpu_reference import lanes
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.generators import first_stream, generate, set_defaults
from glports.cpu_reference.particles.inputs import effect_for_step
from glports.cpu_reference.particles.pool import Pool, f32
from glports.cpu_reference.particles.scenes import NEWBORN, Params
from glports.cpu_reference.particles.updaters import clear_acceleration, each_vector, update
from glports.cpu_reference.scene import Scene, State, ticks


class Simulator:
    """The article's particle system: a pool, and the effect that fills and updates it."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.effect = scene.name
        self.tick = scene.tick
        self.seed = int(scene.state["seed"])
        self.born = int(scene.state["born"])
        self.capacity = int(scene.fixed["capacity"])
        self.alive = len(scene.state["id"])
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
        set_defaults(born, self.born)
        for place, generator in enumerate(emitter.generators):
            generate(generator, born, first_stream(self.seed, place))
        self.alive = end
        self.born = self.born + len(born.id)

    def read(self) -> State:
        counters: State = {"seed": np.array(self.seed, np.uint32), "born": np.array(self.born, np.int64)}
        fields = {name: field.copy() for name, field in self.living._asdict().items()}
        return fields | counters | {"tick": ticks(self.tick)}
