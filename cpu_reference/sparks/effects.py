"""The effects that can drive the sparks: their own, the article's, and a user's."""

from typing import NamedTuple

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.particles.effects import (
    Ageing,
    BoxPosition,
    BoxVelocity,
    ColourByAge,
    Effect,
    Emitter,
    Euler,
    Floor,
    Life,
    with_slips,
)
from glports.cpu_reference.particles.scenes import (
    EFFECTS,
    Choreography,
    Params,
    article_rate,
    choreography_named,
    colours,
)

CHOICES = ("own", "fountain", "attractors", "tunnel")  # the first stands for the scene's
STOCK = frozenset(EFFECTS)  # a user's are added to that table later


def embers(p: Params, t: float, count: int) -> Effect:
    """Blown back and up off the body, to fall and bounce."""
    generators = colours(p), BoxVelocity((-0.1, 0.0, -0.9), (0.1, 0.45, -0.2)), Life(0.15, 1.7)
    updaters = Ageing(), ColourByAge(), Euler((0.0, p.gravity, 0.0)), Floor(0.0, p.bounce)
    return with_slips(Effect([Emitter(article_rate(p, count), generators)], updaters))


def uneven(p: Params, t: float, count: int) -> Effect:
    """Two emitters with different generators. No updater sets a colour, so the one given at birth shows."""
    first = Emitter(65 / p.dt, [colours(p), BoxVelocity((-0.3, 0.1, -0.2), (0.2, 0.5, 0.4)), Life(0.3, 0.5)])
    second = Emitter(37 / p.dt, [BoxPosition((0.3, -0.2, 0.1))])  # which the surface overrules
    return with_slips(Effect([first, second], [Ageing(), Euler((0.0, p.gravity, 0.0))]))


OWN: dict[str, Choreography] = {"sparks.embers": embers, "sparks.uneven": uneven}


def choreography_of(fixed: Rig, choice: int) -> Choreography:
    """A scene holds only its effect's name, so that loading one never runs code."""
    name = CHOICES[choice] if choice else fixed["effect"].tobytes().decode(errors="replace")
    return choreography_named(name, OWN)


class OnSurface(NamedTuple):
    """A generator that follows an emitter's own. It moves each newborn to a point on the skin.

    velocity += inherit * the skin's velocity + push * its normal
    start_colour goes `tint` of the way to its colour
    """

    rig: Rig
    times: tuple[float, float]
    lapse: float
    inherit: float
    push: float
    tint: float


def ending_with(last: object, effect: Effect) -> Effect:
    """With one more generator for each emitter."""
    return effect._replace(
        emitters=[each._replace(generators=[*each.generators, last]) for each in effect.emitters]
    )
