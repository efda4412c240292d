"""The parameters of ports/cloth.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.springs.inputs import Dt, Interval


class Params(NamedTuple):
    """The cloth's springs, and the forces and obstacles that it meets."""

    dt: Dt = 0.0
    interval: Interval = 1 / 60
    stiffness: Annotated[
        float,
        About(
            "of a stretch spring: force for each unit of stretch",
            least=0.0,
            label="Stiffness",
            slider=(10, 20000),
        ),
    ] = 50.75
    shear: Annotated[
        float,
        About(
            "a shear spring's stiffness, as a share of a stretch spring's",
            0.0,
            100.0,
            label="Shear stiffness",
            slider=(0, 2),
        ),
    ] = 1.0
    bend: Annotated[
        float,
        About(
            "a bend spring's stiffness, as a share of a stretch spring's",
            0.0,
            100.0,
            label="Bend stiffness",
            slider=(0, 2),
        ),
    ] = 50.95 / 50.75
    dampers: Annotated[
        Vec3,
        About(
            "of the three kinds: force for each unit of parting speed",
            least=0.0,
            label="Spring damping",
            slider=(0, 10),
            internal=True,
        ),
    ] = (0.00025,) * 3
    damping: Annotated[
        float,
        About("force for each unit of a mass's speed", least=0.0, label="Air resistance", slider=(0, 2)),
    ] = 0.0125
    rest_length: Annotated[
        float,
        About(
            "of every spring, as a share of its length in the grid",
            0.0,
            100.0,
            label="Spring length",
            slider=(0.5, 1.5),
        ),
    ] = 1.0
    gravity: Annotated[Vec3, About("acceleration", -1e4, 1e4, label="Gravity", slider=(-10, 10))] = (
        0.0,
        -0.00981,
        0.0,
    )
    wind: Annotated[Vec3, About("the air's velocity", -1e4, 1e4, label="Wind", slider=(-15, 15))] = (
        0.0,
        0.0,
        0.0,
    )
    gusts: Annotated[
        float,
        About(
            "how far the wind swings from side to side, in radians", 0.0, 3.2, label="Gusts", slider=(0, 1.5)
        ),
    ] = 0.0
    sail: Annotated[
        float,
        About(
            "force for each unit of the air's speed through the cloth",
            least=0.0,
            label="Wind's grip",
            slider=(0, 15),
        ),
    ] = 0.0
    floor: Annotated[float, About("its height", label="Floor height", slider=(-2, 2), internal=True)] = 0.0
    ellipsoid: Annotated[bool, About("whether it is there", label="Obstacle")] = False
    wireframe: Annotated[bool, About("whether only the grid is drawn", label="Wireframe")] = False
    shadow: Annotated[bool, About("whether the light casts shadows", label="Shadows")] = True
