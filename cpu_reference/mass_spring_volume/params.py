"""The parameters of ports/mass_spring_volume.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.springs.inputs import Dt, Interval


class Params(NamedTuple):
    """The block's springs, gravity, and the floor that it bounces on."""

    dt: Dt = 0.0
    interval: Interval = 1 / 60
    stiffness: Annotated[
        float, About("force for each unit of stretch", least=0.0, label="Stiffness", slider=(10, 10000))
    ] = 3200.0
    damper: Annotated[
        float,
        About(
            "a spring's force for each unit of parting speed",
            least=0.0,
            label="Spring damping",
            slider=(0, 5),
        ),
    ] = 1.2
    damping: Annotated[
        float,
        About("force for each unit of a mass's speed", least=0.0, label="Air resistance", slider=(0, 2)),
    ] = 0.12
    rest_length: Annotated[
        float,
        About(
            "of a spring along an axis", least=0.0, greatest=100.0, label="Spring length", slider=(0.1, 0.5)
        ),
    ] = 0.25
    gravity: Annotated[Vec3, About("acceleration", -1e4, 1e4, label="Gravity", slider=(-20, 20))] = (
        0.0,
        -6.0,
        0.0,
    )
    floor: Annotated[float, About("its height", label="Floor height", slider=(-2, 2), internal=True)] = 0.0
    bounce: Annotated[
        float, About("share of its falling speed that a mass keeps at the floor", 0.0, 1.0, label="Bounce")
    ] = 0.4
    slip: Annotated[
        float, About("share of its sliding speed that it keeps", 0.0, 1.0, label="Slipperiness")
    ] = 0.85
    wireframe: Annotated[bool, About("whether only the grid is drawn", label="Wireframe")] = False
    shadow: Annotated[bool, About("whether the light casts shadows", label="Shadows")] = True
