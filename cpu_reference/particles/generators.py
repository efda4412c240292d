"""The simulator's code for each generator of effects.py. `draws` holds DRAWS numbers for each newborn."""

import math
from functools import singledispatch

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.jit import helper, kernel
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.pool import Pool, f32, floats
from glports.cpu_reference.particles.scenes import DRAWS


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
