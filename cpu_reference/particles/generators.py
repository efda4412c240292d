"""The simulator's code for each generator of effects.py. Each has DRAWS random numbers for a newborn."""

import math
from functools import singledispatch

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper, inlined, lean_kernel
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.pool import Pool, f32, floats
from glports.cpu_reference.particles.scenes import DRAWS, NEWBORN, NO_SIZE


@helper
def scramble(x: int) -> int:
    """Chris Wellons' lowbias32 hash."""
    x &= 0xFFFFFFFF
    x = (x ^ x >> 16) * 0x7FEB352D & 0xFFFFFFFF
    x = (x ^ x >> 15) * 0x846CA68B & 0xFFFFFFFF
    return x ^ x >> 16


def first_stream(seed: int, place: int) -> int:
    """Of the generator at that place in its emitter."""
    return scramble(seed) + place * DRAWS


@inlined
def share(particle: int, key: int) -> np.float32:
    """From 0 up to 1."""
    return f32(np.int32(scramble(particle + key) >> 8)) * f32(2.0**-24)


@helper
def uniform(least: float, greatest: float, particle: int, stream: int) -> np.float32:
    """From the stream and the particle's id alone, so a saved state needs no generator state."""
    return f32(least) + (f32(greatest) - f32(least)) * share(particle, scramble(stream))


@lean_kernel
def in_box(field: np.ndarray, ids: np.ndarray, least: np.ndarray, greatest: np.ndarray, stream: int) -> None:
    """As `uniform` for each component. The hashes go into a row first, so that LLVM uses vectors for them."""
    drawn = lanes.on_stack()
    for start in range(0, len(ids), drawn.size):
        ours = ids[start : start + drawn.size]
        rows = field[start:]
        for k in range(len(least)):
            low = f32(least[k])
            span = f32(greatest[k]) - low
            key = scramble(stream + k)
            for i in range(len(ours)):
                drawn.flat[i] = low + span * share(ours[i], key)
            for i in range(len(ours)):
                rows[i, k] = drawn.flat[i]


@singledispatch
def generate(generator: object, born: Pool, stream: int) -> None:
    raise CannotRun(f"{generator!r} is not a generator that the simulator knows")


def is_stock(generator: object) -> bool:
    return generate.dispatch(type(generator)).__module__ == __name__


@generate.register
def box_position(g: effects.BoxPosition, born: Pool, stream: int) -> None:
    centre, offset = floats(g.centre), floats(g.offset)
    in_box(born.position, born.id, centre - offset, centre + offset, stream)


@generate.register
def round_position(g: effects.RoundPosition, born: Pool, stream: int) -> None:
    on_ring(born, floats(g.centre), f32(g.radius_x), f32(g.radius_y), stream)


@lean_kernel
def on_ring(p: Pool, centre: np.ndarray, radius_x: np.float32, radius_y: np.float32, stream: int) -> None:
    for i in range(len(p.id)):
        angle = uniform(0, math.tau, p.id[i], stream)
        p.position[i, 0] = centre[0] + radius_x * np.sin(angle)
        p.position[i, 1] = centre[1] + radius_y * np.cos(angle)
        p.position[i, 2] = centre[2]


@generate.register
def colours(g: effects.Colours, born: Pool, stream: int) -> None:
    in_box(born.start_colour, born.id, floats(g.start_min, 4), floats(g.start_max, 4), stream)
    in_box(born.end_colour, born.id, floats(g.end_min, 4), floats(g.end_max, 4), stream + 4)


@generate.register
def box_velocity(g: effects.BoxVelocity, born: Pool, stream: int) -> None:
    in_box(born.velocity, born.id, floats(g.least), floats(g.greatest), stream)


@generate.register
def sphere_velocity(g: effects.SphereVelocity, born: Pool, stream: int) -> None:
    (by_two_angles if g.crowds_poles else on_sphere)(born, float(g.least), float(g.greatest), stream)


@lean_kernel
def on_sphere(p: Pool, least: float, greatest: float, stream: int) -> None:
    for i in range(len(p.id)):
        down = uniform(0, 1, p.id[i], stream)
        turn = uniform(-math.pi, math.pi, p.id[i], stream + 1)
        speed = uniform(least, greatest, p.id[i], stream + 2)
        across = speed * f32(2) * np.sqrt(down * (f32(1) - down))
        p.velocity[i, 0] = across * np.cos(turn)
        p.velocity[i, 1] = across * np.sin(turn)
        p.velocity[i, 2] = speed * (f32(1) - f32(2) * down)


@lean_kernel
def by_two_angles(p: Pool, least: float, greatest: float, stream: int) -> None:
    for i in range(len(p.id)):
        tilt = uniform(-math.pi, math.pi, p.id[i], stream)
        turn = uniform(-math.pi, math.pi, p.id[i], stream + 1)
        speed = uniform(least, greatest, p.id[i], stream + 2)
        p.velocity[i, 0] = speed * np.sin(tilt) * np.cos(turn)
        p.velocity[i, 1] = speed * np.sin(tilt) * np.sin(turn)
        p.velocity[i, 2] = speed * np.cos(tilt)


@generate.register
def velocity_from_position(g: effects.VelocityFromPosition, born: Pool, stream: int) -> None:
    outwards(born, floats(g.origin), float(g.least), float(g.greatest), stream)


@lean_kernel
def outwards(p: Pool, origin: np.ndarray, least: float, greatest: float, stream: int) -> None:
    for i in range(len(p.id)):
        scale = uniform(least, greatest, p.id[i], stream)
        for k in range(3):
            p.velocity[i, k] = scale * (p.position[i, k] - origin[k])


@generate.register
def life(g: effects.Life, born: Pool, stream: int) -> None:
    lifetimes(born, float(g.least), float(g.greatest), stream)


@lean_kernel
def lifetimes(p: Pool, least: float, greatest: float, stream: int) -> None:
    for i in range(len(p.id)):
        seconds = uniform(least, greatest, p.id[i], stream)
        p.time[i, 0] = p.time[i, 1] = seconds
        p.time[i, 2] = 0
        p.time[i, 3] = f32(1) / seconds


@generate.register
def size(g: effects.Size, born: Pool, stream: int) -> None:
    born.size[:, :2] = floats(g, 2)


BLANK = np.array([(NEWBORN | {"size": (NO_SIZE,) * 4})[name] for name in Pool._fields[:-1]], f32)


@lean_kernel
def set_defaults(p: Pool, first_id: int) -> None:
    """What a newborn holds before its generators run."""
    for n, field in enumerate(p[:-1]):
        for i in range(len(field)):
            for k in range(4):
                field[i, k] = BLANK[n, k]
    for i in range(len(p.id)):
        p.id[i] = first_id + i  # wraps at 2^32
