"""The particle system in float32. The port runs this: the article simulates on the CPU.

To add a kind of generator or updater, register it with `generate` in generators.py or with `update` in
updaters.py, and with their namesakes in twin.py.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.generators import first_stream, generate, is_stock, set_defaults
from glports.cpu_reference.particles.inputs import effect_for_step
from glports.cpu_reference.particles.pool import Pool, f32
from glports.cpu_reference.particles.scenes import Params, require_no_sizes
from glports.cpu_reference.particles.updaters import ClearAcceleration, in_one_pass, stock, update
from glports.cpu_reference.scene import Scene, State, ticks

BIRTH_COST = 15  # nanoseconds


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
        self.pool = Pool(
            **{name: lanes.zeros(room, 4) for name in Pool._fields[:-1]}, id=np.zeros(room, np.uint32)
        )
        self.has_sizes = "size" in scene.state
        for name, field in self.fields.items():
            field[:] = scene.state[name]

    @property
    def living(self) -> Pool:
        return self.pool.slots(0, self.alive)

    @property
    def fields(self) -> State:
        """Those of the living that belong to the state. They are views, and not copies."""
        fields = self.living._asdict()
        size = fields.pop("size")
        return fields | {"size": size[:, :2]} if self.has_sizes else fields

    def step(self) -> None:
        self.run(effect_for_step(self.effect, self.params, self.tick, self.capacity))

    def run(self, effect: effects.Effect) -> None:
        """One step, of an effect that inputs.py has lowered."""
        self.emit_all(effect)
        self.update_all(effect)

    def emit_all(self, effect: effects.Effect) -> None:
        if not self.has_sizes:
            require_no_sizes(effect)
        for emitter in effect.emitters:
            self.emit(emitter)

    def update_all(self, effect: effects.Effect) -> None:
        self.apply([ClearAcceleration(), *effect.updaters])
        self.tick += 1

    def apply(self, updaters: Iterable[object]) -> None:
        dt = f32(self.params.dt)
        for are_stock, group in groupby(updaters, lambda each: update.dispatch(type(each)) is stock):
            if are_stock:
                self.alive = in_one_pass(group, self.living, dt)
                continue
            for updater in group:
                if (left := update(updater, self.living, dt)) is not None:
                    self.alive = left

    def emit(self, emitter: effects.Emitter) -> None:
        end = min(self.alive + int(self.params.dt * emitter.rate), self.capacity - 1)
        if end <= self.alive:
            return
        count = end - self.alive
        if all(map(is_stock, emitter.generators)):
            in_parallel(self.bear, count, BIRTH_COST, emitter)
        else:  # someone's own generator may expect to see all the newborn at once
            self.bear(0, count, emitter)
        self.alive = end
        self.born = self.born + count

    def bear(self, first: int, end: int, emitter: effects.Emitter) -> None:
        """Fill those of the slots that follow the living."""
        born = self.pool.slots(self.alive + first, self.alive + end)
        set_defaults(born, self.born + first)
        for place, generator in enumerate(emitter.generators):
            generate(generator, born, first_stream(self.seed, place))

    def read(self) -> State:
        counters: State = {"seed": np.array(self.seed, np.uint32), "born": np.array(self.born, np.int64)}
        fields = {name: field.copy() for name, field in self.fields.items()}
        return fields | counters | {"tick": ticks(self.tick)}
