"""The parameters of ports/cape.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.joins.body import Facing, Ground, Shadow
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.springs.inputs import Interval


class Params(NamedTuple):
    """Where the cape hangs, how it is held, and its cloth. The last are those of the port cloth."""

    interval: Interval = 1 / 60
    joint: Annotated[int, About("the number of the node that it hangs from; -1 finds the chest", -1)] = -1
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    length: Annotated[float, About("as a share of what suits the body", 0.05, 10.0)] = 1.0
    width: Annotated[float, About("likewise", 0.05, 10.0)] = 1.0
    thickness: Annotated[float, About("how far it stays off the body", 0.0, 1.0)] = 0.012
    slack: Annotated[float, About("how far it may stretch from the collar, as a share", 1.0, 100.0)] = 1.06
    top_speed: Annotated[float, About("of any mass", 0.0, 1e4)] = 12.0
    wind: Annotated[Vec3, About("the air's velocity", -1e4, 1e4)] = (0.0, 0.35, -1.8)
    gusts: Annotated[float, About("how far the wind swings from side to side, in radians", 0.0, 3.2)] = 0.15
    sail: Annotated[float, About("force for each unit of the air's speed through the cloth", least=0.0)] = (
        12.0
    )
    gravity: Annotated[Vec3, About("acceleration", -1e4, 1e4)] = (0.0, -5.0, 0.0)
    stiffness: Annotated[float, About("of a stretch spring, in a weave of 720 masses", least=0.0)] = 20_000.0
    shear: Annotated[float, About("a shear spring's stiffness, as a share of that", 0.0, 100.0)] = 0.3
    bend: Annotated[float, About("a bend spring's, likewise", 0.0, 100.0)] = 0.4
    damper: Annotated[float, About("of every spring: force for each unit of parting speed", least=0.0)] = 10.0
    damping: Annotated[float, About("force for each unit of a mass's speed", least=0.0)] = 1.5
    rest_length: Annotated[float, About("of every spring, as a share of its length as cut", 0.0, 100.0)] = 1.0
    floor: Annotated[float, About("the height that the cloth stays above")] = 0.006
