"""The parameters of ports/smoke.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec4


class Params(NamedTuple):
    """The stage, and then what an effect may take from the user."""

    ground: Annotated[bool, About("draw the ground, and what stands on it")] = True
    dt: Annotated[float, About("time step, in seconds", 1e-6, 1.0)] = 1 / 60
    emission: Annotated[float, About("how many are born, as a share of the count", least=0.0)] = 0.25
    gravity: Annotated[float, About("along y. Above 0, it is the lift of hot air")] = 0.0
    bounce: Annotated[float, About("share of its speed that a particle keeps when it bounces", 0.0, 1.0)] = (
        0.5
    )
    attraction: Annotated[Vec4, About("for an effect's own use")] = (1.0, 1.0, 1.0, 1.0)
    z_scale: Annotated[float, About("for an effect's own use")] = 1.0
    start_colour_min: Annotated[Vec4, About("for an effect's own use", 0.0, 1.0)] = (0.7, 0.7, 0.7, 1.0)
    start_colour_max: Annotated[Vec4, About("for an effect's own use", 0.0, 1.0)] = (1.0, 1.0, 1.0, 1.0)
    end_colour_min: Annotated[Vec4, About("for an effect's own use", 0.0, 1.0)] = (0.5, 0.0, 0.6, 0.0)
    end_colour_max: Annotated[Vec4, About("for an effect's own use", 0.0, 1.0)] = (0.7, 0.5, 1.0, 0.0)
