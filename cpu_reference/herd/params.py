"""The parameters of ports/herd.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.joins.body import Facing, Ground, Shadow
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3


class Params(NamedTuple):
    """How the members move. The steering is that of boids_grid, where a speed of 1 is the clip's own."""

    dt: Annotated[float, About("seconds in one step", 0.0, 1.0)] = 1 / 60
    flying: Annotated[bool, About("whether they fly; if not, they run on the ground")] = False
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    stride: Annotated[float, About("its length, as a share of the clip's own", 0.01, 100.0)] = 1.0
    view_radius: Annotated[float, About("how far a member sees", 0.01, 1e6)] = 1.9
    separation_radius: Annotated[float, About("how close is too close", 0.0, 1e6)] = 0.95
    cohesion: Annotated[float, About("weight of the pull towards the neighbours' centre")] = 0.12
    alignment: Annotated[float, About("weight of the pull towards their velocity")] = 1.1
    separation: Annotated[float, About("weight of the push away from those too close")] = 0.3
    min_speed: Annotated[float, About("the least, as a share of the clip's own", least=0.0)] = 0.85
    max_speed: Annotated[float, About("the greatest, likewise", least=0.0)] = 1.35
    walls: Annotated[float, About("the push back into the field, for each unit outside it", least=0.0)] = 0.14
    fear: Annotated[float, About("the push away from the predator, right beside it", least=0.0)] = 2.5
    fear_radius: Annotated[float, About("where that push fades to nothing", least=0.01)] = 4.5
    predator: Annotated[Vec3, About("the point that it circles, unseen; the mouse moves this")] = (
        0.0,
        0.0,
        0.0,
    )
    prowl: Annotated[float, About("the radius of that circle", least=0.0)] = 1.5
