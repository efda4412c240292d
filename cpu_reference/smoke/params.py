"""The parameters of ports/smoke.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.particles.params import Bounce, Dt
from glports.cpu_reference.scene import Vec4


class Params(NamedTuple):
    """The stage, and then what an effect may take from the user."""

    ground: Annotated[bool, About("draw the ground, and what stands on it", label="Ground")] = True
    dt: Dt = 1 / 60
    emission: Annotated[
        float,
        About("how many are born, as a share of the count", least=0.0, label="Birth rate", slider=(0, 1)),
    ] = 0.25
    gravity: Annotated[
        float, About("along y. Above 0, it is the lift of hot air", label="Lift", slider=(-10, 10))
    ] = 0.0
    bounce: Bounce = 0.5
    attraction: Annotated[
        Vec4, About("for an effect's own use", label="Attractors' pull", slider=(-2, 2), internal=True)
    ] = (1.0, 1.0, 1.0, 1.0)
    z_scale: Annotated[
        float, About("for an effect's own use", label="Emitters' swing", slider=(0, 3), internal=True)
    ] = 1.0
    start_colour_min: Annotated[
        Vec4, About("for an effect's own use", 0.0, 1.0, label="Colour at birth, from", internal=True)
    ] = (0.7, 0.7, 0.7, 1.0)
    start_colour_max: Annotated[
        Vec4, About("for an effect's own use", 0.0, 1.0, label="Colour at birth, to", internal=True)
    ] = (1.0, 1.0, 1.0, 1.0)
    end_colour_min: Annotated[
        Vec4, About("for an effect's own use", 0.0, 1.0, label="Colour at death, from", internal=True)
    ] = (0.5, 0.0, 0.6, 0.0)
    end_colour_max: Annotated[
        Vec4, About("for an effect's own use", 0.0, 1.0, label="Colour at death, to", internal=True)
    ] = (0.7, 0.5, 1.0, 0.0)
