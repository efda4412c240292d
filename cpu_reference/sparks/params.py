"""The parameters of ports/sparks.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.joins.body import Facing, Ground, Shadow
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3, Vec4
from glports.cpu_reference.sparks.effects import CHOICES


class Params(NamedTuple):
    """What a spark takes from the surface, and then what an effect may take from the user."""

    effect: Annotated[int, About("what drives them", 0, len(CHOICES) - 1, CHOICES)] = 0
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
    daylight: Annotated[Vec3, About("the colour that dims all but the sparks", 0.0, 1.0)] = (0.45, 0.42, 0.52)
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    dt: Annotated[
        float,
        About("time step, in seconds", 1e-6, 1.0, label="Time step", slider=(0.001, 0.05), internal=True),
    ] = 1 / 60
    emission: Annotated[
        float,
        About(
            "share of the count that an emitter emits each second",
            least=0.0,
            label="Birth rate",
            slider=(0, 3),
        ),
    ] = 1.0
    gravity: Annotated[
        float, About("along y; the stock effects scale it by dt once more", slider=(-50, 50))
    ] = -30.0
    bounce: Annotated[float, About("share of its speed that a spark keeps at the floor", 0.0, 1.0)] = 0.5
    attraction: Annotated[
        Vec4, About("strength of each of the four attractors", label="Attractors' pull", slider=(-2, 2))
    ] = (0.4, 0.4, 0.4, 0.4)
    z_scale: Annotated[
        float, About("for an effect's own use", label="Emitters' swing", slider=(0, 3), internal=True)
    ] = 1.0
    start_colour_min: Annotated[
        Vec4, About("RGBA at birth, least", 0.0, 1.0, label="Colour at birth, from")
    ] = (1.0, 0.7, 0.3, 0.6)
    start_colour_max: Annotated[
        Vec4, About("RGBA at birth, greatest", 0.0, 1.0, label="Colour at birth, to")
    ] = (1.0, 1.0, 0.8, 1.0)
    end_colour_min: Annotated[
        Vec4, About("RGBA at death, least", 0.0, 1.0, label="Colour at death, from")
    ] = (0.9, 0.1, 0.0, 0.0)
    end_colour_max: Annotated[
        Vec4, About("RGBA at death, greatest", 0.0, 1.0, label="Colour at death, to")
    ] = (1.0, 0.45, 0.1, 0.3)
