"""The parameters of ports/cloth_xpbd.py. The cape has them too, under the same names."""

from typing import Annotated, NamedTuple, TypeAlias

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3

MOST_SUBSTEPS = 400

Interval: TypeAlias = Annotated[
    float,
    About(
        "the time that one step covers, in seconds",
        1e-3,
        0.5,
        label="Time per step",
        slider=(0.001, 0.05),
        internal=True,
    ),
]
Substeps: TypeAlias = Annotated[
    int,
    About(
        "in a step; 0 takes as many as keep the cloth from stretching",
        0,
        MOST_SUBSTEPS,
        label="Solver steps",
        slider=(0, 50),
        internal=True,
    ),
]
Gravity: TypeAlias = Annotated[Vec3, About("acceleration", -100.0, 100.0, label="Gravity", slider=(-20, 20))]
Wind: TypeAlias = Annotated[Vec3, About("the air's velocity", -50.0, 50.0, label="Wind", slider=(-15, 15))]
Gusts: TypeAlias = Annotated[
    float,
    About("how far the wind swings from side to side, in radians", 0.0, 3.2, label="Gusts", slider=(0, 1.5)),
]
Sail: TypeAlias = Annotated[
    float,
    About(
        "acceleration, for the square of the air's speed through the cloth",
        0.0,
        100.0,
        label="Wind's grip",
        slider=(0, 15),
    ),
]
Damping: TypeAlias = Annotated[
    float,
    About(
        "the rate at which a mass takes on the air's velocity",
        0.0,
        20.0,
        label="Air resistance",
        slider=(0, 5),
    ),
]
Viscosity: TypeAlias = Annotated[
    float,
    About(
        "the rate at which it takes on its neighbours' velocity, which stills a tremor",
        0.0,
        1e3,
        label="Tremor damping",
        slider=(0, 200),
        internal=True,
    ),
]
Stretch: TypeAlias = Annotated[
    float,
    About(
        "an edge's compliance, which is 1 / stiffness", 0.0, 1e-4, label="Stretchiness", slider=(0, 0.0001)
    ),
]
Bend: TypeAlias = Annotated[
    float,
    About(
        "the compliance of a fold between two triangles",
        0.0,
        100.0,
        label="Softness of folds",
        slider=(0.0001, 1),
    ),
]
Friction: TypeAlias = Annotated[
    float, About("its coefficient, on colliders and on itself", 0.0, 2.0, label="Friction", slider=(0, 2))
]
Clearance: TypeAlias = Annotated[
    float,
    About(
        "how far a mass stays off a collider, as a share of its sphere's radius",
        0.1,
        2.0,
        label="Gap from obstacles",
        slider=(0.1, 2),
        internal=True,
    ),
]
SelfCollision: TypeAlias = Annotated[
    bool, About("whether the cloth stays out of itself", label="Collide with itself")
]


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
    wireframe: Annotated[bool, About("whether only a grid of lines is drawn", label="Wireframe")] = False
    shadow: Annotated[bool, About("whether the light casts shadows", label="Shadows")] = True
