"""The parameters of ports/herd.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.joins.body import Facing
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.skinning_compute.params import Ground, Shadow


class Params(NamedTuple):
    """How the members move. The steering is that of boids_grid, where a speed of 1 is the clip's own."""

    dt: Annotated[
        float, About("seconds in one step", 0.0, 1.0, label="Time step", slider=(0.001, 0.05), internal=True)
    ] = 1 / 60
    flying: Annotated[
        bool, About("whether they fly; if not, they run on the ground", label="Flying", internal=True)
    ] = False
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    stride: Annotated[
        float,
        About(
            "its length, as a share of the clip's own", 0.01, 100.0, label="Stride length", slider=(0.25, 2)
        ),
    ] = 1.0
    view_radius: Annotated[
        float, About("how far a member sees", 0.01, 1e6, label="Sight", slider=(0.2, 5))
    ] = 1.9
    separation_radius: Annotated[
        float, About("how close is too close", 0.0, 1e6, label="Personal space", slider=(0, 2))
    ] = 0.95
    cohesion: Annotated[
        float, About("weight of the pull towards the neighbours' centre", label="Cohesion", slider=(0, 1))
    ] = 0.12
    alignment: Annotated[
        float, About("weight of the pull towards their velocity", label="Alignment", slider=(0, 5))
    ] = 1.1
    separation: Annotated[
        float, About("weight of the push away from those too close", label="Separation", slider=(0, 1))
    ] = 0.3
    min_speed: Annotated[
        float,
        About("the least, as a share of the clip's own", least=0.0, label="Lowest speed", slider=(0, 1.2)),
    ] = 0.85
    max_speed: Annotated[
        float,
        About("the greatest, as a share of the clip's own", least=0.0, label="Top speed", slider=(1, 3)),
    ] = 1.35
    walls: Annotated[
        float,
        About(
            "the push back into the field, for each unit outside it",
            least=0.0,
            label="Push from the walls",
            slider=(0, 1),
            internal=True,
        ),
    ] = 0.14
    fear: Annotated[
        float,
        About(
            "the push away from the predator, right beside it",
            least=0.0,
            label="Fear of the predator",
            slider=(0, 10),
        ),
    ] = 2.5
    fear_radius: Annotated[
        float,
        About("where that push fades to nothing", least=0.01, label="Reach of the fear", slider=(0.1, 10)),
    ] = 4.5
    predator: Annotated[
        Vec3,
        About(
            "the point that it circles, unseen; the mouse moves this",
            label="Predator's place",
            slider=(-20, 20),
            internal=True,
        ),
    ] = (0.0, 0.0, 0.0)
    prowl: Annotated[
        float, About("the radius of that circle", least=0.0, label="Predator's circle", slider=(0, 10))
    ] = 1.5
