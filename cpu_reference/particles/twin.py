"""The particle system's step in bounded numbers: the judge of ports/particles.py and of simulator.py.

Each generator and updater is a rule for one particle. The bounds that one leaves are the next one's input.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    cos,
    dot,
    exp,
    helper,
    less,
    maximum,
    mix,
    num,
    outcomes,
    sin,
    sqrt,
    total,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded import floor as round_down
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation, exact_bounds
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.inputs import effect_for_step
from glports.cpu_reference.particles.scenes import DRAWS, NEWBORN, NO_SIZE, Params
from glports.cpu_reference.particles.turbulence import Wave
from glports.cpu_reference.scene import Scene, State, ticks

Rows = np.ndarray  # BOUNDED, (rows, 4)


@dataclass
class Particles:
    """One row a particle, in slot order, and a further row for each other outcome that is still open."""

    fields: dict[str, Rows]
    slot: np.ndarray  # of each row
    ids: np.ndarray  # of each slot

    def apply(self, rule: Callable[..., Any], writes: Mapping[str, int], *arguments: Any) -> None:
        """Run a rule on every row. It gives the first few components of the fields in `writes`."""
        result = outcomes(rule, len(self.slot), writes, *arguments)
        self.keep(result.element)
        for name, width in writes.items():
            self.fields[name][:, :width] = result.bounded[name]

    def keep(self, rows: np.ndarray) -> None:
        self.fields = {name: np.take(field, rows, axis=0) for name, field in self.fields.items()}
        self.slot = self.slot[rows]

    def rearrange(self, order: np.ndarray) -> None:
        """Slot n gets the particle of slot order[n]. Those not named are gone."""
        new_slot = np.full(len(self.ids), -1)
        new_slot[order] = np.arange(len(order))
        self.slot = new_slot[self.slot]
        self.ids = self.ids[order]
        self.keep(np.flatnonzero(self.slot >= 0))

    def extend(self, born: "Particles") -> None:
        self.fields = {
            name: np.concatenate([field, born.fields[name]]) for name, field in self.fields.items()
        }
        self.slot = np.concatenate([self.slot, born.slot + len(self.ids)])
        self.ids = np.concatenate([self.ids, born.ids])


def constants(part: Any) -> list[np.ndarray]:
    return [np.array(value, np.float64, ndmin=1) for value in part]


# Generators. `u` holds each newborn's random numbers.


def hashed(x: np.ndarray) -> np.ndarray:
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def uniforms(seed: np.ndarray, ids: np.ndarray, place: int) -> np.ndarray:
    streams = hashed(hashed(seed.reshape(1)) + np.arange(place * DRAWS, (place + 1) * DRAWS, dtype=np.uint32))
    return (hashed(ids[:, None] + streams) >> 8) / 2**24


def in_box(i: int, branch: Branch, u: np.ndarray, centre: np.ndarray, offset: np.ndarray) -> Vec:
    return mix(vec3(centre) - vec3(offset), vec3(centre) + vec3(offset), vec3(u[i]))


def on_ring(i: int, branch: Branch, u: np.ndarray, centre: np.ndarray, rx: np.ndarray, ry: np.ndarray) -> Vec:
    angle = math.tau * num(u[i, 0])
    return vec3(centre) + vec(rx[0] * sin(angle), ry[0] * cos(angle), 0.0)


def any_colour(
    i: int, branch: Branch, u: np.ndarray, least: np.ndarray, greatest: np.ndarray
) -> tuple[Vec, Num]:
    return mix(vec3(least), vec3(greatest), vec3(u[i])), mix(least[3], greatest[3], u[i, 3])


def any_vector(i: int, branch: Branch, u: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> Vec:
    return mix(vec3(least), vec3(greatest), vec3(u[i]))


def any_direction(i: int, branch: Branch, u: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> Vec:
    down = num(u[i, 0])
    across = 2.0 * sqrt(down * (1.0 - down))
    turn = mix(-math.pi, math.pi, u[i, 1])
    return mix(least[0], greatest[0], u[i, 2]) * vec(across * cos(turn), across * sin(turn), 1.0 - 2.0 * down)


def any_two_angles(i: int, branch: Branch, u: np.ndarray, least: np.ndarray, greatest: np.ndarray) -> Vec:
    tilt = mix(-math.pi, math.pi, u[i, 0])
    turn = mix(-math.pi, math.pi, u[i, 1])
    return mix(least[0], greatest[0], u[i, 2]) * vec(sin(tilt) * cos(turn), sin(tilt) * sin(turn), cos(tilt))


def outwards(
    i: int,
    branch: Branch,
    u: np.ndarray,
    position: Rows,
    origin: np.ndarray,
    least: np.ndarray,
    greatest: np.ndarray,
) -> Vec:
    return mix(least[0], greatest[0], u[i, 0]) * (vec3(position[i]) - vec3(origin))


def any_life(
    i: int, branch: Branch, u: np.ndarray, least: np.ndarray, greatest: np.ndarray
) -> tuple[Num, ...]:
    life = mix(least[0], greatest[0], u[i, 0])
    return life, life, num(0.0), 1.0 / life


@singledispatch
def generate(generator: object, born: Particles, u: np.ndarray) -> None:
    raise CannotRun(f"{generator!r} has no twin, so an effect that uses it cannot be checked")


@generate.register
def box_position(g: effects.BoxPosition, born: Particles, u: np.ndarray) -> None:
    born.apply(in_box, {"position": 3}, u, *constants(g))


@generate.register
def round_position(g: effects.RoundPosition, born: Particles, u: np.ndarray) -> None:
    born.apply(on_ring, {"position": 3}, u, *constants(g))


@generate.register
def colours(g: effects.Colours, born: Particles, u: np.ndarray) -> None:
    born.apply(any_colour, {"start_colour": 4}, u[:, :4].copy(), *constants(g[:2]))
    born.apply(any_colour, {"end_colour": 4}, u[:, 4:].copy(), *constants(g[2:]))


@generate.register
def box_velocity(g: effects.BoxVelocity, born: Particles, u: np.ndarray) -> None:
    born.apply(any_vector, {"velocity": 3}, u, *constants(g))


@generate.register
def sphere_velocity(g: effects.SphereVelocity, born: Particles, u: np.ndarray) -> None:
    born.apply(any_two_angles if g.crowds_poles else any_direction, {"velocity": 3}, u, *constants(g[:2]))


@generate.register
def velocity_from_position(g: effects.VelocityFromPosition, born: Particles, u: np.ndarray) -> None:
    born.apply(outwards, {"velocity": 3}, u, born.fields["position"], *constants(g))


@generate.register
def life(g: effects.Life, born: Particles, u: np.ndarray) -> None:
    born.apply(any_life, {"time": 4}, u, *constants(g))


@generate.register
def size(g: effects.Size, born: Particles, u: np.ndarray) -> None:
    if "size" in born.fields:  # a port refuses the effect if not
        born.fields["size"][:] = exact_bounds(np.array(g, np.float32))


# Updaters


def moved(
    i: int,
    branch: Branch,
    position: Rows,
    velocity: Rows,
    acceleration: Rows,
    gravity: np.ndarray,
    scale: float,
    dt: float,
) -> tuple[Vec, Vec, Vec]:
    a = vec3(acceleration[i]) + scale * vec3(gravity)
    v = vec3(velocity[i]) + dt * a
    return vec3(position[i]) + dt * v, v, a


def bounced(
    i: int, branch: Branch, position: Rows, velocity: Rows, height: float, bounce: float
) -> tuple[Vec, Vec]:
    p, v = vec3(position[i]), vec3(velocity[i])
    if less(p.y, height, branch):
        p = vec(p.x, height, p.z)
        if less(v.y, 0.0, branch):
            v = vec(v.x, -bounce * v.y, v.z)
    return p, v


def slowed(i: int, branch: Branch, velocity: Rows, rate: float, dt: float) -> Vec:
    return vec3(velocity[i]) * exp(-num(rate) * dt)


def carried(
    i: int,
    branch: Branch,
    position: Rows,
    wave_vector: np.ndarray,
    phase: np.ndarray,
    velocity: np.ndarray,
    dt: float,
) -> Vec:
    p = vec3(position[i])
    return p + dt * vec3(velocity) * cos(dot(vec3(wave_vector), p) + phase[0])


def trapped(
    i: int, branch: Branch, position: Rows, velocity: Rows, acceleration: Rows, height: float, bounce: float
) -> tuple[Vec, Vec]:
    v, a = vec3(velocity[i]), vec3(acceleration[i])
    if less(position[i, 1], height, branch):
        return vec(v.x, v.y - (1.0 + num(bounce)) * v.y, v.z), vec(a.x, maximum(a.y, 0.0), a.z)
    return v, a


def attracted(i: int, branch: Branch, position: Rows, acceleration: Rows, points: np.ndarray) -> Vec:
    a = vector_sum() + vec3(acceleration[i])
    for point in points:
        way = vec3(point) - vec3(position[i])
        if less(0.0, dot(way, way), branch):
            a += way * (point[3] / dot(way, way))
    return total(a)


def faded(i: int, branch: Branch, start: Rows, end: Rows, time: Rows) -> tuple[Vec, Num]:
    return mix(vec3(start[i]), vec3(end[i]), time[i, 2]), mix(start[i, 3], end[i, 3], time[i, 2])


def placed(i: int, branch: Branch, source: Rows, least: np.ndarray, greatest: np.ndarray) -> Vec:
    return (vec3(source[i]) - vec3(least)) / (vec3(greatest) - vec3(least))


def aged(i: int, branch: Branch, time: Rows, dt: float) -> tuple[Vec, Num]:
    left = num(time[i, 0]) - dt
    return vec(left, time[i, 1], 1.0 - left * num(time[i, 3])), num(less(left, 0.0, branch))


@singledispatch
def update(updater: object, living: Particles, dt: float) -> None:
    raise CannotRun(f"{updater!r} has no twin, so an effect that uses it cannot be checked")


@update.register
def euler(u: effects.Euler, living: Particles, dt: float) -> None:
    writes = {"position": 3, "velocity": 3, "acceleration": 3}
    reads = (living.fields[name] for name in writes)
    living.apply(moved, writes, *reads, np.array(u.gravity, np.float64), dt if u.scales_twice else 1.0, dt)


@update.register
def floor(u: effects.Floor, living: Particles, dt: float) -> None:
    position, velocity, acceleration = (
        living.fields[name] for name in ("position", "velocity", "acceleration")
    )
    numbers = float(u.height), float(u.bounce)
    if u.traps:
        living.apply(trapped, {"velocity": 3, "acceleration": 3}, position, velocity, acceleration, *numbers)
    else:
        living.apply(bounced, {"position": 3, "velocity": 3}, position, velocity, *numbers)


@update.register
def drag(u: effects.Drag, living: Particles, dt: float) -> None:
    living.apply(slowed, {"velocity": 3}, living.fields["velocity"], float(u.rate), dt)


@update.register
def wave(u: Wave, living: Particles, dt: float) -> None:
    living.apply(carried, {"position": 3}, living.fields["position"], *constants(u), dt)


@update.register
def attractors(u: effects.Attractors, living: Particles, dt: float) -> None:
    points = np.array(u.points, np.float64).reshape(-1, 4)
    living.apply(
        attracted, {"acceleration": 3}, living.fields["position"], living.fields["acceleration"], points
    )


@update.register
def colour_by_age(u: effects.ColourByAge, living: Particles, dt: float) -> None:
    living.apply(
        faded, {"colour": 4}, *(living.fields[name] for name in ("start_colour", "end_colour", "time"))
    )


@update.register
def colour_by_position(u: effects.ColourByPosition, living: Particles, dt: float) -> None:
    update(effects.ColourByAge(), living, dt)  # for alpha
    living.apply(placed, {"colour": 3}, living.fields["position"], *constants(u))


@update.register
def colour_by_velocity(u: effects.ColourByVelocity, living: Particles, dt: float) -> None:
    update(effects.ColourByAge(), living, dt)  # for alpha
    living.apply(placed, {"colour": 3}, living.fields["velocity"], *constants(u))


def older(living: Particles, dt: float) -> tuple[Rows, np.ndarray]:
    """Each row's time after this step, and whether each slot's particle dies."""
    result = outcomes(aged, len(living.slot), {"time": 3, "dies": 1}, living.fields["time"], dt)
    if len(result.element) > len(living.slot):
        # Only a newborn's life carries a radius. Its death moves others, so one row cannot fork on it.
        raise CannotRun("a newborn's life is within rounding of dt, so it cannot be judged; try another seed")
    dies = np.zeros(len(living.ids), bool)
    dies[living.slot] = result.bounded["dies"]["value"][:, 0] == 1
    return result.bounded["time"], dies


@update.register
def ageing(u: effects.Ageing, living: Particles, dt: float) -> None:
    time, dies = older(living, dt)
    # Walking up the slots, each death pulls in the last particle. The article's walk then steps over it.
    order = list(range(len(dies)))
    for slot in np.flatnonzero(dies):
        while slot < len(order) and dies[order[slot]]:
            order[slot] = order[-1]
            order.pop()
            if u.skips_moved:
                break
    ages = np.isin(living.slot, [slot for new, slot in enumerate(order) if new == slot or not u.skips_moved])
    living.fields["time"][ages, :3] = time[ages]
    living.rearrange(np.array(order, np.int64))


SIZED_NEWBORN = NEWBORN | {"size": (NO_SIZE, NO_SIZE)}


def particles_of(fields: Mapping[str, np.ndarray], ids: np.ndarray) -> Particles:
    bounded = {name: exact_bounds(fields[name]) for name in SIZED_NEWBORN if name in fields}
    return Particles(bounded, np.arange(len(ids)), ids)


def advance(
    effect: effects.Effect, living: Particles, room: int, seed: np.ndarray, born: int, dt: float
) -> int:
    """One step of a lowered effect, with room for so many births. Returns the new count of births.

    It also leaves the field `start`: where each particle was before the updaters.
    """
    for emitter in effect.emitters:
        births = max(min(math.floor(dt * emitter.rate), room), 0)
        ids = np.arange(born, born + births).astype(np.uint32)
        newborn = particles_of(
            {name: np.tile(SIZED_NEWBORN[name], (births, 1)) for name in living.fields}, ids
        )
        for place, generator in enumerate(emitter.generators):
            generate(generator, newborn, uniforms(seed, ids, place)[newborn.slot])
        living.extend(newborn)
        born = born + births
        room = room - births

    living.fields["acceleration"] = np.zeros_like(living.fields["acceleration"])
    living.fields["start"] = living.fields["position"].copy()
    for updater in effect.updaters:
        update(updater, living, dt)
    return born


def expect(scene: Scene[Params]) -> Expectation:
    s = scene.state
    capacity = int(scene.fixed["capacity"])
    effect = effect_for_step(scene.name, scene.params, scene.tick, capacity)
    living = particles_of(s, s["id"])
    born = advance(effect, living, capacity - 1 - len(s["id"]), s["seed"], int(s["born"]), scene.params.dt)
    counters = {"seed": s["seed"], "born": np.array(born), "tick": ticks(scene.tick + 1)}
    del living.fields["start"]
    return Expectation(living.slot, living.fields).exactly(id=living.ids, **counters)


def to_bytes(i: int, branch: Branch, colours: np.ndarray) -> tuple[Num, ...]:
    return (
        byte(colours[i, 0], branch),
        byte(colours[i, 1], branch),
        byte(colours[i, 2], branch),
        byte(colours[i, 3], branch),
    )


@helper
def byte(channel: float, branch: Branch) -> Num:
    return round_down(clamp(channel, 0.0, 1.0) * 255.0 + 0.5, branch)


def packed(before: Scene[Params], after: State, got: State) -> Expectation:
    """The `persistent` variant's colours, a byte a channel."""
    return outcomes(to_bytes, len(after["colour"]), {"colour": 4}, after["colour"])


BYPRODUCTS = {"packed": packed}
