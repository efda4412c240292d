"""The parameters of ports/boids_grid.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3


class Params(NamedTuple):
    """What a boid sees, how it steers, and the predator that it flees."""

    dt: Annotated[
        float, About("time step", least=0.0, greatest=1.0, label="Time step", slider=(0, 0.1), internal=True)
    ] = 1 / 30
    view_radius: Annotated[
        float, About("how far a boid sees", least=0.01, greatest=1e6, label="Sight", slider=(0.2, 3))
    ] = 1.0
    separation_radius: Annotated[
        float, About("how close is too close", least=0.0, greatest=1e6, label="Personal space", slider=(0, 2))
    ] = 0.5
    cohesion: Annotated[
        float, About("weight of the pull towards the neighbours' centre", label="Cohesion", slider=(0, 5))
    ] = 1.2
    alignment: Annotated[
        float, About("weight of the pull towards their velocity", label="Alignment", slider=(0, 10))
    ] = 3.5
    separation: Annotated[
        float, About("weight of the push away from those too close", label="Separation", slider=(0, 1))
    ] = 0.22
    min_speed: Annotated[
        float, About("a bird cannot hover", least=0.0, label="Lowest speed", slider=(0, 3))
    ] = 1.8
    max_speed: Annotated[float, About("the speed limit", least=0.0, label="Top speed", slider=(2, 10))] = 3.2
    walls: Annotated[
        float,
        About(
            "the push back into the box, for each unit outside it",
            least=0.0,
            label="Push from the walls",
            slider=(0, 10),
            internal=True,
        ),
    ] = 2.2
    fear: Annotated[
        float,
        About(
            "the push away from the predator, right beside it",
            least=0.0,
            label="Fear of the predator",
            slider=(0, 100),
        ),
    ] = 40.0
    fear_radius: Annotated[
        float,
        About("where that push fades to nothing", least=0.01, label="Reach of the fear", slider=(0.1, 10)),
    ] = 3.5
    predator: Annotated[
        Vec3,
        About(
            "the point that it circles; the mouse moves this",
            label="Predator's place",
            slider=(-20, 20),
            internal=True,
        ),
    ] = (0.0, 0.0, 0.0)
    prowl: Annotated[
        float, About("the radius of that circle", least=0.0, label="Predator's circle", slider=(0, 10))
    ] = 5.0
    scale: Annotated[
        float, About("a boid's size as drawn", least=0.0, label="Boid size", slider=(0, 0.5))
    ] = 0.13
    # The default stays under the loop cap (see docs/check.md), and keeps a dispatch short on a GPU.
    share: Annotated[
        int,
        About(
            "most boids that one boid looks at in one dispatch",
            9,
            63_000,
            label="Neighbours per dispatch",
            slider=(9, 63000),
            internal=True,
        ),
    ] = 63_000
    centre: Annotated[
        Vec3, About("the middle of the box", label="Centre of the box", slider=(-20, 20), internal=True)
    ] = (0.0, 0.0, 0.0)
    avoidance: Annotated[
        float,
        About(
            "the push away from a collider, right beside it",
            least=0.0,
            label="Push from obstacles",
            slider=(0, 50),
        ),
    ] = 20.0
    avoidance_radius: Annotated[
        float,
        About(
            "where that push fades to nothing",
            least=0.01,
            label="Reach of obstacles",
            slider=(0.1, 5),
            internal=True,
        ),
    ] = 1.5
