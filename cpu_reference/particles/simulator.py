"""The particle system in float32. The port runs this: the article simulates on the CPU.

One array a field, with the living packed at the front, so an upload is one copy. To add a kind of
generator or updater, register it with `generate` or `update` here, and with their namesakes in twin.py.
"""

import math
from collections.abc import Iterable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.jit import helper, kernel
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.scenes import DRAWS, NEWBORN, Params, effect_for_step
from glports.cpu_reference.scene import Scene, State, ticks

f32 = np.float32  # a bare Python number would turn the arithmetic into float64


class Pool(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    colour: np.ndarray
    start_colour: np.ndarray
    end_colour: np.ndarray
    time: np.ndarray
    id: np.ndarray

    def slots(self, start: int, end: int) -> "Pool":
        return Pool(*(field[start:end] for field in self))


def floats(values: object) -> np.ndarray:
    return np.array(values, f32)


# Generators. `draws` holds DRAWS numbers from [0, 1) for each newborn.


@helper
def scramble(x: int) -> int:
    """Chris Wellons' lowbias32 hash."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        x &= 0xFFFFFFFF
        x = (x ^ x >> shift) * factor
    return x


@kernel
def random_draws(seed: int, ids: np.ndarray, first_stream: int) -> np.ndarray:
    """From the seed and the particle's id alone, so a saved state needs no generator state."""
    draws = np.empty((len(ids), DRAWS), f32)
    for k in range(DRAWS):
        stream = scramble(first_stream + k + scramble(seed))
        for i in range(len(ids)):
            draws[i, k] = f32(scramble(ids[i] + stream) >> 8) * f32(2.0**-24)
    return draws


def spread(least: object, greatest: object, draws: np.ndarray) -> np.ndarray:
    return floats(least) + (floats(greatest) - floats(least)) * draws


@singledispatch
def generate(generator: object, born: Pool, draws: np.ndarray) -> None:
    raise CannotRun(f"{generator!r} is not a generator that the simulator knows")


@generate.register
def box_position(g: effects.BoxPosition, born: Pool, draws: np.ndarray) -> None:
    centre, offset = floats(g.centre), floats(g.offset)
    born.position[:, :3] = spread(centre - offset, centre + offset, draws[:, :3])


@generate.register
def round_position(g: effects.RoundPosition, born: Pool, draws: np.ndarray) -> None:
    angle = f32(math.tau) * draws[:, 0]
    born.position[:, :3] = g.centre
    born.position[:, 0] += f32(g.radius_x) * np.sin(angle)
    born.position[:, 1] += f32(g.radius_y) * np.cos(angle)


@generate.register
def colours(g: effects.Colours, born: Pool, draws: np.ndarray) -> None:
    born.start_colour[:] = spread(g.start_min, g.start_max, draws[:, :4])
    born.end_colour[:] = spread(g.end_min, g.end_max, draws[:, 4:])


@generate.register
def box_velocity(g: effects.BoxVelocity, born: Pool, draws: np.ndarray) -> None:
    born.velocity[:, :3] = spread(g.least, g.greatest, draws[:, :3])


@generate.register
def sphere_velocity(g: effects.SphereVelocity, born: Pool, draws: np.ndarray) -> None:
    tilt, turn = spread(-math.pi, math.pi, draws[:, :2]).T
    speed = spread(g.least, g.greatest, draws[:, 2])
    born.velocity[:, 0] = speed * np.sin(tilt) * np.cos(turn)
    born.velocity[:, 1] = speed * np.sin(tilt) * np.sin(turn)
    born.velocity[:, 2] = speed * np.cos(tilt)


@generate.register
def velocity_from_position(g: effects.VelocityFromPosition, born: Pool, draws: np.ndarray) -> None:
    born.velocity[:, :3] = spread(g.least, g.greatest, draws[:, :1]) * (
        born.position[:, :3] - floats(g.origin)
    )


@generate.register
def life(g: effects.Life, born: Pool, draws: np.ndarray) -> None:
    seconds = spread(g.least, g.greatest, draws[:, 0])
    born.time[:] = np.column_stack([seconds, seconds, np.zeros_like(seconds), 1 / seconds])


# Updaters


@singledispatch
def update(updater: object, living: Pool, dt: np.float32) -> int | None:
    """An updater that kills returns how many are left."""
    raise CannotRun(f"{updater!r} is not an updater that the simulator knows")


@update.register
def euler(u: effects.Euler, living: Pool, dt: np.float32) -> None:
    integrate(living.position, living.velocity, living.acceleration, dt * floats(u.gravity), dt)


@kernel
def integrate(
    position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray, pull: np.ndarray, dt: np.float32
) -> None:
    for i in range(len(position)):
        for k in range(3):
            acceleration[i, k] += pull[k]
            velocity[i, k] += dt * acceleration[i, k]
            position[i, k] += dt * velocity[i, k]


@update.register
def floor(u: effects.Floor, living: Pool, dt: np.float32) -> None:
    rebound(living.position, living.velocity, living.acceleration, f32(u.height), 1 + f32(u.bounce))


@kernel
def rebound(
    position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray, height: np.float32, loss: np.float32
) -> None:
    for i in range(len(position)):
        if position[i, 1] < height:
            acceleration[i, 1] = max(acceleration[i, 1], f32(0))
            velocity[i, 1] -= loss * velocity[i, 1]


@update.register
def attractors(u: effects.Attractors, living: Pool, dt: np.float32) -> None:
    attract(living.position, living.acceleration, floats(u.points).reshape(-1, 4))


@kernel
def attract(position: np.ndarray, acceleration: np.ndarray, points: np.ndarray) -> None:
    for i in range(len(position)):
        for j in range(len(points)):
            way = points[j, 0] - position[i, 0], points[j, 1] - position[i, 1], points[j, 2] - position[i, 2]
            squared = way[0] * way[0] + way[1] * way[1] + way[2] * way[2]
            if squared > 0:
                for k in range(3):
                    acceleration[i, k] += way[k] * (points[j, 3] / squared)


@update.register
def colour_by_age(u: effects.ColourByAge, living: Pool, dt: np.float32) -> None:
    fade(living, 0)


@update.register
def colour_by_position(u: effects.ColourByPosition, living: Pool, dt: np.float32) -> None:
    tint(living.colour, living.position, floats(u.least), floats(u.greatest))
    fade(living, 3)


@update.register
def colour_by_velocity(u: effects.ColourByVelocity, living: Pool, dt: np.float32) -> None:
    tint(living.colour, living.velocity, floats(u.least), floats(u.greatest))
    fade(living, 3)


@kernel
def fade(p: Pool, first_channel: int) -> None:
    for i in range(len(p.id)):
        age = p.time[i, 2]
        for k in range(first_channel, 4):
            p.colour[i, k] = p.start_colour[i, k] * (f32(1) - age) + p.end_colour[i, k] * age


@kernel
def tint(colour: np.ndarray, source: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> None:
    for i in range(len(colour)):
        for k in range(3):
            colour[i, k] = (source[i, k] - least[k]) / (greatest[k] - least[k])


@update.register
def ageing(u: effects.Ageing, living: Pool, dt: np.float32) -> int:
    return age_and_kill(living, dt)


@kernel
def age_and_kill(p: Pool, dt: np.float32) -> int:
    alive, i = len(p.id), 0
    while i < alive:
        p.time[i, 0] -= dt
        p.time[i, 2] = f32(1) - p.time[i, 0] * p.time[i, 3]
        if p.time[i, 0] < 0:
            alive -= 1
            p.id[i] = p.id[alive]
            for field in (
                p.position,
                p.velocity,
                p.acceleration,
                p.colour,
                p.start_colour,
                p.end_colour,
                p.time,
            ):
                for k in range(4):
                    field[i, k] = field[alive, k]
        i += 1
    return alive


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.effect, self.tick = scene.params, scene.name, scene.tick
        self.seed, self.born = int(scene.state["seed"]), int(scene.state["born"])
        self.capacity, self.alive = int(scene.fixed["capacity"]), len(scene.state["id"])
        self.pool = Pool(
            **{name: np.zeros((self.capacity, 4), f32) for name in NEWBORN},
            id=np.zeros(self.capacity, np.uint32),
        )
        for name, field in self.living._asdict().items():
            field[:] = scene.state[name]

    @property
    def living(self) -> Pool:
        return self.pool.slots(0, self.alive)

    def step(self) -> None:
        effect = effect_for_step(self.effect, self.params, self.tick, self.capacity)
        for emitter in effect.emitters:
            self.emit(emitter)
        self.living.acceleration[:] = 0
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
        for name, value in NEWBORN.items():
            getattr(born, name)[:] = value
        born.id[:] = self.born + np.arange(len(born.id))
        for place, generator in enumerate(emitter.generators):
            generate(generator, born, random_draws(self.seed, born.id, place * DRAWS))
        self.alive, self.born = end, self.born + len(born.id)

    def read(self) -> State:
        counters: State = {"seed": np.array(self.seed, np.uint32), "born": np.array(self.born, np.int64)}
        fields = {name: field.copy() for name, field in self.living._asdict().items()}
        return fields | counters | {"tick": ticks(self.tick)}
