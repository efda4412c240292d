"""The parameters of ports/boids_grid.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3


class Params(NamedTuple):
    """What a boid sees, how it steers, and the predator that it flees."""

    dt: Annotated[float, About("time step", least=0.0, greatest=1.0)] = 1 / 30
    view_radius: Annotated[float, About("how far a boid sees", least=0.01, greatest=1e6)] = 1.0
    separation_radius: Annotated[float, About("how close is too close", least=0.0, greatest=1e6)] = 0.5
    cohesion: Annotated[float, About("weight of the pull towards the neighbours' centre")] = 1.2
    alignment: Annotated[float, About("weight of the pull towards their velocity")] = 3.5
    separation: Annotated[float, About("weight of the push away from those too close")] = 0.22
    min_speed: Annotated[float, About("a bird cannot hover", least=0.0)] = 1.8
    max_speed: Annotated[float, About("the speed limit", least=0.0)] = 3.2
    walls: Annotated[float, About("the push back into the box, for each unit outside it", least=0.0)] = 2.2
    fear: Annotated[float, About("the push away from the predator, right beside it", least=0.0)] = 40.0
    fear_radius: Annotated[float, About("where that push fades to nothing", least=0.01)] = 3.5
    predator: Annotated[Vec3, About("the point that it circles; the mouse moves this")] = (0.0, 0.0, 0.0)
    prowl: Annotated[float, About("the radius of that circle", least=0.0)] = 5.0
    scale: Annotated[float, About("a boid's size as drawn", least=0.0)] = 0.13
    # The default stays under the loop cap (see docs/check.md), and keeps a dispatch short on a GPU.
    share: Annotated[int, About("most boids that one boid looks at in one dispatch", 9, 63_000)] = 63_000
    centre: Annotated[Vec3, About("the middle of the box")] = (0.0, 0.0, 0.0)
    avoidance: Annotated[float, About("the push away from a collider, right beside it", least=0.0)] = 20.0
    avoidance_radius: Annotated[float, About("where that push fades to nothing", least=0.01)] = 1.5
