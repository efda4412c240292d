"""The parts that a particle effect is composed of. They only describe; they compute nothing.

Each part has its float32 code in generators.py or updaters.py, and its bounded one in twin.py, so any
effect put together from them runs and is checked. U(a, b) is uniform, drawn afresh for each component.

The article has five slips that change the motion. Each is a switch that is off unless an effect asks for it,
and `with_slips` turns them all on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
    """A speed of U(least, greatest), with every direction as likely as any other"""

    least: float
    greatest: float
    crowds_poles: bool = False  # the article takes two angles of U(-pi, pi), which favours the z axis


class VelocityFromPosition(NamedTuple):
    """velocity = U(least, greatest) (position - origin), with one draw for all components"""

    origin: Vec3
    least: float
    greatest: float


class Life(NamedTuple):
    """Seconds to live: U(least, greatest)"""

    least: float
    greatest: float


class Size(NamedTuple):
    """The side of its sprite in the world's units: mix(start, end, age)

    It may also stand among the updaters, and is then for the newborn of every emitter that has none.
    """

    start: float
    end: float


# Updaters: each changes every living particle, once a step.


class Euler(NamedTuple):
    """acceleration += gravity; velocity += dt acceleration; position += dt velocity"""

    gravity: Vec3 = (0.0, 0.0, 0.0)
    scales_twice: bool = False  # the article adds dt gravity, so at 60 steps a second -15 acts as -0.25


class Floor(NamedTuple):
    """What is below `height` is lifted to it. If it is falling, it rises at `bounce` times that speed."""

    height: float = 0.0
    bounce: float = 0.5
    traps: bool = False  # the article lifts nothing out, and turns a rising particle back down


class Drag(NamedTuple):
    """velocity *= exp(-rate dt)"""

    rate: float


class Turbulence(NamedTuple):
    """Particles are carried by swirling air, which neither gathers nor thins them. Velocities do not change.

    `strength` is the air's root-mean-square speed, and `scale` is the width of its largest eddies.
    """

    strength: float
    scale: float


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
    """Counts down each life, and removes the dead. The last living particle takes a dead one's slot."""

    skips_moved: bool = False  # in the article, the one that has moved neither ages nor dies in that step


AgeingAtOnce = Ageing  # copies of ports/particles_gpu.py know it by this name


class Burst(NamedTuple):
    """So many births at once, when the effect's clock reads `at`, and then `every` so many seconds."""

    births: int
    at: float = 0.0
    every: float = 0.0  # 0 is never again


class Emitter(NamedTuple):
    """`rate` births a second, and those of its bursts. A fraction of a birth is carried to the next step."""

    rate: float
    generators: Sequence[object]
    bursts: Sequence[Burst] = ()
    drops_fraction: bool = False  # the article emits floor(dt * rate), so a rate under 1 / dt emits none


class Effect(NamedTuple):
    """One step: each emitter in turn, then all accelerations are zeroed, then each updater in turn."""

    emitters: Sequence[Emitter]
    updaters: Sequence[object]


SLIPS: dict[type, str] = {
    Emitter: "drops_fraction",
    SphereVelocity: "crowds_poles",
    Euler: "scales_twice",
    Floor: "traps",
    Ageing: "skips_moved",
}


def with_slips(effect: Effect) -> Effect:
    """The effect as the article's code would run it."""

    def slipping(part: Any) -> Any:
        return part._replace(**{SLIPS[type(part)]: True}) if type(part) in SLIPS else part

    emitters = [
        slipping(each._replace(generators=[*map(slipping, each.generators)])) for each in effect.emitters
    ]
    return Effect(emitters, [*map(slipping, effect.updaters)])


def parts_of(effect: Effect) -> list[object]:
    """All of its generators and updaters."""
    return [*(each for emitter in effect.emitters for each in emitter.generators), *effect.updaters]
