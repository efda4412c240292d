"""The effects of ports/smoke.py, in metres and seconds. None has any of the article's slips."""

from collections.abc import Mapping
from math import cos, sin, sqrt

import numpy as np

from glports.cpu_reference.particles.effects import (
    Ageing,
    BoxPosition,
    BoxVelocity,
    Burst,
    ColourByAge,
    Colours,
    Drag,
    Effect,
    Emitter,
    Euler,
    Floor,
    Life,
    Size,
    SphereVelocity,
    Turbulence,
    VelocityFromPosition,
)
from glports.cpu_reference.particles.scenes import (
    Choreography,
    Params,
    choreography_named,
    colours,
    rate,
)
from glports.cpu_reference.particles.turbulence import GOLDEN_ANGLE


def campfire(p: Params, t: float, count: int) -> Effect:
    """Flames, the smoke that they turn into, and embers, all in one rising wind."""
    # A colour far above 1 with little alpha gives much light and hides almost nothing. That is a flame.
    flames = [
        BoxPosition((0.0, 0.14, 0.0), (0.19, 0.06, 0.19)),
        VelocityFromPosition((0.0, 1.2, 0.0), -1.1, -0.4),  # towards a point above the fire
        Colours((9.0, 2.8, 0.3, 0.04), (14.0, 6.8, 1.3, 0.08), (4.0, 0.3, 0.0, 0.03), (6.0, 0.9, 0.0, 0.06)),
        Size(0.3, 0.03),
        Life(0.45, 1.0),
    ]
    smoke = [
        BoxPosition((0.03, 0.8, 0.0), (0.1, 0.15, 0.1)),
        BoxVelocity((-0.1, 0.4, -0.1), (0.1, 0.8, 0.1)),
        Colours(
            (0.4, 0.24, 0.15, 0.12), (0.42, 0.27, 0.18, 0.3), (0.2, 0.26, 0.36, 0.0), (0.22, 0.28, 0.38, 0.0)
        ),
        Size(0.1, 0.85),
        Life(2.2, 3.6),
    ]
    embers = [
        BoxPosition((0.0, 0.3, 0.0), (0.2, 0.1, 0.2)),
        BoxVelocity((-0.7, 0.3, -0.7), (0.7, 1.9, 0.7)),
        Colours((5.0, 1.8, 0.2, 1.0), (8.0, 4.0, 0.6, 1.0), (2.0, 0.1, 0.0, 0.0), (3.0, 0.4, 0.0, 0.3)),
        Size(0.026, 0.01),
        Life(0.8, 2.6),
    ]
    births = rate(p, count)
    crackle = Burst(count // 40, at=0.7, every=1.3)
    emitters = [Emitter(births, flames), Emitter(births / 8, smoke), Emitter(births / 20, embers, [crackle])]
    return Effect(
        emitters, [Ageing(), ColourByAge(), Drag(1.1), Euler((0.22, p.gravity, 0.0)), Turbulence(0.3, 0.5)]
    )


SHELL_EVERY, CLIMB, RAYS = 0.55, 1.1, 70  # seconds, seconds, and rays of a shell
SHELL_COLOURS = (1.0, 0.5, 0.12), (0.2, 0.45, 1.0), (1.0, 0.1, 0.22), (0.25, 1.0, 0.35), (0.75, 0.25, 1.0)


def fireworks(p: Params, t: float, count: int) -> Effect:
    """Rockets that burst into rays, which slow down and droop."""
    emitters = []
    for shell in range(max(int((t - p.dt) / SHELL_EVERY), 0), int((t + CLIMB) / SHELL_EVERY) + 1):
        at = shell * SHELL_EVERY
        x, y, z = 55 * sin(shell * GOLDEN_ANGLE), 62 + 16 * cos(1.7 * shell), 15 * sin(1.1 * shell)
        if (climbed := 1 - ((at - t) / CLIMB) ** 2) > 0 and t < at:
            gold = Colours(
                (2.0, 1.2, 0.4, 1.0), (3.0, 2.0, 0.8, 1.0), (1.0, 0.2, 0.0, 0.0), (1.0, 0.4, 0.1, 0.0)
            )
            tail = [
                BoxPosition((x * (0.6 + 0.4 * climbed), y * climbed, z), (0.1, 0.8, 0.1)),
                SphereVelocity(0.0, 3.0),
            ]
            emitters.append(Emitter(rate(p, count) / 10, [*tail, gold, Size(0.8, 0.3), Life(0.2, 0.7)]))
        elif at <= t:
            emitters += rays(
                np.array((x, y, z)), SHELL_COLOURS[shell % 5], Burst(round(rate(p, count) / 2 / RAYS), at)
            )
    return Effect(
        emitters, [Ageing(), ColourByAge(), Drag(1.9), Euler((0.0, p.gravity, 0.0)), Turbulence(0.7, 9.0)]
    )


def rays(centre: np.ndarray, colour: tuple[float, float, float], burst: Burst) -> list[Emitter]:
    """The stars of a ray leave in one direction at many speeds, and so draw a line."""
    bright, dim = ((gain * colour[0], gain * colour[1], gain * colour[2]) for gain in (3.0, 1.0))
    fading = Colours((*bright, 0.5), (*bright, 1.0), (*dim, 0.0), (*dim, 0.15))
    flash = BoxPosition(tuple(centre)), Colours(*[(*dim, 0.4)] * 2, *[(*dim, 0.0)] * 2), Size(50.0, 110.0)
    emitters = [Emitter(0, [*flash, Life(1.0, 1.0)], [burst._replace(births=1)])]
    for n in range(RAYS):
        up = 1 - 2 * (n + 0.5) / RAYS
        out = sqrt(1 - up * up)
        start = centre + (out * cos(n * GOLDEN_ANGLE), up, out * sin(n * GOLDEN_ANGLE))
        leaving = BoxPosition(tuple(start)), VelocityFromPosition(tuple(centre), 24.0, 64.0)
        emitters.append(Emitter(0, [*leaving, fading, Size(0.9, 0.75), Life(1.2, 2.6)], [burst]))
    return emitters


def blast(p: Params, t: float, count: int) -> Effect:
    """A fireball that leaves black smoke, and a skirt of dust."""
    fire = [
        BoxPosition((0.0, 1.0, 0.0), (0.4, 0.4, 0.4)),
        SphereVelocity(2.0, 9.5),
        Colours((5.0, 2.0, 0.25, 0.3), (7.0, 3.6, 0.6, 0.5), (0.5, 0.02, 0.0, 0.0), (1.2, 0.1, 0.0, 0.1)),
        Size(1.2, 2.6),
        Life(0.5, 1.4),
    ]
    soot = [
        BoxPosition((0.0, 1.3, 0.0), (0.5, 0.5, 0.5)),
        SphereVelocity(4.0, 9.0),
        Colours(
            (0.03, 0.02, 0.02, 0.7), (0.05, 0.035, 0.03, 1.0), (0.3, 0.29, 0.29, 0.0), (0.32, 0.3, 0.3, 0.0)
        ),
        Size(0.9, 3.6),
        Life(2.2, 3.9),
    ]
    stem = [
        BoxPosition((0.0, 0.3, 0.0), (0.4, 0.2, 0.4)),
        BoxVelocity((-0.6, 0.0, -0.6), (0.6, 2.0, 0.6)),
        soot[2],
    ]
    dust = [
        BoxPosition((0.0, 0.2, 0.0), (1.0, 0.0, 1.0)),
        VelocityFromPosition((0.0, 0.8, 0.0), 9.0, 17.0),
        Colours((0.9, 0.7, 0.5, 0.5), (0.92, 0.72, 0.52, 0.8), (1.1, 1.0, 0.85, 0.0), (1.1, 1.0, 0.87, 0.0)),
        Size(0.8, 2.8),
        Life(0.8, 1.7),
    ]
    sparks = [
        fire[0],
        SphereVelocity(8.0, 24.0),
        Colours(*[(9.0, 4.0, 0.6, 1.0)] * 2, *[(3.0, 0.3, 0.0, 0.5)] * 2),
    ]
    share = round(rate(p, count) / 5)
    emitters = [
        Emitter(0, fire, [Burst(share, every=4.0)]),
        Emitter(0, soot, [Burst(share, at=0.12, every=4.0)]),
        Emitter(0, dust, [Burst(share, every=4.0)]),
        Emitter(0, [*sparks, Size(0.16, 0.05), Life(0.5, 1.6)], [Burst(share, every=4.0)]),
        Emitter(share / 4 if t % 4.0 < 2.0 else 0, [*stem, Size(0.7, 2.2), Life(1.5, 2.4)]),
    ]
    moving = Drag(2.6), Euler((0.5, p.gravity, 0.0)), Turbulence(0.7, 2.5), Floor(0.1, p.bounce)
    return Effect(emitters, [Ageing(), ColourByAge(), *moving])


def swatches(p: Params, t: float, count: int) -> Effect:
    """A few large sprites that cut a ramp and each other, with equal depths and colours out of range."""
    box = BoxPosition((0.05, 0.1, -0.03), (0.8, 0.4, 0.45))
    wild = Colours((-0.4, 0.2, 0.3, -0.3), (1.5, 2.5, 0.9, 1.9), (0.2, -0.3, 0.1, -0.2), (0.9, 0.8, 1.6, 1.4))
    dazzling = Colours(*[(40.0, 0.7, 3.0, 0.8)] * 4)
    alike = [BoxPosition((-0.3, 0.3, 0.5)), colours(p), Size(0.2, 0.3), Life(0.3, 0.4)]
    emitters = [
        Emitter(0.0, [BoxPosition((1.37, 0.91, -0.85)), Size(0.0, 2.4)], [Burst(1)]),  # opaque, over a corner
        Emitter(rate(p, count), [box, wild, SphereVelocity(0.3, 1.1), Size(0.17, 0.42), Life(0.3, 0.6)]),
        Emitter(13.0, [box, BoxVelocity((0.1, -0.6, 0.2), (0.3, 1.2, 0.4)), colours(p)]),
        Emitter(0.0, alike, [Burst(3, every=0.11)]),
        Emitter(0.0, [BoxPosition((0.6, 0.5, 0.6)), dazzling, Size(0.3, 0.2)], [Burst(1)]),
    ]
    moving = Drag(0.7), Euler((0.4, p.gravity, -0.3)), Turbulence(0.9, 0.6), Floor(-0.13, p.bounce)
    return Effect(emitters, [Ageing(), ColourByAge(), *moving])


def specks(p: Params, t: float, count: int) -> Effect:
    """Enough for the sort to take many passes, and a floor that meets some as they rise."""
    box = BoxPosition((0.0, -0.1, 0.0), (0.9, 0.5, 0.6))
    moving = [
        box,
        colours(p),
        BoxVelocity((-0.2, -0.5, -0.1), (0.1, 0.6, 0.3)),
        Size(0.012, 0.02),
        Life(0.1, 0.7),
    ]
    alike = [BoxPosition((0.2, 0.3, 0.1)), Size(0.01, 0.01), Life(0.05, 0.6)]
    emitters = [
        Emitter(rate(p, count), moving),
        Emitter(rate(p, count) / 9, alike),
        Emitter(rate(p, count) / 5, [box]),
        Emitter(100, [BoxPosition((0.0, 0.0, 0.0), (900.0, 900.0, 900.0))]),
    ]
    return Effect(emitters, [Euler((0.0, p.gravity, 0.0)), Floor(-0.3, p.bounce), Ageing(), ColourByAge()])


def cascade(p: Params, t: float, count: int) -> Effect:
    """Sparks that pour down a thin chute, and bounce off a ball, a paddle, a ring and the ground."""
    spout = [
        BoxPosition((-1.0, 2.85, 0.0), (0.03, 0.03, 0.1)),
        Colours((1.0, 0.6, 0.2, 0.8), (1.0, 0.85, 0.4, 1.0), (0.8, 0.1, 0.05, 0.0), (1.0, 0.3, 0.1, 0.0)),
        BoxVelocity((0.2, -0.5, -0.1), (0.9, 0.3, 0.1)),
        Size(0.03, 0.02),
        Life(2.2, 3.2),
    ]
    return Effect([Emitter(rate(p, count), spout)], [Ageing(), ColourByAge(), Euler((0.0, p.gravity, 0.0))])


def gauntlet(p: Params, t: float, count: int) -> Effect:
    """Slow particles and very fast ones, born in and among moving colliders of every kind."""
    common = [BoxPosition((0.0, 0.0, 0.0), (0.55, 0.45, 0.55)), colours(p), Size(0.012, 0.02), Life(0.1, 0.7)]
    emitters = [
        Emitter(rate(p, count) / 2, [*common, BoxVelocity((-speed,) * 3, (speed,) * 3)])
        for speed in (1.5, 17.0)
    ]
    return Effect(
        emitters, [Euler((0.0, p.gravity, 0.0)), Floor(-0.25, 0.5), Drag(1.3), Ageing(), ColourByAge()]
    )


# A user's effect has the name of its function, and so none of these.
OWN: dict[str, Choreography] = {
    f"smoke.{each.__name__}": each
    for each in (campfire, fireworks, blast, swatches, specks, cascade, gauntlet)
}


def choreography_of(fixed: Mapping[str, np.ndarray]) -> Choreography:
    """A scene holds only its effect's name, so that loading one never runs code."""
    name = fixed["effect"].tobytes().decode(errors="replace")
    return choreography_named(name, OWN)
