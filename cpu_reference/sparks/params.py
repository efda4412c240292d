"""The parameters of ports/sparks.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.joins.body import Facing
from glports.cpu_reference.parameters import About
from glports.cpu_reference.particles.params import (
    Attraction,
    Bounce,
    Dt,
    Emission,
    EndColourMax,
    EndColourMin,
    Gravity,
    StartColourMax,
    StartColourMin,
)
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.skinning_compute.params import Ground, Shadow
from glports.cpu_reference.sparks.effects import CHOICES


class Params(NamedTuple):
    """What a spark takes from the surface, and then what an effect may take from the user."""

    effect: Annotated[int, About("what drives them", 0, len(CHOICES) - 1, CHOICES, label="Effect")] = 0
    inherit: Annotated[
        float,
        About(
            "share of the surface's velocity that a spark starts with",
            -10,
            10,
            label="Speed from the body",
            slider=(0, 1),
        ),
    ] = 0.35
    push: Annotated[
        float,
        About("its speed along the surface's normal", -100.0, 100.0, label="Outward speed", slider=(0, 2)),
    ] = 0.1
    tint: Annotated[
        float, About("share of its first colour that is the surface's", 0.0, 1.0, label="Tint from the body")
    ] = 0.7
    daylight: Annotated[
        Vec3, About("the colour that dims all but the sparks", 0.0, 1.0, label="Daylight")
    ] = (0.45, 0.42, 0.52)
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    dt: Dt = 1 / 60
    emission: Emission = 1.0
    gravity: Gravity = -30.0
    bounce: Bounce = 0.5
    attraction: Attraction = (0.4, 0.4, 0.4, 0.4)
    z_scale: Annotated[
        float, About("for an effect's own use", label="Emitters' swing", slider=(0, 3), internal=True)
    ] = 1.0
    start_colour_min: StartColourMin = (1.0, 0.7, 0.3, 0.6)
    start_colour_max: StartColourMax = (1.0, 1.0, 0.8, 1.0)
    end_colour_min: EndColourMin = (0.9, 0.1, 0.0, 0.0)
    end_colour_max: EndColourMax = (1.0, 0.45, 0.1, 0.3)
