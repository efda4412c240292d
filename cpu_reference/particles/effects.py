"""The parts that a particle effect is composed of. They only describe; they compute nothing.

Each part has its float32 code in generators.py or updaters.py, and its bounded one in twin.py, so any
effect put together from them runs and is checked. U(a, b) is uniform, drawn afresh for each component.
"""

from collections.abc import Sequence
from typing import NamedTuple

from glports.cpu_reference.scene import Vec3, Vec4

# Generators: each sets some fields of newborn particles.


class BoxPosition(NamedTuple):
    """position = U(centre - offset, centre + offset)"""

    centre: Vec3
    offset: Vec3 = (0.0, 0.0, 0.0)


class RoundPosition(NamedTuple):
    """position = centre + (radius_x sin a, radius_y cos a, 0), with a = U(0, 2 pi)"""

    centre: Vec3
    radius_x: float
    radius_y: float


class Colours(NamedTuple):
    """start_colour = U(start_min, start_max); end_colour = U(end_min, end_max)"""

    start_min: Vec4
    start_max: Vec4
    end_min: Vec4
    end_max: Vec4


class BoxVelocity(NamedTuple):
    """velocity = U(least, greatest)"""

    least: Vec3
    greatest: Vec3


class SphereVelocity(NamedTuple):
    """A speed of U(least, greatest), aimed by two angles of U(-pi, pi), which crowds the poles of z."""

    least: float
    greatest: float


class VelocityFromPosition(NamedTuple):
    """velocity = U(least, greatest) (position - origin), with one draw for all components"""

    origin: Vec3
    least: float
    greatest: float


class Life(NamedTuple):
    """Seconds to live: U(least, greatest)"""

    least: float
    greatest: float


# Updaters: each changes every living particle, once a step.


class Euler(NamedTuple):
    """acceleration += dt gravity; velocity += dt acceleration; position += dt velocity

    So gravity is scaled by dt twice, as in the original: at 60 steps a second, -15 acts as -0.25.
    """

    gravity: Vec3 = (0.0, 0.0, 0.0)


class Floor(NamedTuple):
    """Below `height`, the vertical velocity is reversed and scaled by `bounce`. Nothing is lifted out."""

    height: float = 0.0
    bounce: float = 0.5


class Attractors(NamedTuple):
    """For each (x, y, z, strength), with d the way to it: acceleration += strength d / (d . d)"""

    points: Sequence[Vec4]


class ColourByAge(NamedTuple):
    """colour = mix(start_colour, end_colour, age)"""


class ColourByPosition(NamedTuple):
    """Red, green and blue are the position's place between two corners; alpha goes by age."""

    least: Vec3 = (0.0, 0.0, 0.0)
    greatest: Vec3 = (1.0, 1.0, 1.0)


class ColourByVelocity(NamedTuple):
    """Red, green and blue are the velocity's place between two corners; alpha goes by age."""

    least: Vec3 = (0.0, 0.0, 0.0)
    greatest: Vec3 = (1.0, 1.0, 1.0)


class Ageing(NamedTuple):
    """Counts down each life. A dead particle's slot is given to the last living one, which, as in the
    original, then neither ages nor dies in this step."""


class AgeingAtOnce(NamedTuple):
    """Counts down every life, and removes all the dead. The order of the rest is free."""


class Emitter(NamedTuple):
    """Emits floor(dt * rate) particles a step. The fraction is lost, so a rate under 1 / dt emits none."""

    rate: float
    generators: Sequence[object]


class Effect(NamedTuple):
    """One step: each emitter in turn, then all accelerations are zeroed, then each updater in turn."""

    emitters: Sequence[Emitter]
    updaters: Sequence[object]
