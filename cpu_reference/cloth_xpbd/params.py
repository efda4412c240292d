"""The parameters of ports/cloth_xpbd.py. The cape has them too, under the same names."""

from typing import Annotated, NamedTuple, TypeAlias

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3

MOST_SUBSTEPS = 400

Interval: TypeAlias = Annotated[float, About("the time that one step covers, in seconds", 1e-3, 0.5)]
Substeps: TypeAlias = Annotated[
    int, About("in a step; 0 takes as many as keep the cloth from stretching", 0, MOST_SUBSTEPS)
]
Gravity: TypeAlias = Annotated[Vec3, About("acceleration", -100.0, 100.0)]
Wind: TypeAlias = Annotated[Vec3, About("the air's velocity", -50.0, 50.0)]
Gusts: TypeAlias = Annotated[float, About("how far the wind swings from side to side, in radians", 0.0, 3.2)]
Sail: TypeAlias = Annotated[
    float, About("acceleration, for the square of the air's speed through the cloth", 0.0, 100.0)
]
Damping: TypeAlias = Annotated[
    float, About("the rate at which a mass takes on the air's velocity", 0.0, 20.0)
]
Viscosity: TypeAlias = Annotated[
    float, About("the rate at which it takes on its neighbours' velocity, which stills a tremor", 0.0, 1e3)
]
Stretch: TypeAlias = Annotated[float, About("an edge's compliance, which is 1 / stiffness", 0.0, 1e-4)]
Bend: TypeAlias = Annotated[float, About("the compliance of a fold between two triangles", 0.0, 100.0)]
Friction: TypeAlias = Annotated[float, About("its coefficient, on colliders and on itself", 0.0, 2.0)]
Clearance: TypeAlias = Annotated[
    float, About("how far a mass stays off a collider, as a share of its sphere's radius", 0.1, 2.0)
]
SelfCollision: TypeAlias = Annotated[bool, About("whether the cloth stays out of itself")]


class Params(NamedTuple):
    """The cloth, and the air that it is in. Lengths are in metres, and a mass is about 1."""

    interval: Interval = 1 / 60
    substeps: Substeps = 0
    gravity: Gravity = (0.0, -9.8, 0.0)
    wind: Wind = (0.0, 0.0, 0.0)
    gusts: Gusts = 0.0
    sail: Sail = 0.2
    damping: Damping = 1.0
    viscosity: Viscosity = 60.0
    stretch_compliance: Stretch = 0.0
    bend_compliance: Bend = 5e-3
    friction: Friction = 0.6
    clearance: Clearance = 0.5
    self_collision: SelfCollision = True
    wireframe: Annotated[bool, About("whether only a grid of lines is drawn")] = False
    shadow: Annotated[bool, About("whether the light casts shadows")] = True
