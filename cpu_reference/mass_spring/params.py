"""The parameters of ports/mass_spring.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.springs.inputs import Dt, Interval


class Params(NamedTuple):
    """The sheet's springs, its damping and gravity."""

    dt: Dt = 0.0
    interval: Interval = 0.07
    stiffness: Annotated[
        float, About("force for each unit of stretch", least=0.0, label="Stiffness", slider=(0, 30))
    ] = 7.1
    damping: Annotated[
        float, About("force for each unit of speed", least=0.0, label="Air resistance", slider=(0, 10))
    ] = 2.8
    rest_length: Annotated[
        float, About("of every spring", least=0.0, label="Spring length", slider=(0, 2))
    ] = 0.88
    gravity: Annotated[Vec3, About("acceleration", label="Gravity", slider=(-0.5, 0.5))] = (0.0, -0.08, 0.0)
    nudge: Annotated[
        float,
        About(
            "how far an arrow key moves the selected mass",
            label="Arrow keys' step",
            slider=(0, 2),
            internal=True,
        ),
    ] = 0.1
